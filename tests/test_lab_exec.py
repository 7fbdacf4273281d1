"""`exec`, and how a guest's crash or hang ends, through the command line."""

import json

import pytest

pytestmark = pytest.mark.guest

ARGUMENTS = ["two words", "", "--json", "$HOME", "[red]é"]


@pytest.fixture
def behave(wrongpath, guest_program, machine, isa):
    def run(options, *arguments):
        program = guest_program("behave", isa)
        done = wrongpath(
            "exec", program, "--machine", machine, "--json", *options, "--", *arguments
        )
        (record,) = json.loads(done.stdout)
        return done, record

    return run


@pytest.mark.parametrize(
    ("options", "timed"),
    [
        ([], True),
        (["--fast"], False),
        (["--engine", "qemu"], False),
        pytest.param(["--engine", "gem5"], True, marks=pytest.mark.gem5),
    ],
)
def test_arguments_go_in_and_output_and_status_come_out(behave, options, timed):
    done, record = behave(options, "echo", *ARGUMENTS)
    assert (done.returncode, record["exit_status"], record["stderr"]) == (0, 7, "to stderr\n")
    assert record["stdout"] == "".join(f"<{argument}>\n" for argument in ARGUMENTS)
    assert (record["cycles"] is not None) == timed
    assert any(note.startswith("cold start:") for note in record["approximations"]) == timed


def test_a_file_reaches_the_program_and_a_changed_one_is_not_taken_from_the_cache(behave, tmp_path):
    for content in ("first", "second"):
        (tmp_path / "input").write_text(content)
        assert behave(["--fast", "--file", "input"], "cat", "input")[1]["stdout"] == content


def test_a_program_for_the_other_isa_is_refused(wrongpath, guest_program, machine, isa):
    other = {"arm64": "x86_64", "x86_64": "arm64"}[isa]
    done = wrongpath("exec", guest_program("behave", other), "--machine", machine)
    assert done.returncode == 2
    assert f"the machine is little-endian {isa}" in done.stderr


def test_a_signal_is_a_measured_ending(behave):
    done, record = behave(["--fast"], "signal")
    assert (done.returncode, record["signal"], record["exit_status"]) == (0, 11, 139)


@pytest.mark.parametrize("options", [["--fast"], ["--engine", "qemu"]])
def test_a_panic_is_an_error_with_the_console(behave, options, tmp_path):
    done, record = behave([*options, "--out", "out"], "panic")
    assert (done.returncode, record["status"], record["exit_status"]) == (1, "error", None)
    assert "Kernel panic" in record["error"]
    assert record["error"] in done.stderr
    assert "Kernel panic" in (tmp_path / "out/runs" / record["run"] / "console.log").read_text()


@pytest.mark.parametrize(
    ("mode", "options", "cause"),
    [
        ("spin", ["--max-instructions", "20000000"], "instruction limit"),
        ("spin", ["--fast", "--max-instructions", "20000000"], "instruction limit"),
        ("spin", ["--fast", "--timeout", "5"], "within 5 s"),
        ("sleep", ["--fast", "--max-instructions", "20000000"], "the guest"),
    ],
)
def test_a_hang_is_an_error_with_the_console(behave, mode, options, cause):
    done, record = behave(options, mode)
    assert (done.returncode, record["status"]) == (1, "error")
    assert cause in record["error"]
    assert record["error"].endswith("about to hang")
