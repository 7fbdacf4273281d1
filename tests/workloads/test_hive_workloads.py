"""HIVE's workloads: Linux's library routines, the loops, and the programs of examples/hive."""

import json
import re
import runpy
import shutil
import struct

import pytest
from PIL import Image, ImageChops

from wrongpath import api
from wrongpath.catalogue.workloads import load_workload
from wrongpath.commands.bench.programs.job import check_bench
from wrongpath.commands.registry import STORE
from wrongpath.commands.reporting import write_report
from wrongpath.jobs.borrowed import borrow
from wrongpath.jobs.cases import native_runner
from wrongpath.lab import record_store
from wrongpath.support import tools
from wrongpath.support.errors import BadInput
from wrongpath.support.paths import data_root

ROOT = data_root()
# 3 x^2 + 5
POLYNOMIAL = struct.pack("<9Q", 1, 2, 3, 1, 1, 0, 5, 1, 1).hex()


def bench(workloads, mitigations, **options):
    experiment = api.Experiment(machine="m1", mitigations=mitigations)
    return api.bench(experiment, workloads, runs=2, **options).to_dicts()


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """Runs a program of examples/hive. Gives its record, and its times in cycles."""
    folder = tmp_path_factory.mktemp("examples")

    def run(name, mitigation, *arguments, fast=False):
        if not (folder / name).exists():
            flags = ["-O2", "-static", "-Wall", "-Werror", f"-I{ROOT}/kernels/common/include/uapi"]
            source = ROOT / "examples/hive" / f"{name}.c"
            tools.run(["aarch64-linux-gnu-gcc", *flags, source, "-o", folder / name])
        experiment = api.Experiment(machine="m1", mitigations=[mitigation])
        (row,) = api.execute(experiment, folder / name, arguments, fast=fast).to_dicts()
        lines = re.findall(r"^(.+): (\S+) ns$", row["stdout"], re.M)
        return row, {name: float(ns) * 3.2 for name, ns in lines}

    return run


@pytest.mark.parametrize(
    ("routine", "key", "data", "output"),
    [
        ("polynomial", "07", POLYNOMIAL, "9800000000000000"),
        ("crc_ccitt", "", b"123456789".hex(), "8921"),
        ("libarc4", bytes(range(1, 17)).hex(), "00" * 8, "9ac7cc9a609d1ef7"),
        ("prime_numbers", "", "01003d007703", "020043008b03"),
        (
            "ghash",
            "66e94bd4ef8a2c3b884cfa59ca342b2e",
            "0388dace60b6a392f328c2b971b2fe78" + "00" * 15 + "80",
            "f38cbb1ad69223dcc3457ae5b6b0f885",
        ),
        ("xxhash", "", b"Nobody inspects the spammish repetition".hex(), "f18b378a3ca8cefb"),
        ("libchacha", "", "00" * 8, "76b8e0ada0f13d90"),
        ("des", "133457799bbcdff1", "0123456789abcdef", "85e813540f0ab405"),
    ],
)
def test_our_stand_ins_for_the_kernels_headers_keep_the_known_answers(routine, key, data, output):
    library = load_workload("linux_lib")
    borrowed = borrow(library.linux_files, None, library.drop_includes)
    assert native_runner(library.native, borrowed)(routine, key, data) == output


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ("drop_includes = true", "drop_includes needs linux_files"),
        ('native = "program.bpf.c"', "needs a reference"),
        ('reference = "reference.py"\nnative = "reference.py"', "must be a source in C"),
        ('reference = "reference.py"\nnative = "program.bpf.c"', "does not compile"),
    ],
)
def test_keys_that_cannot_work_are_refused(tmp_path, extra, cause):
    shutil.copytree(ROOT / "workloads/tiny", tmp_path, dirs_exist_ok=True)
    manifest = 'format = 1\nname = "mine"\ndescription = ""\nsource = "program.bpf.c"\n'
    (tmp_path / "workload.toml").write_text(manifest + extra)
    with pytest.raises(BadInput, match=cause):
        check_bench(load_workload(tmp_path), 1, "warm")


@pytest.mark.guest
def test_hive_runs_the_routines_that_linux_rejects(tmp_path):
    names = ["polynomial", "libarc4", "prime_numbers", "ghash", "sha3", "xxhash", "libsha256"]
    experiment = api.Experiment(machine="m1", mitigations=["none", "hive"], out=tmp_path)
    rows = api.bench(experiment, [f"linux_lib:{name}" for name in names], runs=1).to_dicts()
    assert [row["status"] for row in rows] == ["rejected", "ok"] * len(names)
    for plain, hive in zip(rows[::2], rows[1::2], strict=True):
        assert hive["baseline_reason"] == plain["reason"]
        assert (hive["overhead"], hive["baseline_cycles_per_run"]) == (None, None)
        assert hive["checked_against"] == "reference"
        assert hive["cycles_per_run"] > 0 < hive["instructions_per_run"]
        assert any(note.startswith("baseline: ") for note in hive["approximations"])
    page = write_report(STORE.load([tmp_path]), tmp_path / "report")
    assert "Why none rejects it" in page.read_text()


@pytest.mark.guest
def test_a_routine_that_linux_accepts_has_an_overhead():
    (row,) = bench(["linux_lib:crc-ccitt"], ["hive"])
    assert (row["status"], row["baseline_reason"]) == ("ok", None)
    assert row["overhead"] == row["cycles_per_run"] / row["baseline_cycles_per_run"] - 1


@pytest.mark.guest
@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("lambda _: jobs(output)", "lambda _: jobs(output[::-1])", "does not end as the reference"),
        ("bytes(64), len(output)", "bytes(64), 7", "its reference gives 7"),
        ("bytes(64), len(output)", "bytes(64), None", "no reference to check it by"),
    ],
)
def test_without_a_baseline_the_reference_decides(tmp_path, old, new, error):
    shutil.copytree(ROOT / "workloads/linux_lib", tmp_path, dirs_exist_ok=True)
    reference = tmp_path / "reference.py"
    reference.write_text(reference.read_text().replace(old, new))
    (row,) = bench([f"{tmp_path}:polynomial"], ["hive"])
    assert (row["status"], row["cycles_per_run"]) == ("error", None)
    assert error in row["error"]


@pytest.mark.guest
def test_each_access_to_the_context_is_probed_once():
    rows = bench(["tiny", "context"], ["none", "hive"])
    assert [row["probes"] for row in rows] == [0, 0, 0, 6]


@pytest.mark.guest
def test_the_overhead_falls_as_a_program_grows():
    short, long = bench(["length:loads-16", "length:loads-1024"], ["hive"])
    assert long["baseline_cycles_per_run"] > 6000
    assert short["overhead"] > 5 * long["overhead"]


@pytest.mark.guest
def test_only_hive_runs_the_loop_of_reads_which_beats_system_calls(example):
    refused, _ = example("pread_loop", "none", "bpf", "64", fast=True)
    assert refused["exit_status"] == 3
    assert "too complex" in refused["stdout"]
    user, slow = example("pread_loop", "none", "user", "64", "1024")
    bpf, fast = example("pread_loop", "hive", "bpf", "64", "1024")
    assert (user["exit_status"], bpf["exit_status"]) == (0, 0)
    assert slow["64"] / fast["64"] > slow["1024"] / fast["1024"] > 1


@pytest.mark.guest
@pytest.mark.opt_in("WRONGPATH_TEST_SLOW")
def test_with_larger_buffers_linux_rejects_the_other_three_routines(tmp_path):
    folder = shutil.copytree(ROOT / "workloads/linux_lib", tmp_path / "large")
    for path in (folder / "callers.h", folder / "reference.py"):
        path.write_text(path.read_text().replace("1024", "65536"))
    manifest = folder / "workload.toml"
    cases = 'cases = ["crc-ccitt", "libchacha", "des"]'
    manifest.write_text(re.sub(r"cases = \[.*?\]", cases, manifest.read_text(), flags=re.S))
    rows = bench([folder], ["none"])
    assert [row["status"] for row in rows] == ["rejected"] * 3
    assert all("too large" in row["reason"] for row in rows)


@pytest.mark.guest
def test_a_system_call_pays_for_hive_only_if_it_runs_a_program(example):
    (plain_row, plain), (hive_row, hive) = (example("null_call", m) for m in ("none", "hive"))
    assert (plain_row["exit_status"], hive_row["exit_status"]) == (0, 0)
    assert hive["no program"] == pytest.approx(plain["no program"], abs=10)
    # E0PD is switched on the way in and on the way out.
    assert hive["empty program"] - plain["empty program"] > 2 * 48


@pytest.mark.guest
def test_the_operations_give_back_what_the_machine_says(example):
    (plain_row, plain), (hive_row, hive) = (example("operations", m) for m in ("none", "hive"))
    assert (plain_row["exit_status"], hive_row["exit_status"]) == (0, 0)
    assert (len(plain), len(hive)) == (4, 14)
    wanted = {"ldr": 1 / 3, "ldtr": 1 / 3, "str": 0.5, "sttr": 0.5}
    wanted |= {"pacda": 7, "autda": 7, "E0PD": 48, "PT": 30}
    assert {name: hive[name] for name in wanted} == pytest.approx(wanted, rel=0.1)
    assert hive["probing"] > hive["E0PD"]


def test_shrinking_keeps_the_records_and_the_look_of_a_figure(tmp_path):
    records = STORE.load([ROOT / "results/builtin/armv85/barriers"])
    figure = tmp_path / "cost-fence.png"
    write_report(records, tmp_path)
    (tmp_path / "records.json").write_text(record_store.to_json(records))
    sizes = {path: path.stat().st_size for path in (figure, tmp_path / "records.json")}
    before = Image.open(figure).convert("RGB")
    runpy.run_path(str(ROOT / "scripts/shrink.py"))["shrink"](tmp_path)
    assert all(path.stat().st_size < size for path, size in sizes.items())
    assert STORE.load([tmp_path]) == records
    assert json.loads((tmp_path / "records.json").read_text().splitlines()[-2]) == records[-1]
    change = ImageChops.difference(before, Image.open(figure).convert("RGB"))
    assert max(high for _, high in change.getextrema()) < 24
