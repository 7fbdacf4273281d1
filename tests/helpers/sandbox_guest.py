"""Runs kernels/selftest/sandbox for the tests of the sandboxes."""

import functools
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest

from wrongpath.catalogue.machines import load_machine
from wrongpath.catalogue.mitigations import load_mitigation
from wrongpath.commands import registry
from wrongpath.commands.execute.job import exec_job, read_exec
from wrongpath.engines.base import Guest, Limits
from wrongpath.engines.qemu import QemuEngine
from wrongpath.kernel.build import build_kernel
from wrongpath.kernel.command_line import boot_args
from wrongpath.model.experiment import Experiment
from wrongpath.model.isa import ISAS
from wrongpath.model.run_result import read_result
from wrongpath.support import cache, tools
from wrongpath.support.paths import data_dir

MACHINES = {"arm64": "armv85", "x86_64": "skylake"}
VARIANTS = ("beebox-basic", "beebox-rc", "beebox-cp", "beebox-rb", "beebox")
# One boot serves most tests of a mitigation.
USUAL = "code users instructions maps map_rules filters xdp classic refusals"
# What BeeBox takes beyond its paper.
BEYOND_BEEBOX = "code tc tail_calls inner_maps tries buffers redirects helpers printing"
BLINDED = "code harden instructions map_rules filters xdp classic"
ATOMICS_AND_BARRIERS = "code instructions classic"
OLD_CORE = tuple((f"features.{name}", False) for name in ("sb", "ssbs", "mte", "pac", "e0pd"))
both_isas = pytest.mark.parametrize("isa", ISAS)

_COMPLAINTS = ("WARNING", "BUG", "Oops", "Call trace", "Call Trace", "INFO:", "stall")


class Case(defaultdict):
    """What a case reported: the values under each key, in order."""

    def __init__(self):
        super().__init__(list)

    def one(self, key):
        [value] = self[key]
        return value


def compile_program(isa, folder="selftest/sandbox"):
    kernels = data_dir("kernels")
    headers = kernels / "common/include/uapi"
    sources = sorted((kernels / folder).glob("*.[ch]"))
    command = [f"{ISAS[isa].CROSS_COMPILE}gcc", "-O1", "-Wall", "-Werror", "-static", "-s"]

    def build(out):
        c_files = [path for path in sources if path.suffix == ".c"]
        tools.run([*command, f"-I{headers}", *c_files, "-o", out / "selftest"])

    key = cache.digest(*command, *sources, headers / "linux/wrongpath.h")
    return cache.cached("guest", key, build) / "selftest"


def _cases(result):
    assert result.stop == "exit", f"{result.detail}\n{result.console[-6000:]}"
    assert not [word for word in _COMPLAINTS if word in result.console], result.console[:6000]
    observed = read_exec(result.folder)
    assert (observed.exit_status, observed.stderr) == (0, b""), observed.stderr
    cases = defaultdict(Case)
    for name, key, value in map(json.loads, observed.stdout.splitlines()):
        assert key != "crash", name
        cases[name][key].append(value)
    return dict(cases)


@functools.cache
def run(isa, mitigation, words, settings=(), engine="qemu", **options):
    """The cases by name, from the `exec` command."""
    with tempfile.TemporaryDirectory() as out:
        experiment = Experiment(
            engine=engine,
            machine=MACHINES[isa],
            mitigations=[mitigation],
            set=dict(settings),
            out=Path(out),
            **options,
        )
        [record] = registry.run("exec", experiment, compile_program(isa), words.split(), fast=True)
        assert record["status"] == "ok", record["error"]
        return _cases(read_result(Path(out) / "runs" / record["run"]))


def check_nesting(cases):
    case = cases["nesting"]
    assert case.one("nested") > 0
    assert (case["damage"], case["lost"]) == ([0], [0])


def check_parallel_work(cases, kinds=("hash", "lazy_hash", "lru_hash", "split_lru_hash")):
    for kind in kinds:
        case = cases[f"parallel/{kind}"]
        assert case.one("overlaps") > 0
        assert case["wrong"] == [0]
        assert case.one("left") <= case.one("size") == case.one("refilled")
    case = cases["parallel/percpu_data"]
    assert case.one("overlaps") > 0
    assert case["counts"] == case["runs"]
    assert (case["total"], case["damage"]) == ([sum(case.one("runs"))], [0])
    assert (cases["parallel/first_use"]["total"], cases["parallel/first_use"]["wrong"]) == (
        [100],
        [0],
    )
    assert (cases["parallel/loading"]["total"], cases["parallel/loading"]["wrong"]) == ([100], [0])


def run_variant(isa, mitigation):
    """The variants differ only in how a program gets its context, so three get fewer cases."""
    whole = mitigation in ("beebox-basic", "beebox")
    return run(isa, mitigation, USUAL if whole else "code map_rules filters xdp classic refusals")


def run_beyond_beebox(isa, mitigation):
    """Likewise. Cases of tracing programs, which it refuses, are left out."""
    words = BEYOND_BEEBOX if mitigation == "beebox" else "code tc tail_calls buffers helpers"
    tracing = {"kprobe", "tracepoint", "raw_tracepoint"}
    cases = run(isa, mitigation, words)
    return {name: case for name, case in cases.items() if tracing.isdisjoint(name.split("/"))}


def boot(isa, mitigation, job, out, *, cpus=1, variant="lab", knock_out=False, more_args=""):
    kernel = build_kernel(isa, variant=variant)
    arguments = f"{boot_args(load_mitigation(mitigation), isa, knock_out=knock_out)} {more_args}"
    system = Guest(load_machine(MACHINES[isa]), kernel.image, kernel.vmlinux, arguments)
    (out / "job").write_bytes(job)
    QemuEngine(isa, cpus).run(system, None, out / "job", out, Limits(1800), fast=True)
    return read_result(out)


@functools.cache
def run_on_two_cpus(isa, mitigation, words, variant="lab"):
    """A busy host may run the CPUs in turns. Only the cases that never overlapped are retaken."""

    def attempt(words):
        job = exec_job(isa, compile_program(isa), words.split())
        with tempfile.TemporaryDirectory() as out:
            return _cases(boot(isa, mitigation, job, Path(out), cpus=2, variant=variant))

    cases = attempt(words)
    counting = [name for name in cases if name.endswith(("hash", "percpu_data"))]
    for _ in range(5):
        if not (serial := [name for name in counting if cases[name].get("overlaps") == [0]]):
            break
        again = attempt("parallel")
        cases |= {name: again[name] for name in serial}
    return cases
