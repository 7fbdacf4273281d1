"""A benchmark's job, and what it saw."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from wrongpath.catalogue.workloads import Workload
from wrongpath.formats.observed.loaded import Program, with_others
from wrongpath.formats.observed.refusal import Refusal
from wrongpath.formats.observed.report import Loader, System, read_report
from wrongpath.guest import packets
from wrongpath.guest.case import Case
from wrongpath.jobs import packing
from wrongpath.jobs.cases import final_maps, workload_case
from wrongpath.jobs.programs import Built, build_workload
from wrongpath.jobs.workload import capability_sets, on_packet_socket, workload_members
from wrongpath.support.errors import BadInput, check_range, unknown
from wrongpath.support.tape import taped
from wrongpath.toolchain.build import with_libbpf

DEFAULT_RUNS = {"warm": 128, "cold": 2, "syscall": 32}
"""Few, for gem5's sake. Each cold run reads through the eviction buffer twice."""
BENCH_MODES = tuple(DEFAULT_RUNS)
_WARMUP_RUNS = {"warm": 32, "cold": 32, "syscall": 16}

MAX_RUNS = 1_000_000
MAX_EVICT_BYTES = 64 << 20
_PROBED_BY_CALLS = ("ip_rcv", "vfs_read")
"""The kernel functions that the guest can reach exactly once with a call."""


@dataclass(frozen=True)
class Hook:
    """The measured calls at a program's real hook, which shows no return value."""

    passed: int | None
    """The datagrams or calls that the timed copy let through. None for a probe."""
    path: int
    """The counting copy's."""
    runs_per_call: int = 1
    """Two for an entry and a return probe, and for a filter that sees a datagram both ways."""
    sends: bool = False
    """Whether each call sends a datagram."""


@dataclass(frozen=True)
class Wrapped:
    """A buffer that has gone round. Its later records may show the bytes of older ones."""

    records: int
    compared: int
    """The first so many, which are all that its digest covers."""


@dataclass(frozen=True)
class BenchObservation:
    """A benchmark. After a refusal, the fields that follow it are empty."""

    system: System
    loader: Loader
    mode: Literal["warm", "cold", "syscall"]
    runs: int
    """As asked for."""
    warmup_runs: int = 0
    refusal: Refusal | None = None
    program: Program | None = None
    region: int | None = None
    regions: int = 1
    """How many have that id: one for each cold run, one for each 32 frames or probes, or one.
    None lasts longer than a batch."""
    empty_region: int | None = None
    """The markers alone: one follows each measured region, and the others warm them."""
    batch_runs: int | None = None
    """The runs between two drains of the buffers, unless those hold the records of all."""
    runs_counted: int = 0
    """By the kernel's hook; for a socket filter's system calls, those that returned its result."""
    retval: int | None = None
    """Of the last run."""
    retval_sum: int = 0
    executed_v1: int = 0
    """Barriers executed over all the runs, counted in an untimed second copy."""
    executed_v4: int = 0
    path: int | None = None
    """A hash of the basic blocks that the counting copy went through."""
    instructions_run: int | None = None
    """Those of `program`, as loaded, that the counting copy's measured runs executed."""
    frames: int | None = None
    """A digest of the frames that an XDP or TC program left."""
    maps: dict[str, int | None] = field(default_factory=dict)
    """A digest of each map or buffer after the last run; None for one that holds no plain values.
    A histogram's is its total."""
    wrapped: dict[str, Wrapped] = field(default_factory=dict)
    hook: Hook | None = None
    """In `syscall` mode, unless the call is BPF_PROG_TEST_RUN. The results and `path` are then
    those of as many untimed runs in the lab driver."""
    verified_instructions: int | None = None
    memory_at_rest_bytes: int | None = None
    memory_loaded_bytes: int | None = None
    unsized_maps: str = ""
    """Those that the loader had to give a size."""

    def returned(self, expected: int) -> bool:
        """Whether all the runs happened, and their results add up to those of `expected`."""
        return (
            self.runs_counted == self.runs
            and self.retval == expected
            and self.retval_sum == expected * self.runs
        )


def check_mode(mode: str) -> None:
    if mode not in BENCH_MODES:
        raise unknown("mode", mode, BENCH_MODES)


def check_bench(
    workload: Workload,
    seed: int,
    mode: str,
    runs: int = 1,
    kernel_source: str | Path | None = None,
) -> Case:
    """The case, unless the reference is broken, or mode or runs do not suit.

    This builds nothing for the guest.
    """
    check_mode(mode)
    check_range("the number of runs", runs, 1, MAX_RUNS)
    if fault := workload.lacks(mode):
        raise BadInput(fault)
    case = workload_case(workload, seed, kernel_source)
    final_maps(case, 1)
    if case.max_runs is not None and runs > (most := case.max_runs - _WARMUP_RUNS[mode]):
        raise BadInput(
            f"the reference of {workload.label} allows {max(most, 0):,} runs after the warm-up, "
            f"by its max_runs, and not {runs:,}"
        )
    if mode == "syscall" and on_packet_socket(workload):
        _check_datagram(workload, case)
    return case


def _check_datagram(workload: Workload, case: Case) -> None:
    if not packets.is_loopback_datagram(case.packets[0]):
        raise BadInput(
            f"{workload.label} has no --mode syscall: its packet is not a UDP datagram between "
            "two ports from 1024 up on 127.0.0.1, as wrongpath.guest.packets builds one"
        )


def _check_probes(workload: Workload, case: Case, built: Built, mode: str) -> None:
    if built.partner and (case.program is None) != (mode == "syscall"):
        raise BadInput(
            f"{workload.label} has an entry and a return probe: --mode syscall measures both, "
            "so its case names no program, and the other modes measure the one that it names"
        )
    if mode != "syscall":
        return
    if built.probed not in _PROBED_BY_CALLS:
        raise BadInput(
            f"{workload.label} has no --mode syscall: the guest has calls only for probes on "
            + " and ".join(_PROBED_BY_CALLS)
        )
    if built.probed == "ip_rcv":
        _check_datagram(workload, case)


@taped
def bench_job(
    isa: str,
    workload: Workload,
    seed: int,
    runs: int | None = None,
    mode: str = "warm",
    padding_cycles: int = 0,
    *,
    evict_bytes: int = 2 << 20,
    layout: int = 0,
    kernel_source: str | Path | None = None,
    first_omitted_part: int = 0,
    back_to_back: bool = False,
) -> bytes:
    """`seed` picks the inputs and the layout. Each cold run follows a read of `evict_bytes`.

    `first_omitted_part` is the lab driver's: the sandbox does only the work before that part.

    Each run pays for entering and leaving its sandbox. With `back_to_back` the runs are those of
    one stay in the kernel, and a sandbox that leaves lazily stays entered between them.
    """
    check_mode(mode)
    if back_to_back and mode == "syscall":
        raise BadInput("runs cannot be back to back in --mode syscall: each returns to user space")
    runs = DEFAULT_RUNS[mode] if runs is None else runs
    case = check_bench(workload, seed, mode, runs, kernel_source)
    evict_bytes = evict_bytes if mode == "cold" else 0
    check_range("the size of the eviction buffer", evict_bytes, 0, MAX_EVICT_BYTES)
    built = build_workload(isa, workload, case, kernel_source)
    if workload.kind == "kprobe":
        _check_probes(workload, case, built, mode)
    members = workload_members(isa, workload, case, built)
    loaded = dict.fromkeys(filter(None, (built.function, built.partner, *built.callees)))
    attachment = [built.partner, workload.packet_socket or "", ",".join(loaded)]
    sizes = [runs, _WARMUP_RUNS[mode], evict_bytes, len(case.packets)]
    subject = [workload.kind, built.function, mode]
    return packing.experiment_job(
        isa,
        build_bench(isa),
        [*subject, *sizes, packing.layout_seed(seed, layout), *attachment, int(back_to_back)],
        members,
        padding_cycles,
        capability_sets(workload, built, mode),
        first_omitted_part,
    )


def read_bench(folder: Path) -> BenchObservation:
    seen = read_report(BenchObservation, folder, "guest-bench.json")
    if seen.program is None:
        return seen
    return replace(seen, program=with_others(seen.program, folder, "guest-bench.json"))


def build_bench(isa: str) -> Path:
    """The benchmark's loader."""
    return with_libbpf(isa, "bench")
