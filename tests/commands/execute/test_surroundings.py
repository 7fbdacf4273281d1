"""What a program finds in the guest, and what comes back."""

import hashlib
import json
import lzma
import os
import platform
import random
import shutil
import zlib

import pytest

from wrongpath import api
from wrongpath.commands.execute import job, study
from wrongpath.toolchain import build, debian

pytestmark = pytest.mark.guest

ENGINES = ["builtin", "qemu", pytest.param("gem5", marks=pytest.mark.gem5)]
TEXT = " ".join(map(str, random.Random(1).choices(range(999), k=3000))).encode()


@pytest.fixture
def run(guest_program, tmp_path):
    def run_steps(*steps, isa="arm64", experiment=None, **options):
        given = api.Experiment(**{"out": tmp_path / "out", **(experiment or {})})
        program = guest_program("surrounded", isa)
        (row,) = api.execute(given, program, steps, fast=True, **options).to_dicts()
        assert row["error"] is None
        return row

    return run_steps


def files_under(folder):
    found = (path for path in folder.rglob("*") if not path.is_dir())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


@pytest.mark.parametrize("engine", ENGINES)
def test_inputs_go_in_and_only_what_is_written_comes_back(run, engine, machine, isa, tmp_path):
    (tmp_path / "data/empty").mkdir(parents=True)
    for name in ("read", "mapped", "replaced"):
        (tmp_path / "data" / name).write_text("1\n")
    (tmp_path / "data/link").symlink_to("read")
    long, content = "data/empty/" + "é" * 100, random.Random(1).randbytes(70_001)
    steps = ["environment", "print", "data/link", "shm_open", "increment", "data/mapped"]
    steps += ["save", "data/replaced", "save", long, "save", "/tmp/x", "link", "escape"]
    row = run(
        *steps,
        isa=isa,
        experiment={"engine": engine, "machine": machine},
        files=[tmp_path / "data"],
        env={"A": " b=c ", "HOME": ""},
        stdin=content[:1001] if engine == "qemu" else content,
    )
    assert row["stdout"] == "PATH=/bin\nHOME=\nA= b=c \n1\nshared\n"
    expected = dict.fromkeys(["root/data/replaced", f"root/{long}", "tmp/x"], content)
    expected = {name: each[: row["stdin_bytes"]] for name, each in expected.items()}
    expected["root/data/mapped"] = b"2\n"
    assert files_under(tmp_path / "out/files" / row["run"]) == expected
    assert row["written_files"] == sorted(f"/{name}" for name in expected)
    assert any(": escape stayed in the guest" in note for note in row["approximations"])
    assert (tmp_path / "data/mapped").read_text() == "1\n"


def test_the_kernel_has_shared_memory_and_inotify(run, machine, isa):
    row = run("shmget", "inotify", isa=isa, experiment={"machine": machine})
    assert row["stdout"] == "shared\nseen\n"


def test_a_variable_makes_glibc_tag_its_heap(run):
    plain, tagged = run("overflow"), run("overflow", env=["GLIBC_TUNABLES=glibc.mem.tagging=3"])
    assert (plain["stdout"], plain["signal_name"]) == ("tagged 0\n", None)
    assert (tagged["stdout"], tagged["signal_name"]) == ("tagged 1\n", "SIGSEGV")


def test_the_user_hears_of_files_that_nothing_holds(run, capsys):
    run("save", "answer.txt", experiment={"out": None})
    assert "wrote answer.txt; give --out" in capsys.readouterr().err


def test_a_written_file_does_not_pass_for_records_or_for_the_next_input(run, tmp_path):
    first, second = (run("save", "records.json", files={".": tmp_path}) for _ in range(2))
    assert first["run"] == second["run"]
    assert len(api.load(tmp_path / "out")) == 1


def test_a_folder_that_is_also_that_of_the_results_brings_only_the_users_files(run, tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/mine").write_text("mine\n")
    os.mkfifo(tmp_path / "pipe")
    steps, options = ("print", "runs/mine", "save", "answer"), {"files": {".": tmp_path}}
    first = run(*steps, experiment={"out": tmp_path}, **options)
    api.report(tmp_path, out=tmp_path)
    second = run(*steps, experiment={"out": tmp_path}, **options)
    assert (second["stdout"], second["hashes"]) == ("mine\n", first["hashes"])
    assert any(note.startswith("left out: pipe,") for note in second["approximations"])


def test_the_users_files_in_the_folder_of_the_results_reach_the_guest(run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/mine").write_text("mine\n")
    first, second = (run("print", "out/mine", files={".": tmp_path}) for _ in range(2))
    assert (second["stdout"], second["run"]) == ("mine\n", first["run"])


def test_a_file_past_the_limit_is_named(run, monkeypatch):
    monkeypatch.setattr(job, "MAX_WRITTEN_BYTES", 1 << 20)
    row = run("fill", experiment={"set": {"memory.size_mib": 64}})
    notes = "\n".join(row["approximations"])
    assert ": all stayed in the guest; only regular files come back, and 1 MiB" in notes
    assert "had no more room; memory.size_mib" in notes


def test_boot_args_reach_the_kernel_and_an_unknown_one_is_named(run):
    row = run("print", "/proc/sys/vm/swappiness", boot_args="sysctl.vm.swappiness=7  nonsense")
    assert (row["stdout"], row["added_boot_args"]) == ("7\n", "sysctl.vm.swappiness=7 nonsense")
    assert any("no effect of nonsense," in note for note in row["approximations"])


def test_the_control_has_the_boot_args_too(guest_program):
    options = study.Options(guest_program("surrounded"), boot_args=["a=1", "b"])
    (point,) = study.prepare(api.Experiment(mitigations=["lpm"]), options).plan.points
    assert point.undefended().boot_args.endswith("wrongpath.mitigation=none a=1 b")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"env": ["NAME"]}, "NAME=VALUE"),
        ({"env": ["A=1", "A=2"]}, "A twice"),
        ({"boot_args": "wrongpath.v1=off"}, "--mitigation"),
        ({"boot_args": "quiet -- x"}, "cannot have --"),
        ({"boot_args": "ssbd=force-on"}, "use --mitigation ssbd"),
        ({"boot_args": 'a="b'}, "quotes in pairs"),
        ({"stdin": "absent"}, "absent: No such file"),
        ({"files": [""]}, "empty path"),
        ({"stdin": "/"}, "Is a directory"),
        ({"sysroot": "absent"}, "not a folder"),
        ({"system_files": ["etc"]}, "starts with /"),
        ({"system_files": ["/proc"]}, "has its own"),
    ],
)
def test_wrong_options_are_refused(run, options, cause):
    with pytest.raises(api.BadInput, match=cause):
        run(**options)


def sparse(path, size):
    with path.open("wb") as file:
        file.seek(size - 4)
        file.write(b"last")
    return path


@pytest.mark.parametrize(
    "mib", [40, pytest.param(1024, marks=pytest.mark.opt_in("WRONGPATH_TEST_SLOW"))]
)
def test_an_input_fits_in_the_ram_that_the_refusal_names(run, tmp_path, mib):
    big, small = sparse(tmp_path / "big", mib << 20), {"memory.size_mib": 64}
    with pytest.raises(api.BadInput, match=r"set memory\.size_mib to \d+") as refusal:
        run("end", stdin=big, experiment={"set": small})
    enough = int(str(refusal.value).split("size_mib to ")[1].split()[0])
    assert enough < 1.1 * mib + 40
    row = run("end", stdin=big, experiment={"set": {"memory.size_mib": enough}, "out": None})
    assert row["stdout"] == f"{(mib << 20) - 4} last"


@pytest.mark.parametrize(("engine", "mib", "ram_mib"), [("builtin", 40, 64), ("qemu", 24, 80)])
def test_the_guest_too_refuses_what_does_not_fit(
    guest_program, tmp_path, monkeypatch, engine, mib, ram_mib
):
    monkeypatch.setattr(study, "check_ram", lambda *_: None)
    experiment = api.Experiment(engine=engine, machine="skylake", set={"memory.size_mib": ram_mib})
    program, big = guest_program("surrounded", "x86_64"), sparse(tmp_path / "big", mib << 20)
    (row,) = api.execute(experiment, program, ["end"], stdin=big, fast=True).to_dicts()
    assert "raise memory.size_mib" in row["error"]


def test_a_sweep_file_gives_the_same_to_both_commands(guest_program, tmp_path):
    shutil.copy(guest_program("surrounded"), tmp_path / "program")
    (tmp_path / "text").write_bytes(TEXT)
    steps = json.dumps(["environment", "save", "copy"])
    given = f'arguments = {steps}\nenv = "Name=x"\nstdin = "text"\n'
    (tmp_path / "study.toml").write_text(
        f'[[exec]]\nprogram = "program"\n{given}'
        f'[[simpoint]]\nname = "./program"\n{given}interval = 100000\nmax_k = 1\nchecks = 0\n'
    )
    whole, sampled = api.sweep(tmp_path / "study.toml", out=tmp_path / "out").to_dicts()
    assert whole["stdout"].endswith("Name=x\n")
    for row in (whole, sampled):
        assert (row["error"], row["env"], row["stdin_bytes"]) == (None, ["Name=x"], len(TEXT))
        assert files_under(tmp_path / "out/files" / row["run"]) == {"root/copy": TEXT}


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ('env.Name = "x"', "letter case"),
        ('stdin = "-"', "regular file"),
        ('files = "."', "name what"),
    ],
)
def test_a_sweep_file_refuses_what_it_cannot_mean(tmp_path, key, cause):
    (tmp_path / "study.toml").write_text(f'[[exec]]\nprogram = "program"\n{key}\n')
    with pytest.raises(api.BadInput, match=f"line 3: .*{cause}"):
        api.sweep(tmp_path / "study.toml")


def test_a_workload_takes_none_of_this():
    with pytest.raises(api.BadInput, match="--env is for programs"):
        api.simpoint(api.Experiment(), "stack", env=["A=1"])


def test_the_hosts_own_xz_runs_with_the_hosts_libraries(tmp_path):
    machine = {"x86_64": "skylake", "aarch64": "armv85"}[platform.machine()]
    experiment, xz = api.Experiment(machine=machine), shutil.which("xz")
    (row,) = api.execute(experiment, xz, ["-d"], stdin=lzma.compress(TEXT), fast=True).to_dicts()
    assert (row["stdout"], "liblzma.so.5" in row["libraries"]) == (TEXT.decode(), True)


SCRIPT = "import sys, zlib; print(zlib.crc32(sys.stdin.buffer.read()), 2**70, 1 / 3)"
QUERY = "with c(x) as (values (1) union select x + 1 from c limit 99) select sum(x) from c"
DEBIANS = {
    "python3": (["-c", SCRIPT], TEXT, f"{zlib.crc32(TEXT)} {2**70} {1 / 3}\n"),
    "sqlite3": ([], QUERY.encode(), "4950\n"),
    "openssl": (["dgst", "-sha256", "-r"], TEXT, f"{hashlib.sha256(TEXT).hexdigest()} *stdin\n"),
    "xz-utils": (["-d"], lzma.compress(TEXT), TEXT.decode()),
}


@pytest.mark.opt_in("WRONGPATH_TEST_SLOW")
@pytest.mark.parametrize("package", DEBIANS)
def test_debians_programs_run_from_a_sysroot(package, machine, isa):
    arguments, stdin, output = DEBIANS[package]
    root = debian.installed(build.target(isa).debian_architecture, package)
    program, experiment = root / "usr/bin" / package.split("-")[0], api.Experiment(machine=machine)
    rows = api.execute(experiment, program, arguments, stdin=stdin, sysroot=root, fast=True)
    assert rows.select("stdout", "exit_status").row(0) == (output, 0)
