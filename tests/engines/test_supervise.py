"""Watching a simulator's process, with the shell standing in for the simulator."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from wrongpath.engines.supervise import supervise
from wrongpath.support.errors import RunFailed

HANG = "echo $$ > pid.new; mv pid.new pid; exec sleep 600"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(folder):
    try:
        return ") Z " in Path(f"/proc/{int((folder / 'pid').read_text())}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return not Path(f"/proc/{int((folder / 'pid').read_text())}").exists()


def test_a_panic_ends_the_run_without_a_timeout(tmp_path):
    script = f"echo '[    0.01] Kernel panic - not syncing: test' > console.log; {HANG}"
    with pytest.raises(RunFailed, match="crashed: Kernel panic - not syncing: test"):
        supervise(["sh", "-c", script], tmp_path, None)
    assert is_gone(tmp_path)


def test_a_hang_ends_at_the_timeout(tmp_path):
    with pytest.raises(RunFailed, match=r"did not finish within 0\.3 s"):
        supervise(["sh", "-c", HANG], tmp_path, 0.3)


def test_a_failure_shows_the_output_and_keeps_the_command(tmp_path):
    with pytest.raises(RunFailed, match="sh failed with status 3:\nthe cause"):
        supervise(["sh", "-c", "echo the cause >&2; exit 3"], tmp_path, None)
    assert (tmp_path / "command.txt").read_text() == "sh -c 'echo the cause >&2; exit 3'\n"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_simulator_outlives_its_command(tmp_path, ending):
    script = f"""
import pathlib, signal
from wrongpath.engines.supervise import supervise
from wrongpath.lab.runner import _in_parallel
signal.signal(signal.SIGINT, signal.default_int_handler)
_in_parallel(lambda _: supervise(["sh", "-c", {HANG!r}], pathlib.Path(), None), [1, 2], 1)
"""
    argv = [sys.executable, "-c", script]
    with subprocess.Popen(argv, cwd=tmp_path, stderr=subprocess.DEVNULL) as command:
        wait_for((tmp_path / "pid").exists)
        assert not is_gone(tmp_path)
        command.send_signal(ending)
    wait_for(lambda: is_gone(tmp_path))
