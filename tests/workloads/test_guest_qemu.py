"""The agent, the workloads and the loading of the PoCs, in a guest on QEMU."""

import random
import signal

import pytest

from wrongpath.catalogue import pocs
from wrongpath.catalogue.machines import load_machine
from wrongpath.catalogue.mitigations import load_mitigation
from wrongpath.catalogue.workloads import Workload, list_workloads, load_workload
from wrongpath.commands.bench.programs.job import BENCH_MODES, bench_job, read_bench
from wrongpath.commands.execute.job import MAX_OUTPUT_BYTES, exec_job, read_exec
from wrongpath.commands.leak.job import leak_job, read_leak
from wrongpath.commands.window.job import MAX_WINDOW_PADDING, read_window, window_job
from wrongpath.engines.base import Guest, Limits
from wrongpath.engines.qemu import QemuEngine
from wrongpath.formats.observed.report import Loader
from wrongpath.jobs.cases import workload_case
from wrongpath.kernel.build import build_kernel
from wrongpath.kernel.command_line import boot_args
from wrongpath.model.run_result import read_result
from wrongpath.toolchain import build
from wrongpath.toolchain.build import debian_file

pytestmark = pytest.mark.guest

BASELINE_FEATURE = {"arm64": "asimd", "x86_64": "sse2"}
MICROBENCHMARKS = [each for each in list_workloads() if "section 7.2.1" in each.origin]


@pytest.fixture
def run(tmp_path, machine, isa):
    def run_job(job, mitigation="none", stop="exit"):
        kernel = build_kernel(isa)
        arguments = boot_args(load_mitigation(mitigation), isa)
        target = Guest(load_machine(machine), kernel.image, kernel.vmlinux, arguments)
        out = tmp_path / f"run{len(list(tmp_path.iterdir()))}"
        out.mkdir()
        (out / "job").write_bytes(job)
        QemuEngine(isa).run(target, None, out / "job", out, Limits(300), fast=True)
        result = read_result(out)
        assert result.stop == stop, result.console
        return out

    return run_job


@pytest.fixture
def shell(run, isa):
    def run_script(script, files=()):
        busybox = debian_file(isa, "busybox-static", "bin/busybox")
        return read_exec(run(exec_job(isa, busybox, ["sh", "-c", script], files)))

    return run_script


@pytest.fixture
def bench_object(run, tmp_path, isa):
    def compile_and_run(text, mitigation="none"):
        (tmp_path / "user.bpf.c").write_text(f'#include "workload.h"\n{text}')
        workload = load_workload(build.build_bpf(isa, tmp_path / "user.bpf.c"))
        return read_bench(run(bench_job(isa, workload, 1), mitigation))

    return compile_and_run


def test_exec_passes_files_and_returns_binary_output(shell, tmp_path, isa):
    content = random.Random(1).randbytes(100_000) + b"\n@wrongpath end fail\n"
    (tmp_path / "data").write_bytes(content)
    seen = shell("cat 'in put/é'; id -u >&2; exit 3", {"in put/é": tmp_path / "data"})
    assert (seen.stdout, seen.stderr, seen.exit_status, seen.signal) == (content, b"0\n", 3, None)
    assert seen.system.policy.mitigation == "none"
    assert BASELINE_FEATURE[isa] in seen.system.cpu_features
    assert "spectre_v1" in seen.system.vulnerabilities


def test_exec_reports_a_signal_and_leaves_no_child_to_wait_for(shell):
    seen = shell("yes >&2 & kill -SEGV $$")
    assert (seen.exit_status, seen.signal) == (None, signal.SIGSEGV)


def test_exec_counts_the_output_that_it_does_not_keep(shell):
    seen = shell(f"head -c {MAX_OUTPUT_BYTES + 5} /dev/zero")
    assert seen.stdout == bytes(MAX_OUTPUT_BYTES)
    assert seen.stdout_bytes == MAX_OUTPUT_BYTES + 5


@pytest.mark.parametrize("mitigation", ["none", "fenced", "berrify"])
@pytest.mark.parametrize("workload", MICROBENCHMARKS, ids=lambda workload: workload.name)
def test_workloads_return_what_the_host_expects(run, workload, mitigation, isa, fenced):
    mitigation = fenced if mitigation == "fenced" else mitigation
    seed = len(mitigation)
    seen = read_bench(run(bench_job(isa, workload, seed), mitigation))
    expected = workload_case(workload, seed).retval
    assert seen.refusal is None
    assert seen.returned(expected)
    assert not seen.returned(expected + 1)
    assert seen.loader == Loader(1000, workload.capabilities)


@pytest.mark.parametrize("mode", BENCH_MODES)
def test_every_mode_counts_the_barriers_of_its_measured_runs(run, mode, isa, fenced):
    stack = load_workload("stack")
    seen = read_bench(run(bench_job(isa, stack, 1, 5, mode), fenced))
    assert seen.returned(workload_case(stack, 1).retval)
    assert (seen.program.barriers_v4, seen.executed_v4, seen.executed_v1) == (16, 5 * 16, 0)
    barriers = [i for i in seen.program.instructions if i.kind == "barrier-v4"]
    assert len(barriers) == 16
    for barrier in barriers:
        assert 0 < barrier.native_address - seen.program.native_address < seen.program.native_bytes


@pytest.mark.parametrize("name", ["context", "packet"])
def test_a_system_call_shows_the_program_the_same_packet(run, name, isa):
    workload = load_workload(name)
    seen = read_bench(run(bench_job(isa, workload, 1, mode="syscall")))
    assert seen.returned(workload_case(workload, 1).retval)


def test_a_bare_object_gets_only_the_capabilities_that_it_needs(bench_object):
    program = """MAP(m, %s, 8);
        SEC("socket") int f(void *c) { __u32 k = 0; return bpf_map_lookup_elem(&m, &k) ? 5 : 6; }"""
    plain = bench_object(program % "BPF_MAP_TYPE_ARRAY")
    assert (plain.retval, plain.loader.capabilities) == (5, ())
    lru = bench_object(program % "BPF_MAP_TYPE_LRU_HASH")
    assert (lru.retval, lru.loader.capabilities) == (6, ("CAP_BPF",))


def test_a_refused_object_comes_with_its_cause(bench_object):
    unsafe = bench_object(
        'SEC("socket") int f(struct __sk_buff *s) { return *(int *)(long)s->len; }'
    )
    assert unsafe.refusal.stage == "verifier"
    assert "invalid mem access 'scalar'" in unsafe.refusal.words
    empty = bench_object(
        """MAP(m, BPF_MAP_TYPE_QUEUE, 1);
        SEC("socket") int f(void *c) { __u64 v; return bpf_map_pop_elem(&m, &v); }"""
    )
    assert empty.refusal.stage == "loader"
    assert "does not create map m (Invalid argument)" in empty.refusal.words


def test_a_reference_that_does_not_fit_its_program_fails_the_run(run, tmp_path, isa):
    tiny, hashed = load_workload("tiny"), load_workload("hash")
    mixed = Workload("mixed", "", "", tiny.source, hashed.reference, ())
    out = run(bench_job(isa, mixed, 1), stop="fail")
    assert "map table, which the program does not have" in (out / "console.log").read_text()


def load_poc(run, isa, name, mitigation):
    seen = read_leak(run(leak_job(isa, pocs.load_poc(name), 1, bytes(16)), mitigation))
    assert seen.loader == Loader(1000, ())
    return seen


@pytest.mark.parametrize("name", ["pht", "pht-type", "stl"])
def test_without_caches_there_is_no_channel_and_no_guess(run, name, isa):
    seen = load_poc(run, isa, name, "none")
    assert (seen.program.pointer_masks, seen.program.barriers_v4) == (0, 0)
    assert not seen.calibration.usable
    assert not seen.control_passed
    assert seen.guesses == (None,) * 16


def test_linux_masks_pht_fences_stl_and_rejects_pht_type(run, isa, fenced):
    assert load_poc(run, isa, "pht", fenced).program.pointer_masks > 0
    assert load_poc(run, isa, "stl", fenced).program.barriers_v4 == 1 + 64
    assert "invalid mem access 'scalar'" in load_poc(run, isa, "pht-type", fenced).refusal.words


def test_berrify_fences_pht_type(run, isa):
    assert load_poc(run, isa, "pht-type", "berrify").program.barriers_v1 > 0


@pytest.mark.parametrize(("trigger", "padding"), [("pht", "store"), ("stl", "dependent")])
def test_the_window_probe_runs_its_code_and_finds_no_window(run, trigger, padding, isa):
    job = window_job(isa, trigger, 1, MAX_WINDOW_PADDING, padding)
    seen = read_window(run(job))
    assert (seen.trigger, seen.padding_kind, seen.attacker_instructions) == (trigger, padding, None)
    assert len(set(seen.trigger_pcs)) == 3
