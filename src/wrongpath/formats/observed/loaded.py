"""A loaded program, as the lab driver describes it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from wrongpath.formats.observed.report import read_report


@dataclass(frozen=True)
class Instruction:
    """One BPF instruction after the verifier's rewriting, and its native code."""

    source_index: int
    opcode: int
    kind: Literal["other", "barrier-v1", "barrier-v4"]
    native_address: int
    native_bytes: int


@dataclass(frozen=True)
class Function:
    """The native code of a program's main function, or of a subprogram."""

    address: int
    code: str
    """In hex."""

    @property
    def addresses(self) -> range:
        return range(self.address, self.address + len(self.code) // 2)


@dataclass(frozen=True)
class Program:
    """A loaded program. The barrier counts are static: sites in the native code."""

    bpf_instructions: int
    """As loaded, before the verifier's rewriting."""
    barriers_v1: int
    barriers_v4: int
    pointer_masks: int
    index_masks: int
    store_bypass_disabled: bool
    native_address: int
    native_bytes: int
    instructions: tuple[Instruction, ...]
    sandbox: str = "off"
    """The variant that this program got."""
    confined_accesses: int = 0
    hardened_calls: int = 0
    functions: tuple[Function, ...] = ()
    probes: int = 0
    """Accesses that the sandbox has patched at their first use."""
    alias_barriers: int = 0
    """Added because the engine would miss that two addresses are of one memory."""
    unloaded: str = ""
    """Why the sandbox runs the program no more, if that is so."""
    unloaded_at: int | None = None


def with_others(program: Program, folder: Path, name: str) -> Program:
    others = read_report(_Accompanied, folder, name).others
    return joined([program, *(each["program"] for each in others)])


@dataclass(frozen=True)
class _Accompanied:
    others: tuple[dict[str, Program], ...] = ()
    """Those that tail calls reach, and a return probe that was measured with its entry probe."""


_NOT_ADDED = ("native_address", "native_bytes", "unloaded_at")


def joined(programs: Sequence[Program]) -> Program:
    """Programs as one, in which each one's instructions are numbered on from the one before."""
    return functools.reduce(_joined, programs)


def _joined(first: Program, second: Program) -> Program:
    later = tuple(
        replace(each, source_index=each.source_index + first.bpf_instructions)
        for each in second.instructions
    )
    second = replace(second, instructions=later)
    added = {
        name: value + getattr(second, name)
        for name, value in vars(first).items()
        if type(value) in (int, tuple) and name not in _NOT_ADDED
    }
    if second.unloaded and not first.unloaded:
        at = None if second.unloaded_at is None else second.unloaded_at + first.bpf_instructions
        first = replace(first, unloaded=second.unloaded, unloaded_at=at)
    return replace(first, **added)
