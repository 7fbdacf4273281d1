"""Picking one wrong path or one barrier from a pipeline, and telling what happened in it."""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from wrongpath.commands.trace import konata
from wrongpath.commands.trace.record import Event, EventKind, PipelineRow
from wrongpath.formats.code.listing import Listing
from wrongpath.formats.pipeline import Pipeline, Squash
from wrongpath.support.grouping import group

_BEFORE, _AFTER, _AROUND = 8, 4, 3
"""Rows shown before the episode, after it, and round each of its events."""
_WHOLE_UP_TO = 48
_MAX_FILLS = 3
_BARRIER_NEIGHBOURS = 14


@dataclass(frozen=True)
class _Happening:
    uop: int
    cycle: int
    kind: EventKind
    text: str


def wrong_path(pipeline: Pipeline, listing: Listing, trigger: str) -> dict[str, Any] | None:
    """The first that reads the secret. Failing that, the longest of the program's own."""
    uops = pipeline.uops
    paths = {squash: pipeline.wrong_path(squash) for squash in pipeline.squashes}
    secrets = [n for n, uop in enumerate(uops) if uop.secret and uop.issue is not None]
    # A load lies on the wrong path of each squash round it, and the oldest is its cause.
    causes = [
        min(holding, key=lambda squash: squash.by)
        for number in secrets
        if (holding := [squash for squash, path in paths.items() if number in path])
    ]
    own = [
        squash
        for squash in paths
        if squash.trigger == trigger and uops[squash.by].pc in listing.natives
    ]
    if causes:
        squash = max(causes, key=lambda each: bool(_fills(pipeline, paths[each])))
    elif own:
        squash = max(own, key=lambda each: each.cycle - (uops[each.by].dispatch or each.cycle))
    else:
        return None
    path = paths[squash]
    happenings = _on_wrong_path(pipeline, listing, squash, path)
    near = (range(each.uop - _AROUND, each.uop + _AROUND + 1) for each in happenings)
    rows = [
        range(squash.by - _BEFORE, squash.by + 1),
        path[: _WHOLE_UP_TO if len(path) <= _WHOLE_UP_TO else _WHOLE_UP_TO // 3],
        range(path.stop - _AROUND, path.stop + _AFTER),
    ]
    fields = _fields(pipeline, listing, squash.by, happenings, itertools.chain(*rows, *near))
    return fields | {"episode": "leak" if causes else "wrong-path"}


def _fills(pipeline: Pipeline, path: range) -> list[int]:
    """The loads that missed, once the secret had arrived if it was read."""
    uops = pipeline.uops
    secret = next((n for n in path if uops[n].secret and uops[n].issue is not None), None)
    if secret is None:
        return [n for n in path if uops[n].missed][:_MAX_FILLS]
    if (arrival := uops[secret].done) is None:
        return []
    later = range(secret + 1, path.stop)
    return [n for n in later if uops[n].missed and (uops[n].issue or 0) >= arrival - 1][:_MAX_FILLS]


def _on_wrong_path(
    pipeline: Pipeline, listing: Listing, squash: Squash, path: range
) -> list[_Happening]:
    uops, first = pipeline.uops, pipeline.uops[squash.by]
    if squash.trigger == "pht":
        found = [_Happening(squash.by, first.fetch, "misprediction", "the branch is mispredicted")]
    else:
        when = first.issue or first.fetch
        found = [_Happening(squash.by, when, "bypass", "the load passes an older store")]
        late = (
            _Happening(n, uop.issue, "store", "the store learns its address")
            for n in range(squash.by - 1, max(squash.by - 4096, -1), -1)
            if (uop := uops[n]).address and uop.address == first.address and uop.issue
            if uop.issue >= when
        )
        found += itertools.islice(late, 1)
    kind = "physical address" if pipeline.is_physical else "address"
    for number in path:
        uop, instruction = uops[number], listing.instruction(uops[number].pc)
        if uop.secret and uop.issue is not None:
            text = f"a transient load reads the secret, at {kind} {uop.address:#x}"
            found.append(_Happening(number, uop.issue, "secret", text))
        waits = instruction and instruction.kind != "other" and uop.issue is None
        if waits and uop.dispatch and all(each.kind != "barrier" for each in found):
            found.append(_Happening(number, uop.dispatch, "barrier", "a barrier waits"))
    for number in _fills(pipeline, path):
        uop = uops[number]
        text = f"a transient load misses the L1D, at {kind} {uop.address:#x}"
        found.append(_Happening(number, uop.issue or uop.fetch, "miss", text))
        if uop.done is not None:
            found.append(_Happening(number, uop.done, "fill", "its line arrives, and stays"))
    stages = Counter(
        "executed" if uops[n].issue else "dispatched" if uops[n].dispatch else "fetched"
        for n in path
    )
    text = (
        f"{len(path)} micro-ops are squashed: {len(path) - stages['fetched']} were dispatched, "
        f"and {stages['executed']} had issued"
    )
    return [*found, _Happening(squash.by, squash.cycle, "squash", text)]


def barriers(pipeline: Pipeline, listing: Listing) -> dict[int, list[range]]:
    """The micro-ops of each barrier's committed executions, by the index that it stems from."""

    def site(number: int) -> tuple[int, int] | None:
        uop = pipeline.uops[number]
        found = listing.instruction(uop.pc) if uop.commit is not None else None
        return (
            (found.source_index, found.native_address) if found and found.kind != "other" else None
        )

    runs = [(key, list(same)) for key, same in itertools.groupby(range(len(pipeline.uops)), site)]
    found = group(((key[0], same) for key, same in runs if key), lambda each: each[0])
    return {i: [range(same[0], same[-1] + 1) for _, same in each] for i, each in found.items()}


def barrier(pipeline: Pipeline, listing: Listing, executions: Iterable[range]) -> dict[str, Any]:
    """Of these, the one that stays longest in the ROB."""
    uops = pipeline.uops
    own = max(
        executions, key=lambda each: (uops[each[-1]].commit or 0) - (uops[each.start].dispatch or 0)
    )
    first, last = uops[own.start], uops[own[-1]]
    drained = next(filter(None, (uops[n].commit for n in reversed(range(own.start)))), first.fetch)
    happenings = [
        _Happening(
            own.start, first.dispatch or first.fetch, "barrier", "the barrier is dispatched"
        ),
    ]
    if first.issue is not None and last.done is not None and first.issue <= drained:
        happenings += [
            _Happening(own.start, first.issue, "drained", "it starts, while older work goes on"),
            _Happening(own[-1], last.done, "barrier", "the barrier is done"),
        ]
    else:
        happenings += [
            _Happening(max(own.start - 1, 0), drained, "drained", "older work has committed"),
            _Happening(own[-1], last.commit or 0, "barrier", "the barrier commits"),
        ]
    younger = range(own.stop, min(own.stop + _BARRIER_NEIGHBOURS, len(uops)))
    if started := [(cycle, n) for n in younger if (cycle := uops[n].issue)]:
        cycle, number = min(started)
        happenings.append(_Happening(number, cycle, "resumed", "the first younger micro-op issues"))
    shown = [
        *range(own.start - _BARRIER_NEIGHBOURS, own.start),
        *own[:_WHOLE_UP_TO],
        own[-1],
        *younger,
    ]
    return _fields(pipeline, listing, own.start, happenings, shown) | {"episode": "barrier"}


def _fields(
    pipeline: Pipeline,
    listing: Listing,
    start: int,
    happenings: list[_Happening],
    shown: Iterable[int],
) -> dict[str, Any]:
    """Cycles count from the fetch of the micro-op `start`, and numbers from that micro-op."""
    uops, ends, zero = pipeline.uops, pipeline.ends(), pipeline.uops[start].fetch

    def since(cycle: int | None) -> int | None:
        return None if cycle is None else cycle - zero

    events = [
        Event(
            cycle=each.cycle - zero,
            kind=each.kind,
            text=each.text,
            uop=each.uop - start,
            place=listing.place(uops[each.uop].pc),
        )
        for each in sorted(happenings, key=lambda each: each.cycle)
    ]
    rows = [
        PipelineRow(
            uop=number - start,
            place=listing.place(uops[number].pc),
            fetch=uops[number].fetch - zero,
            dispatch=since(uops[number].dispatch),
            issue=since(uops[number].issue),
            done=since(uops[number].done),
            end=ends[number] - zero,
            squashed=uops[number].commit is None,
        )
        for number in sorted({n for n in shown if 0 <= n < len(uops)})
    ]
    in_konata = {"konata_uop": start, "konata_cycle": konata.cycle_shown(pipeline, zero)}
    return {"events": events, "pipeline": rows} | in_konata
