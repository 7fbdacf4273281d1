"""Piped input is passed on or refused, and an idle pipe hangs nothing."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from wrongpath import api
from wrongpath.cli import piped
from wrongpath.commands.execute.options import Options
from wrongpath.support import stdin
from wrongpath.support.errors import BadInput

OPTIONS = Options("program")


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of a pipe that is this process's standard input."""
    monkeypatch.setattr(piped, "START_SECONDS", 0.01)
    monkeypatch.setattr(piped, "PAUSE_SECONDS", 0.01)
    saved, (reader, writer) = os.dup(0), os.pipe()
    os.dup2(reader, 0)
    with os.fdopen(writer, "wb", buffering=0) as file:
        yield file
    os.dup2(saved, 0)
    os.close(saved)
    os.close(reader)


@pytest.mark.parametrize(("sent", "given"), [(b"a\0b", b"a\0b"), (b"", None)])
def test_a_pipe_that_ends_is_passed_on(pipe, sent, given):
    pipe.write(sent)
    pipe.close()
    with piped.passed_on(OPTIONS) as options:
        assert options.stdin == given


def test_an_idle_pipe_gives_no_input_and_a_word(pipe, capsys):
    with piped.passed_on(OPTIONS) as options:
        assert options.stdin is None
    assert "--stdin -" in capsys.readouterr().err


def test_a_slow_commands_output_is_waited_for(pipe, capsys):
    with subprocess.Popen(["sh", "-c", "sleep 0.5; echo a; sleep 0.5; echo b"], stdout=pipe):
        pipe.close()
        with piped.passed_on(OPTIONS) as options:
            assert options.stdin == b"a\nb\n"
    assert "waiting for standard input" in capsys.readouterr().err


def test_input_that_comes_late_is_refused(pipe):
    with pytest.raises(BadInput, match="came after"), piped.passed_on(OPTIONS):
        pipe.write(b"late")


@pytest.mark.parametrize(
    ("named", "cause"), [(None, "gave 4 bytes, and then"), (Path("file"), "--stdin names file")]
)
def test_input_that_cannot_be_passed_on_whole_is_refused(pipe, named, cause):
    pipe.write(b"half")
    with pytest.raises(BadInput, match=cause), piped.passed_on(Options("program", stdin=named)):
        pass


def test_endless_input_ends_at_the_limit():
    with pytest.raises(BadInput, match="limit of 2 MiB"):
        stdin.read_stream(Path("/dev/zero"), 2 << 20)


def command(folder, *words):
    argv = [sys.executable, "-m", "wrongpath", *map(str, words)]
    return subprocess.run(argv, cwd=folder, input=b"piped\n" * 999, capture_output=True)


@pytest.mark.guest
def test_piped_input_reaches_the_program_and_its_bundle(guest_program, tmp_path):
    program = guest_program("surrounded")
    done = command(tmp_path, "exec", program, "--fast", "--json", "--out", "out", "--", "input")
    assert json.loads(done.stdout)[0]["stdout"] == "piped\n" * 999
    assert api.replay(api.bundle(tmp_path / "out", out=tmp_path / "b")).differences.is_empty()


def test_a_sweep_of_programs_refuses_it(tmp_path):
    (tmp_path / "study.toml").write_text('[[exec]]\nprogram = "program"\n')
    done = command(tmp_path, "sweep", "study.toml")
    assert (done.returncode, b"no program would get" in done.stderr) == (2, True)
