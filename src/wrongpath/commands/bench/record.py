"""The record of `bench`."""

from typing import Literal

from wrongpath.model.capture import Capture
from wrongpath.model.record import Cause, Fields, ProgramMeasurement


class Site(Fields):
    """One barrier in a program. The figures are for one run."""

    bpf_index: int
    """the loaded instruction that a v1 barrier precedes or a v4 barrier follows"""
    kind: Literal["v1", "v4"]
    """what it defends against"""
    instruction: str
    """`sb`, `ssbb`, `dsb-isb` or `lfence`"""
    executions: float
    """how often it ran"""
    drain_cycles: float
    """waiting for older work"""
    latency_cycles: float
    """its fixed cost"""
    refill_cycles: float
    """until younger work starts to execute"""


class MapDigest(Fields):
    """One map after a benchmark's last run."""

    map: str
    """its name"""
    digest: str | None
    """of its keys and values, without the workload's `time_fields`; null if it cannot be read"""


class Barriers(Fields):
    """The barriers in what was measured."""

    barriers_per_run: float | None = None
    """barriers executed; DSB with ISB is one"""
    barrier_density: float | None = None
    """barriers in the code for each BPF instruction"""
    barrier_cycles_per_run: float | None = None
    """the sum of the next three"""
    barrier_drain_cycles_per_run: float | None = None
    """over all sites"""
    barrier_latency_cycles_per_run: float | None = None
    """over all sites"""
    barrier_refill_cycles_per_run: float | None = None
    """over all sites"""
    barrier_sites: list[Site] | None = None
    """each barrier that ran"""


class Overhead(Fields):
    """The cost beside that of the baseline."""

    baseline_cycles_per_run: float | None = None
    """the cycles without the mitigation and any patch, with the same settings, seed and layouts"""
    baseline_reason: str | None = None
    """the verifier's words, if `none` rejects the program; it then has no baseline or overhead"""
    overhead: float | None = None
    """beside that baseline; 0.2 is 20%"""
    overhead_margin: float | None = None
    """[how far](method.md#layouts-and-the-margin) layout and any sampling may have moved that"""
    overhead_swamped: bool | None = None
    """whether that is as large as `overhead` itself"""
    layout_overheads: list[float] | None = None
    """the overhead in each layout; `run` and `counters` are those of the first"""
    alternative: str | None = None
    """the assumption behind the mitigation's second figure, if it has one"""
    alternative_cycles_per_run: float | None = None
    """the cycles under that assumption"""
    alternative_overhead: float | None = None
    """the overhead under it"""


class SandboxParts(Fields):
    """A sandbox's cost, part by part."""

    program_cycles_per_run: float | None = None
    """SafeBPF: those without its sandbox; with the next four they add up to `cycles_per_run`"""
    management_cycles_per_run: float | None = None
    """added by taking and zeroing a sandbox, and by moving the stack there"""
    context_cycles_per_run: float | None = None
    """added by copying the context in and out, and by swapping it for helpers"""
    tagging_cycles_per_run: float | None = None
    """added by tagging and untagging the context where it lies, and by the same swap"""
    checks_cycles_per_run: float | None = None
    """added by the masks, tag checks or stand-ins"""
    check_switches_cycles_per_run: float | None = None
    """the part of that which tags pointers, and turns tag checks on and off"""


class Run(ProgramMeasurement):
    """What ran, and how long it took."""

    workload: str
    """the workload's name, or its file's"""
    case: str | None = None
    """which of its cases; null if it has only one"""
    origin: str
    """where the program comes from"""
    mode: str
    """`warm`, `cold`, `syscall`, or `server`"""
    runs: int
    """measured runs; for a server, a run is one request or one message of a stream"""
    layouts: int = 1
    """the layouts of memory that were measured; each figure for one run is their mean"""
    inputs: str | None = None
    """the files of `--packets` and `--maps`, each with a hash"""
    cause: Cause | None = None
    """of a rejection, as in `verify`"""
    log: str | None = None
    """the kernel's whole log of a rejection, or libbpf's if that gave up first"""
    checked_against: Literal["reference", "none"] | None = None
    """`reference`, the workload's own; or `none`, the undefended run, for a bare object"""
    verified_instructions: int | None = None
    """those that the verifier went through, on all paths; null for classic and seccomp filters"""
    probes: int | None = None
    """HIVE: accesses to a kernel object that were patched at their first use, warm-up included"""
    cycles_per_run: float | None = None
    """from the hook's entry to its return; in `syscall` mode, the whole call"""
    instructions_per_run: float | None = None
    """native instructions over the same span"""


class Cost(Barriers, Overhead, Run):
    """What programs and servers share."""


class ProgramCost(SandboxParts, Cost):
    """Of a BPF program by itself."""

    capture: Capture | None = None
    """what became of the frames of `--packets`"""
    batch_runs: int | None = None
    """the runs after which [the buffers were drained](method.md#buffers); null if they held all"""
    retval: int | None = None
    """the program's result"""
    path_digest: str | None = None
    """of the basic blocks that the measured runs went through, in order"""
    instructions_run: int | None = None
    """those of `bpf_instructions` that at least one measured run executed"""
    share_run: float | None = None
    """that, of `bpf_instructions`; the figures say nothing of the rest of the program"""
    frames_digest: str | None = None
    """of the frames that the measured runs left; null except for XDP and TC"""
    map_digests: list[MapDigest] | None = None
    """`map` and `digest` for each map after the last run, without the fields that hold a time"""
    memory_at_rest_bytes: int | None = None
    """the guest's RAM in use before any BPF program or map exists"""
    memory_loaded_bytes: int | None = None
    """the same with the workload loaded and its maps filled, the layout's fillers included"""
    baseline_memory_at_rest_bytes: int | None = None
    """under `none`"""
    baseline_memory_loaded_bytes: int | None = None
    """under `none`"""
    marker_cycles_per_run: float | None = None
    """the cost of marking the span, already taken off; `counters` still includes the markers"""


class ServerCost(Cost):
    """Of a server's requests."""

    attachment: str | None = None
    """as `--attach` names it"""
    size_bytes: int | None = None
    """of the page, the values or the messages"""
    connections: int | None = None
    """each has one request in flight"""
    server_cycles_per_run: float | None = None
    """the part of `cycles_per_run` in the server's processes, with the kernel's work in them"""
    client_cycles_per_run: float | None = None
    """the same for the client; the rest is that of kernel threads, or idle"""
    bpf_cycles_per_run: float | None = None
    """in the programs, their helpers and their sandbox; it lies within those two"""
    bpf_share: float | None = None
    """that, of `cycles_per_run`"""
    bpf_runs_per_run: float | None = None
    """runs of the attached programs for each request"""
    switches_per_run: float | None = None
    """from one thread to another"""
    server_overhead: float | None = None
    """of the server's cycles alone, beside `none`"""
    server_overhead_margin: float | None = None
    """its margin over the layouts"""
    bpf_overhead: float | None = None
    """of BPF's cycles alone"""
    bpf_overhead_margin: float | None = None
    """its margin over the layouts"""
    unattached_cycles_per_run: float | None = None
    """under `none`, with nothing attached"""


class Bench(ServerCost, ProgramCost):
    """As it is stored: a record has the fields of both, and those of the other kind are null."""

    COMMAND = "bench"
    NAMED = ("workload", "case", "attachment")
    ASKED = ("mode", "runs", "inputs", "size_bytes", "connections")
    EXTRAS = (
        *SandboxParts.model_fields,
        *("alternative", "alternative_cycles_per_run", "alternative_overhead"),
    )
