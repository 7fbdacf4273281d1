"""`exec`, and how a guest's crash or hang ends, through the command line."""

import array
import json

import pytest

from wrongpath import api
from wrongpath.commands.execute import job as execute

pytestmark = pytest.mark.guest

ARGUMENTS = ["two words", "", "--json", "$HOME", "[red]é"]
SMALL = {"memory.size_mib": 128}
ENGINES = ["builtin", "qemu", pytest.param("gem5", marks=pytest.mark.gem5)]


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
    assert record["signal_name"] == "SIGSEGV"


@pytest.mark.parametrize(
    ("mode", "words"), [("signal", "killed by SIGSEGV"), ("eat", "out of memory")]
)
def test_the_terminal_names_what_killed_a_program(wrongpath, guest_program, mode, words):
    options = ["--fast", "--set", "memory.size_mib=128"]
    assert words in wrongpath("exec", guest_program("behave"), *options, "--", mode).stdout


@pytest.mark.parametrize(
    ("engine", "mode", "signal", "for_memory"),
    [
        ("builtin", "eat", "SIGKILL", True),
        ("qemu", "eat", "SIGKILL", True),
        ("builtin", "kill", "SIGKILL", False),
        ("builtin", "child-eats", None, True),
    ],
)
def test_a_kill_for_memory_is_told_from_any_other(guest_program, engine, mode, signal, for_memory):
    experiment = api.Experiment(engine=engine, set=SMALL)
    (row,) = api.execute(experiment, guest_program("behave"), [mode], fast=True).to_dicts()
    assert (row["signal_name"], row["out_of_memory"]) == (signal, for_memory)
    assert ("out of memory" in row["reason"]) == for_memory


def test_the_runs_folder_has_more_output_than_a_record_holds(behave, tmp_path):
    count = execute.MAX_OUTPUT_BYTES // 2
    _, record = behave(["--fast", "--out", "out"], "count", count)
    kept = (tmp_path / "out/runs" / record["run"] / "guest-stdout").read_bytes()
    assert kept == array.array("i", range(count)).tobytes()
    assert any("guest-stdout in the run's folder" in note for note in record["approximations"])


@pytest.mark.parametrize("engine", ENGINES)
def test_output_past_the_limit_is_counted(guest_program, engine, monkeypatch, tmp_path):
    monkeypatch.setattr(execute, "MAX_KEPT_BYTES", 5000)
    experiment = api.Experiment(engine=engine, out=tmp_path)
    (row,) = api.execute(experiment, guest_program("behave"), ["count", "3000"]).to_dicts()
    kept = (tmp_path / "runs" / row["run"] / "guest-stdout").read_bytes()
    assert kept == array.array("i", range(1250)).tobytes()
    assert "stdout: only the first 5,000 of 12,000 bytes were kept" in row["approximations"]


@pytest.mark.parametrize("options", [["--fast"], ["--engine", "qemu"]])
def test_a_panic_is_an_error_with_the_console(behave, options, tmp_path):
    done, record = behave([*options, "--out", "out"], "panic")
    assert (done.returncode, record["status"], record["exit_status"]) == (1, "error", None)
    assert "Kernel panic" in record["error"]
    assert record["error"] in done.stderr
    assert (record["stdout"], record["stderr"]) == ("begun\n", "no end of line")
    assert "Kernel panic" in (tmp_path / "out/runs" / record["run"] / "console.log").read_text()


@pytest.mark.parametrize(
    ("mode", "options", "cause"),
    [
        ("spin", ["--max-instructions", "20000000"], "instruction limit"),
        ("spin", ["--fast", "--max-instructions", "20000000"], "instruction limit"),
        ("spin", ["--fast", "--timeout", "5"], "within 5 s"),
        pytest.param(
            "spin",
            ["--engine", "gem5", "--max-instructions", "3000000"],
            "instruction limit",
            marks=pytest.mark.gem5,
        ),
        ("sleep", ["--fast", "--max-instructions", "20000000"], "every task is blocked"),
    ],
)
def test_a_hang_is_an_error_with_the_console(behave, mode, options, cause):
    done, record = behave(options, mode)
    assert (done.returncode, record["status"]) == (1, "error")
    assert cause in record["error"]
    assert record["error"].endswith("about to hang")
    assert (record["stdout"], record["stderr"]) == ("begun\n", "no end of line")


def test_the_terminal_has_the_output_of_a_program_that_stops_the_engine(wrongpath, guest_program):
    done = wrongpath("exec", guest_program("behave"), "--", "unsupported")
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "begun")
    assert "the engine cannot go on" in done.stderr
    assert "printed nothing" not in done.stderr


@pytest.fixture
def waits(guest_program):
    def run(mode, engine="builtin", machine="armv85", isa="arm64"):
        experiment = api.Experiment(engine=engine, machine=machine)
        (row,) = api.execute(experiment, guest_program("waits", isa), [mode], fast=True).to_dicts()
        return row

    return run


@pytest.mark.parametrize("engine", ENGINES)
def test_a_blocked_program_ends_the_run_and_a_sleeping_one_does_not(waits, engine, machine, isa):
    row = waits("pause", engine, machine, isa)
    assert (row["status"], row["stdout"]) == ("error", "waiting\n")
    assert "every task is blocked" in row["error"].splitlines()[0]
    assert waits("sleep", engine, machine, isa)["stdout"] == "waiting\nwoke\n"


@pytest.mark.parametrize(
    ("mode", "tasks"),
    [
        ("stop", "waits is stopped"),
        ("accept", "waits is asleep"),
        ("join", "waits is asleep, waits is asleep"),
        ("stuck-child", "waits is asleep, waits is asleep"),
    ],
)
def test_blocked_tasks_are_named(waits, mode, tasks):
    assert f"every task is blocked, and no timer will wake one: {tasks})" in waits(mode)["error"]


@pytest.mark.parametrize(
    "mode",
    [
        *("poll", "alarm", "posix-timer", "timerfd", "child", "continued", "last-thread"),
        *("socket-timeout", "connect"),
    ],
)
def test_a_wait_that_will_end_is_not_taken_for_a_hang(waits, mode):
    row = waits(mode)
    assert (row["error"], row["exit_status"], row["stdout"]) == (None, 0, "waiting\nwoke\n")
