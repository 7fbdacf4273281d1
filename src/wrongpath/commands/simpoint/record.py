"""The record of `simpoint`."""

from typing import Literal

from wrongpath.commands.execute.record import ProgramFields
from wrongpath.lab.sampling.sample import Sample
from wrongpath.model.record import ProgramMeasurement


class Simpoint(ProgramFields, ProgramMeasurement):
    COMMAND = "simpoint"
    NAMED = ("workload", "case")
    ASKED = ("mode", "runs", "arguments", "full", "env", "added_boot_args")

    workload: str
    """the BPF workload's name, or the program's"""
    case: str | None = None
    """which of a workload's cases"""
    mode: str | None = None
    """a workload's: `warm` or `syscall`"""
    runs: int | None = None
    """a workload's measured runs"""
    arguments: list[str] | None = None
    """a program's; null for a workload"""
    full: bool
    """whether it also ran whole: the next five, `counters` and `run` are then of that run"""
    cpi: float | None = None
    """cycles for each instruction"""
    total_instructions: int | None = None
    """in the measured region, the kernel's included"""
    cycles: int | None = None
    """the product of those two"""
    cycles_per_run: float | None = None
    """a workload's, as `bench` gives them"""
    overhead: float | None = None
    """in cycles for the whole job, beside `none`; 0.2 is 20%"""
    exit_status: int | None = None
    """a program's"""
    intervals: int | None = None
    """in the profile"""
    chosen_by: Literal["wrongpath", "program", "files"] | None = None
    """`wrongpath`, the `program` of `--simpoint-program`, or the `files` of `--simpoints`"""
    points: list[Sample] | None = None
    """the chosen intervals, whose weights sum to 1"""
    checks: list[Sample] | None = None
    """the random intervals behind the margins"""
    sampled_instructions: int | None = None
    """all that the points and checks ran on the out-of-order core, warm-up included"""
    sampled_cpi: float | None = None
    """the weighted mean over the points; without `--full` it is `cpi`"""
    cpi_margin: float | None = None
    """how far sampling may have moved that and `cycles`, either way; 0.02 is 2%"""
    cpi_error: float | None = None
    """with `--full`, how far it is from `cpi`; 0.02 is 2% too high"""
    sampled_overhead: float | None = None
    """from the samples; without `--full` it is `overhead`"""
    overhead_margin: float | None = None
    """how far sampling may have moved that, either way"""
    overhead_swamped: bool | None = None
    """whether the margin is as large as `sampled_overhead` itself"""
    files: str | None = None
    """the path in `--out` of the `.bb`, `.simpoints` and `.weights` files, without a suffix"""
