"""The record of `profile`."""

from wrongpath.commands.execute.record import ProgramFields
from wrongpath.model.place import Place
from wrongpath.model.record import Cause, Fields, ProgramMeasurement


class Share(Fields):
    cycles_per_run: float
    """its part of the record's `cycles_per_run`"""
    baseline_cycles_per_run: float | None
    """its part of the baseline's; null if there is no baseline"""


class FunctionShare(Share):
    """The cycles of a function's own instructions."""

    name: str
    """a symbol; `bpf:` and a program; or a file and an offset, for a function without a symbol"""
    instructions_per_run: float
    """native instructions that committed in it"""


class InstructionShare(Share):
    """The cycles of a BPF instruction's native code, and of the helper that it calls."""

    place: Place
    """the instruction"""


class LineShare(Share):
    """The same for a line of source. A Linux program has them if it was compiled with `-g`."""

    line: str
    """as `file.c:12`"""
    source: str | None
    """that line's text, for BPF"""


class CategoryShare(Share):
    """Dispatch's slots, over `core.width`."""

    name: str
    """`retiring`, `bad_speculation`, `front_end`, `memory`, `core` or `serialising`"""


class StackShare(Share):
    frames: list[str]
    """functions, from the outermost caller on"""


class Profile(ProgramFields, ProgramMeasurement):
    COMMAND = "profile"
    NAMED = ("workload", "case", "attachment")
    ASKED = (
        *("mode", "runs", "inputs", "size_bytes", "connections"),
        *("arguments", "env", "added_boot_args"),
    )

    workload: str
    """the name of the workload, the server or the program"""
    case: str | None = None
    """as in `bench`"""
    attachment: str | None = None
    """as in `bench`"""
    mode: str | None = None
    """as in `bench`; null for a program"""
    runs: int = 1
    """as in `bench`; a program is one run"""
    layouts: int = 1
    """as in `bench`; every figure for one run is their mean"""
    inputs: str | None = None
    """as in `bench`"""
    size_bytes: int | None = None
    """as in `bench`"""
    connections: int | None = None
    """as in `bench`"""
    cause: Cause | None = None
    """of a rejection, as in `verify`"""
    arguments: list[str] | None = None
    """a program's, as in `exec`"""
    exit_status: int | None = None
    """a program's, as in `exec`"""
    cycles_per_run: float | None = None
    """the figure of `bench`, or the `cycles` of `exec`"""
    baseline_cycles_per_run: float | None = None
    """the same without the mitigation"""
    overhead: float | None = None
    """beside that baseline; 0.2 is 20%"""
    overhead_margin: float | None = None
    """as in `bench`"""
    functions: list[FunctionShare] | None = None
    """the costliest first; they add up to `cycles_per_run`"""
    instructions: list[InstructionShare] | None = None
    """of a BPF workload, in the program's order"""
    lines: list[LineShare] | None = None
    """the 1,000 costliest"""
    top_down: list[CategoryShare] | None = None
    """they add up to `cycles_per_run`, less any time in which the core slept"""
    stacks: list[StackShare] | None = None
    """the 1,000 costliest; each of the rest is counted for the longest of them that it extends"""
