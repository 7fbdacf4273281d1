"""`verify`, end to end, and the files that it and `bench` refuse."""

import csv
import json
import re
from pathlib import Path

import pytest

from places import TESTS
from wrongpath import api
from wrongpath.commands.verify import corpus
from wrongpath.commands.verify import job as guest_verify
from wrongpath.lab.analysis.refusals import classify
from wrongpath.support import tools
from wrongpath.toolchain.build import build_bpf

pytestmark = pytest.mark.guest

FAULTS, FEATURES = (TESTS / "programs/bpf" / f"{n}.c" for n in ("faults", "features"))
FILTER = '__attribute__((section("socket"))) int accept(void *context) { return 1; }\n'


def verify(objects, mitigations, program=None, **options):
    """The rows, by program and mitigation."""
    experiment = api.Experiment(mitigations=mitigations, **options)
    rows = api.verify(experiment, objects, program=program).to_dicts()
    return {(row["program"], row["mitigation"]): row for row in rows}


def compiled(folder, text, *flags, target="bpfel", name="mine"):
    source, result = folder / f"{name}.c", folder / f"{name}.o"
    source.write_text(text)
    tools.run(["clang", "-target", target, "-O2", *flags, "-c", source, "-o", result])
    return result


@pytest.fixture(scope="module")
def faults():
    return verify([FAULTS], ["none", "lpm", "berrify"])


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("types", "R3 invalid mem access 'scalar'"),
        ("breakout", "R3 !read_ok"),
        ("too_complex", "The sequence of 8193 jumps is too complex."),
    ],
)
def test_berrify_fences_what_linux_rejects(faults, program, words):
    none, lpm, berrify = (faults[program, name] for name in ("none", "lpm", "berrify"))
    assert (none["accepted"], none["cause"], none["barriers_v1"]) == (True, None, 0)
    assert (lpm["status"], lpm["accepted"], lpm["barriers_v1"]) == ("rejected", False, None)
    assert (lpm["cause"], lpm["reason"]) == (program.replace("_", "-"), words)
    assert f"{words}\n" in lpm["log"]
    assert f"processed {lpm['verified_instructions']} insns" in lpm["log"]
    assert berrify["accepted"]
    assert berrify["barriers_v1"] > 0
    assert berrify["barrier_density"] == berrify["barriers_v1"] / berrify["bpf_instructions"]


def test_only_a_long_verification_goes_without_its_trace(faults):
    short, long = faults["types", "lpm"], faults["too_complex", "lpm"]
    assert "r0 = *(u32 *)(r3 +0)" in short["log"]
    assert not any("trace" in note for note in short["approximations"])
    assert any("no trace" in note for note in long["approximations"])


def test_berrify_too_rejects_a_variable_stack_access(faults):
    causes = [faults["variable_stack", name]["cause"] for name in ("none", "lpm", "berrify")]
    assert causes == [None, "variable-stack", "variable-stack"]


def test_what_none_rejects_is_no_mitigations_doing(faults):
    assert {faults["invalid", name]["cause"] for name in ("none", "lpm", "berrify")} == {"invalid"}


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("missing_function", "failed to find kernel BTF type ID of 'unheard'"),
        ("missing_field", "needs a field or a function that the lab's kernel lacks"),
        ("missing_type", "refuses this lirc_mode2 program before the verifier"),
        ("unknown_section", "section name 'unheard'"),
    ],
)
def test_what_cannot_be_loaded_is_not_rejected(faults, program, cause):
    for name in ("none", "lpm", "berrify"):
        row = faults[program, name]
        assert (row["status"], row["accepted"], row["cause"]) == ("not-loaded", None, None)
        assert cause in row["error"]


def test_a_missing_field_on_a_speculative_path_alone_is_a_rejection(faults):
    rows = [faults["guarded_field", name] for name in ("none", "lpm", "berrify")]
    assert [(row["accepted"], row["cause"]) for row in rows] == [
        (True, None),
        (False, "other"),
        (True, None),
    ]


def test_objects_as_libbpf_takes_them(machine, fenced):
    rows = verify([FEATURES], [fenced, "beebox"], machine=machine)
    types = {program: row["program_type"] for (program, _), row in rows.items()}
    assert types == {"callee": "xdp", "caller": "xdp", "calls": "sched_cls", "lookup": "tracepoint"}
    assert all(rows[program, fenced]["accepted"] for program in types)
    assert rows["caller", fenced]["masks"] == 1
    assert rows["lookup", fenced]["barriers_v4"] == 1
    assert rows["caller", "beebox"]["sandbox"] == "beebox-rb"
    assert rows["lookup", "beebox"]["cause"] == "sandbox"
    assert "BeeBox has not ported BPF_PROG_TYPE_TRACEPOINT" in rows["lookup", "beebox"]["reason"]


def test_a_workload_gets_what_bench_gives_it():
    (benched,) = api.bench(api.Experiment(mitigations=["lpm-fence"]), ["stack"]).to_dicts()
    rows = verify(["stack"], ["lpm-fence", "berrify"])
    same = (
        "barriers_v1",
        "barriers_v4",
        "bpf_instructions",
        "verified_instructions",
        "capabilities",
    )
    assert [rows["stack", "lpm-fence"][key] for key in same] == [benched[key] for key in same]
    # The core has SSBS, so Berrify's JIT leaves them out.
    assert rows["stack", "berrify"]["dropped_barriers_v4"] == benched["barriers_v4"] == 16
    assert rows["stack", "berrify"]["barriers_v4"] == 0


def test_qemu_agrees_and_one_program_can_be_picked(faults):
    (row,) = verify([FAULTS], ["lpm"], "types", engine="qemu").values()
    same = ("cause", "log", "verified_instructions")
    assert [row[key] for key in same] == [faults["types", "lpm"][key] for key in same]


def test_a_job_serves_many_objects_and_each_keeps_its_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(guest_verify, "PROGRAMS_PER_JOB", 3)
    text = FILTER.replace("return 1;", '{ asm volatile("%s"); return 1; }')
    objects = [compiled(tmp_path, text % ("r1 = 0;" * n), name=f"o{n}") for n in range(5)]
    rows = api.verify(api.Experiment(mitigations=["none"]), objects)
    assert rows["object"].to_list() == [path.name for path in objects]
    assert rows["bpf_instructions"].to_list() == [2, 3, 4, 5, 6]
    assert rows["run"].n_unique() == 2


def test_a_part_of_the_corpus_counts_applications_and_what_does_not_load(wrongpath, tmp_path):
    words = ["--engine", "qemu", "--mitigation", "lpm-stl", "--out", "out"]
    done = wrongpath("verify", "corpus:xdp-tools", *words)
    records = json.loads((tmp_path / "out/records.json").read_text())
    assert {(r["suite"], r["application"]) for r in records} == {("xdp-tools", True)}
    assert {r["status"] for r in records} == {"ok", "not-loaded"}
    objects = {r["object"] for r in records}
    assert "xdp-tools/xdpfilt_dny_all.o" in objects
    assert done.returncode == 0
    assert re.search(rf"applications +lpm-stl +{len(objects)} ", done.stdout)


def test_linuxs_samples_compile_for_the_corpus():
    found = {each.name: each for each in corpus.sources("samples", "arm64", None)}
    assert len(found) > 10
    assert found["samples/sockex2_kern.o"].application is False


def test_a_c_file_follows_what_it_includes(tmp_path):
    (tmp_path / "mine.c").write_text('#include "body.inc"\n')
    for name in ("first", "second"):
        (tmp_path / "body.inc").write_text(FILTER.replace("accept", name))
        built = guest_verify.find_source(tmp_path / "mine.c").build("arm64", None)
        assert list(built.sections) == [name]


def test_the_command_shows_the_rejection_and_the_report_counts_it(wrongpath, tmp_path, faults):
    done = wrongpath("verify", FAULTS, "--mitigation", "lpm", "--out", "out")
    assert done.returncode == 1
    assert f"types of faults.c, rejected under lpm:\n{faults['types', 'lpm']['log']}" in done.stdout
    records = json.loads((tmp_path / "out/records.json").read_text())
    assert len(records) == 10
    records[0]["log"] = "x" * 200_000 + "the end"
    (tmp_path / "out/records.json").write_text(json.dumps(records))

    page = api.report(tmp_path / "out", out=tmp_path / "out").read_text()
    counts = "".join(f'<td class="number">{n}</td>' for n in (10, 0, 1, 1, 1, 1, 0, 1, 1, 4, 0))
    assert f"<td>lpm</td>{counts}" in page
    with (tmp_path / "out/verify.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(r["program"], r["cause"] or None) for r in rows] == [
        (r["program"], r["cause"]) for r in records
    ]
    assert rows[0]["log"].endswith("the end")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("BPF program is too large. Processed 1000001 insn", "too-complex"),
        ("R2 variable offset stack access prohibited for !root, var_off=(0; 7)", "variable-stack"),
        ("R1 type=scalar expected=map_ptr", "types"),
        ("R0 pointer arithmetic on map_value_or_null prohibited, null-check it first", "types"),
        ("invalid access to packet, off=14 size=2, R2(id=0,off=14,r=14)", "breakout"),
        (
            "R0 tried to add from different maps, paths or scalars, "
            "pointer arithmetic with it prohibited for !root",
            "breakout",
        ),
        ("Unreleased reference id=2 alloc_insn=4", "other"),
    ],
)
def test_complaints_fall_into_classes(words, cause):
    assert classify(words) == cause


@pytest.mark.parametrize("command", [api.verify, api.bench])
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, command):
    whole = build_bpf("arm64", FEATURES).read_bytes()
    cases = [(whole[:length], "truncated") for length in (20, 64, len(whole) // 2, -1)]
    cases += [
        (b"", "it is empty"),
        (Path("/bin/true").read_bytes(), "not a BPF object: it is built for (x64|AArch64)"),
        (compiled(tmp_path, "").read_bytes(), "holds no program"),
        (compiled(tmp_path, FILTER, target="bpfeb").read_bytes(), "wrong byte order"),
    ]
    for section in ("maps", "maps/old"):
        legacy = FILTER + f'int old[3] __attribute__((section("{section}")));'
        cases.append((compiled(tmp_path, legacy).read_bytes(), "legacy"))
    types = whole.index(b"\x9f\xeb\x01\x00\x18\x00\x00\x00")
    cases += [
        (whole[: types + 31] + b"\x1e" + whole[types + 32 :], "BTF of the unknown kind 30"),
        (whole[:types] + b"\0" + whole[types + 1 :], "damaged BTF"),
        (whole.replace(b".BTF\0", b".GON\0"), "has no BTF"),
        (compiled(tmp_path, FILTER, "-g").read_bytes().replace(b".BTF\0", b".GON\0"), "CO-RE"),
    ]
    for content, cause in cases:
        (tmp_path / "wrong.o").write_bytes(content)
        with pytest.raises(api.BadInput, match=cause):
            command(api.Experiment(), [tmp_path / "wrong.o"])


@pytest.mark.parametrize(
    ("objects", "program", "cause"),
    [
        ([], None, "list of objects is empty"),
        (["bpf1"], None, "classic filter, which no verifier sees"),
        (["katran:v4-pass"], None, "pick with --program"),
        (["corpus:sample"], None, "did you mean 'samples'"),
        (["corpus"], "f", "not from the corpus"),
        (["absent.c"], None, "does not exist"),
        ([FEATURES], "caler", "did you mean 'caller'"),
        ([FEATURES, FEATURES.parent / "../bpf/features.c"], None, "two objects are named"),
    ],
)
def test_a_wrong_request_is_refused(objects, program, cause):
    with pytest.raises(api.BadInput, match=cause):
        api.verify(api.Experiment(), objects, program=program)
