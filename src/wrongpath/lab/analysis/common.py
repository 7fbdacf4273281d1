"""What the analyses share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, Protocol

from wrongpath.formats.observed.loaded import Program
from wrongpath.formats.observed.refusal import Refusal
from wrongpath.formats.observed.report import Loader, System
from wrongpath.model.run_result import Region, RunResult
from wrongpath.support.errors import RunFailed


class Loaded(Protocol):
    """What a guest that was to load a program has reported."""

    @property
    def system(self) -> System: ...

    @property
    def loader(self) -> Loader: ...

    @property
    def refusal(self) -> Refusal | None: ...

    @property
    def program(self) -> Program | None: ...


def regions(result: RunResult, region_id: int | None, count: int = 1) -> list[Region]:
    """The regions that the guest marked with this id, of which there must be `count`."""
    found = [region for region in result.regions if region.id == region_id]
    if len(found) != count:
        raise RunFailed(f"the engine saw {len(found)} regions with id {region_id}, not {count}")
    return found


def total_counters(measured: Iterable[Region]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for region in measured:
        total.update(region.counters)
    return dict(total)


def counted_fields(measured: Sequence[Region]) -> dict[str, Any]:
    """What the core counted in these regions, and where gem5's own statistics of them are."""
    blocks = [region.stats_block for region in measured if region.stats_block is not None]
    return {"counters": total_counters(measured), "stats_blocks": blocks or None}


def guest_fields(system: System) -> dict[str, Any]:
    return {"guest": asdict(system)}


def unsized_notes(maps: str) -> list[str]:
    return [f"sizes: the file gives none for {maps}, so the loader chose them"] if maps else []


def loader_fields(system: System, loader: Loader) -> dict[str, Any]:
    return guest_fields(system) | {"capabilities": list(loader.capabilities)}


def program_fields(seen: Loaded) -> dict[str, Any]:
    """What became of the BPF program when it was loaded."""
    fields = loader_fields(seen.system, seen.loader)
    if seen.refusal is not None and seen.refusal.stage != "loader":
        return fields | {"status": "rejected", "reason": seen.refusal.words}
    if seen.refusal is not None:
        return fields | {"status": "not-loaded", "error": seen.refusal.words}
    if seen.program is None:
        raise RunFailed("the guest reported neither a program nor a refusal")
    return fields | loaded_fields(seen.program)


def loaded_fields(program: Program) -> dict[str, Any]:
    if program.unloaded:
        at = program.unloaded_at
        where = "" if at is None else f" at instruction {at}"
        raise RunFailed(f"{program.sandbox} unloaded the program{where}: {program.unloaded}")
    return {
        "bpf_instructions": program.bpf_instructions,
        "barriers_v1": program.barriers_v1,
        "barriers_v4": program.barriers_v4,
        "masks": program.pointer_masks + program.index_masks,
        "alias_barriers": program.alias_barriers or None,
        "sandbox": None if program.sandbox == "off" else program.sandbox,
        "confined_accesses": program.confined_accesses,
        "hardened_calls": program.hardened_calls,
    }
