"""The built-in engine's own command line: boots, checkpoints, and two builds of it."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

from direct_boot import boot_in
from wrongpath.catalogue.machines import load_machine
from wrongpath.catalogue.mitigations import load_mitigation
from wrongpath.kernel.build import build_kernel
from wrongpath.kernel.command_line import boot_args
from wrongpath.support import tools
from wrongpath.support.paths import data_dir

pytestmark = pytest.mark.guest


@pytest.fixture
def again(wrongpath, tmp_path, machine):
    """Repeats the command of a leak test's run, with other options or another binary."""
    words = ["--poc", "pht", "--mitigation", "none", "--machine", machine, "--out", "out"]
    # A cached run's command may name another checkout's engine.
    (record,) = json.loads(wrongpath("leak", *words, "--fresh", "--json").stdout)
    folder = tmp_path / "out/runs" / record["run"]
    binary, command, *rest = shlex.split((folder / "command.txt").read_text())
    given = dict(zip(rest[::2], rest[1::2], strict=True))

    def run(changes, binary=binary):
        options = [word for pair in (given | changes).items() for word in pair]
        argv = [binary, command, *options]
        return subprocess.run(argv, cwd=folder, capture_output=True, text=True, check=False)

    run.folder, run.checkpoint = folder, Path(given["--checkpoint"])
    return run


def simulated(folder):
    result = json.loads((folder / "result.json").read_text())
    files = {path.name: path.read_bytes() for path in folder.glob("guest-*")}
    return {key: value for key, value in result.items() if not key.startswith("host_")} | files


def test_an_unoptimised_build_gives_the_same_cycles_counters_and_bytes(again, tmp_path):
    tools.run(["cargo", "build", "--locked", "--quiet"], cwd=data_dir("engine"))
    done = again({"--out": tmp_path}, data_dir("engine") / "target/debug/wrongpath-engine")
    assert done.returncode == 0, done.stderr
    assert simulated(tmp_path) == simulated(again.folder)
    assert simulated(tmp_path)["watch"]["transient_loads"]


def test_a_checkpoint_that_does_not_fit_is_refused_with_the_mismatch(again, tmp_path):
    content, at = again.checkpoint.read_bytes(), len("wrongpath checkpoint")
    machine = json.loads((again.folder / "machine.json").read_text())
    machine["memory"]["size_mib"] *= 2
    for option, wrong, cause in [
        ("--checkpoint", content[:at] + b"\x63" + content[at + 1 :], "it has format 99"),
        ("--checkpoint", content[:-1], "it is damaged"),
        ("--checkpoint", b"[root]", "it is not a checkpoint"),
        ("--machine", json.dumps(machine).encode(), "it was taken on"),
    ]:
        (tmp_path / "wrong").write_bytes(wrong)
        done = again({option: tmp_path / "wrong", "--out": tmp_path})
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "result.json").exists()


def test_linux_boots_on_the_out_of_order_core(machine, isa, tmp_path):
    kernel = build_kernel(isa)
    words = boot_args(load_mitigation("none"), isa) + " loglevel=7 wrongpath.host=builtin"
    image = kernel.vmlinux if isa == "x86_64" else kernel.image
    result = boot_in(tmp_path, load_machine(machine), image, "--detailed", bootargs=words)
    assert result["stop"] == "checkpoint"
    assert result["detailed_instructions"] == result["instructions"]
    assert "Run /init" in (tmp_path / "console.log").read_text()
