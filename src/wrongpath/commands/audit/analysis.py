"""An engine's findings and coverage, in the program's own terms."""

import itertools
from collections.abc import Iterable
from typing import Any

from wrongpath.commands.audit.record import Coverage, Finding
from wrongpath.formats.code.bpf import MAX_TAIL_CALLS
from wrongpath.formats.code.listing import Listing
from wrongpath.jobs.inspection import Runs
from wrongpath.model.run_result import AuditCoverage, AuditResult, Route
from wrongpath.support.errors import RunFailed
from wrongpath.support.grouping import group

_REACHES = ("chosen", "stale", "fixed")
_MAX_RANGES = 40


def fields(result: AuditResult | None, runs: Runs | None, listing: Listing) -> dict[str, Any]:
    if result is None or runs is None:
        raise RunFailed("the run holds no audit")
    asked = runs.given + runs.generated + runs.aimed
    # A sandbox may return from the caller and then enter the callee, which looks like another run.
    most = asked * (1 + MAX_TAIL_CALLS * listing.makes_tail_calls)
    if not asked <= result.coverage.runs <= most:
        raise RunFailed(f"the engine saw {result.coverage.runs} runs of the program, not {asked}")
    routes = group(
        result.findings, lambda r: (r.start.trigger, r.reach, r.channel, r.access, r.transmit)
    )
    findings = [_finding(same, listing) for same in routes.values()]
    findings.sort(key=lambda each: (_REACHES.index(each.reach), each.channel, each.trigger))
    return {"findings": findings, "coverage": _coverage(result.coverage, runs, listing)}


def _finding(routes: list[Route], listing: Listing) -> Finding:
    """Of the starts that lead to one pair of instructions, the nearest."""
    route = min(routes, key=lambda each: each.uops)
    start, store = route.start.place, route.start.store
    return Finding(
        trigger=route.start.trigger,
        reach=route.reach,
        channel=route.channel,
        start=listing.place(start.pc, start.site),
        store=listing.place(store.pc, store.site) if store else None,
        access=listing.place(route.access.pc, route.access.site),
        transmit=listing.place(route.transmit.pc, route.transmit.site),
        uops=route.uops,
        other_starts=len({each.start.place for each in routes}) - 1,
        runs_before=min(each.run for each in routes),
    )


def _coverage(covered: AuditCoverage, runs: Runs, listing: Listing) -> Coverage:
    def instructions(addresses: Iterable[int]) -> set[int]:
        # A classic filter has only the instructions that Linux has translated it into.
        found = filter(None, map(listing.instruction, addresses))
        return {listing.index(each.native_address) or -each.native_address for each in found}

    emitted, ran = instructions(listing.natives), instructions(covered.executed)
    return Coverage(
        inputs={"given": runs.given, "generated": runs.generated, "aimed": runs.aimed},
        instructions=len(emitted),
        instructions_run=len(ran),
        unreached=_ranges(sorted(index for index in emitted if index > 0), ran, listing),
        branches=len(covered.branches),
        mispredictions=covered.mispredictions,
        loads=len(covered.loads),
        bypasses=covered.bypasses,
        ends=covered.ends,
        not_followed={
            "bypass_disabled": covered.bypass_disabled,
            "stack_pointer_stores": covered.stack_pointer_stores,
            "repeats": covered.repeats_left_out,
            "zeros": covered.zero_reads,
            "findings": covered.findings_left_out,
        },
        fixed_maps=list(runs.fixed_maps),
    )


def _ranges(emitted: list[int], ran: set[int], listing: Listing) -> str:
    places = ((index in ran, listing.bpf_place(index)) for index in emitted)
    ranges = []
    for (has_run, program), same in itertools.groupby(places, lambda p: (p[0], p[1].program)):
        if not has_run:
            first, *rest = (place.bpf_index for _, place in same)
            ranges.append(f"{program}:{first}" + (f"-{rest[-1]}" if rest else ""))
    return ", ".join(ranges[:_MAX_RANGES] + ["..."] * (len(ranges) > _MAX_RANGES))
