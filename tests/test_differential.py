"""The built-in engine's two cores against QEMU, and so against each other, through `exec`.

WRONGPATH_TEST_SEED gives the random instructions another seed.
"""

import os
import random
import re
import struct
from pathlib import Path

import pytest

from wrongpath import guest, tools
from wrongpath.experiment import Experiment
from wrongpath.kernel import build_kernel
from wrongpath.measure import execute

pytestmark = pytest.mark.guest

PROGRAMS = Path(__file__).parent / "programs"
SEED = int(os.environ.get("WRONGPATH_TEST_SEED", "1"))

# Every queue and register file is as small as it may be, or nearly, so every stall happens.
CRAMPED = {
    "core.width": 2,
    "core.rob_entries": 16,
    "core.iq_entries": 8,
    "core.lq_entries": 4,
    "core.sq_entries": 4,
    "core.int_registers": 56,
    "core.vector_registers": 48,
    "core.flag_registers": 8,
}
CORES = {
    "qemu": (Experiment(engine="qemu"), True),
    "functional": (Experiment(), True),
    "out-of-order": (Experiment(), False),
    "cramped": (Experiment(set=CRAMPED), False),
}
BOTH_CORES = ["functional", "out-of-order"]
GROUPS = {
    "integer": 4000,
    "control": 500,
    "memory": 3000,
    "atomic": 1500,
    "structure": 3000,
    "scalar_float": 4000,
    "simd_float": 6000,
    "simd_integer": 24000,
    "simd_move": 3000,
}


def run(core, program, *arguments, files=()):
    experiment, fast = CORES[core]
    (record,) = execute.prepare(experiment, program, list(map(str, arguments)), files, fast).run()
    assert record["status"] != "error", record["error"]
    assert record["exit_status"] == 0, f"{core}: {record['stdout'][-500:]}{record['stderr']}"
    assert record["stdout_bytes"] <= guest.MAX_OUTPUT_BYTES
    assert (record["cycles"] is None) == fast
    return record


def lines(core, program, *arguments, files=()):
    return run(core, program, *arguments, files=files)["stdout"].splitlines()


def compile_program(program, *words):
    compiler = tools.require("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu")
    tools.run([compiler, "-static", "-s", "-Wall", "-Werror", "-o", program, *words])
    return program


def disassemble(words, folder):
    code = folder / "code.bin"
    code.write_bytes(b"".join(struct.pack("<I", int(word, 16)) for word in words))
    objdump = tools.require("aarch64-linux-gnu-objdump", "binutils-aarch64-linux-gnu")
    return tools.run([objdump, "-D", "-b", "binary", "-m", "aarch64", code]).partition(">:\n")[2]


@pytest.fixture(scope="module")
def random_code(tmp_path_factory):
    sources = sorted((PROGRAMS / "arm64/random").glob("*.[cS]"))
    return compile_program(tmp_path_factory.mktemp("random") / "random", "-O2", *sources)


@pytest.fixture
def compare_random(random_code, tmp_path):
    """Runs a group's cases on QEMU and on a core, and fails with the first step that differs."""

    def explain(core, arguments, case):
        expected, found = (
            lines(on, random_code, *arguments, "explain", case) for on in ("qemu", core)
        )
        for number, (right, wrong) in enumerate(zip(expected, found, strict=True)):
            if right != wrong:
                start = max(n for n in range(number + 1) if expected[n].startswith("start"))
                code = disassemble(re.findall(r"\b\w{8}\b", right.partition(":")[0]), tmp_path)
                return "\n".join(
                    [*expected[start:number], code, f"qemu: {right}", f"{core}: {wrong}"]
                )
        return "It agrees when run alone, so the fault depends on timing or on earlier cases."

    def compare(core, group, trials, cases):
        arguments = (group, SEED, trials)
        expected = lines("qemu", random_code, *arguments, "digest", cases)
        record = run(core, random_code, *arguments, "digest", cases)
        assert len({line.split()[2] for line in expected}) > 0.99 * cases
        found = record["stdout"].splitlines()
        differing = [
            right.split() for right, wrong in zip(expected, found, strict=True) if right != wrong
        ]
        if differing:
            endings = disassemble([word for _, word, _ in differing[:20]], tmp_path)
            first = differing[0][0]
            pytest.fail(
                f"{len(differing)} of {cases} cases differ. They end in:\n{endings}\n"
                f"Case {first}:\n{explain(core, arguments, first)}",
                pytrace=False,
            )
        return record

    return compare


@pytest.mark.parametrize("group", GROUPS)
def test_single_instructions_on_the_functional_core(compare_random, group):
    compare_random("functional", group, trials=16, cases=GROUPS[group])


def test_sequences_on_the_functional_core(compare_random):
    compare_random("functional", "sequence", trials=4, cases=1000)


@pytest.mark.parametrize("core", ["out-of-order", "cramped"])
def test_sequences_on_the_out_of_order_core(compare_random, core):
    counters = compare_random(core, "sequence", trials=4, cases=1000)["counters"]
    for stress in ("branch_mispredictions", "memory_order_violations", "forwarded_loads"):
        assert counters[stress] > 10, stress


@pytest.mark.parametrize("core", BOTH_CORES)
@pytest.mark.parametrize(("name", "checks"), [("numeric", 104), ("loops", 26)])
def test_compiled_c(core, name, checks, tmp_path):
    flags = [
        "-O3",
        "-fno-math-errno",
        "-frounding-math" if name == "numeric" else "-fno-trapping-math",
    ]
    program = compile_program(tmp_path / name, *flags, PROGRAMS / f"{name}.c", "-lm")
    expected = lines("qemu", program)
    assert len(expected) == checks
    assert lines(core, program) == expected


@pytest.fixture(scope="module")
def busybox():
    return guest.debian_arm64_file("busybox-static", "bin/busybox")


APPLETS = [
    "md5sum table",
    "sha256sum table",
    "sha512sum table",
    "sha3sum table",
    "sort -k2,2g -k1 table | md5sum",
    "gzip -9 <table | tee table.gz | md5sum",
    "gunzip <table.gz | cmp - table && echo same",
    "bzip2 <table | bunzip2 | wc",
    "sed -E 's/([a-f]+)([0-9])/\\2\\1/g' table | base64 | md5sum",
    "grep -cE '^[a-h].*[05]$' table",
    "awk '{ s += $2 * $2 / (NR + 0.1) } END { printf \"%.17g\\n\", s }' table",
    "echo '2 200 ^ 7 / p' | dc",
    "factor 600851475143",
]


@pytest.mark.parametrize("core", BOTH_CORES)
def test_busybox(core, busybox, tmp_path):
    rng = random.Random(1)
    rows = (f"{rng.getrandbits(48):x} {rng.uniform(-1e3, 1e3):.6f}\n" for _ in range(400))
    (tmp_path / "table").write_text("".join(rows))
    arguments = ("sh", "-e", "-o", "pipefail", "-c", "\n".join(APPLETS))
    expected = lines("qemu", busybox, *arguments, files=[tmp_path / "table"])
    assert len(expected) == len(APPLETS)
    assert lines(core, busybox, *arguments, files=[tmp_path / "table"]) == expected


def test_linuxs_test_bpf_passes(busybox):
    module = build_kernel("arm64").modules["test_bpf"]
    script = "insmod test_bpf.ko && dmesg | grep Summary"
    summaries = lines("functional", busybox, "sh", "-c", script, files=[module])
    counts = [re.search(r"(\d+) PASSED, (\d+) FAILED", line).groups() for line in summaries]
    assert int(counts[0][0]) > 1000
    assert [failed for _, failed in counts] == ["0", "0", "0"]
