"""A record's lists, from the tallies with a mitigation and without it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, TypeVar

from wrongpath.commands.profile import record
from wrongpath.commands.profile.tally import Stack, Tally

Key = TypeVar("Key")

CATEGORIES = ("retiring", "bad_speculation", "front_end", "memory", "core", "serialising")
_MOST = 1000
_DIGITS = 4
_CUT = "stacks: calls more than 64 deep, or past a million call sites, count for an outer caller"


def fields(ours: Tally, baseline: Tally | None) -> dict[str, Any]:
    theirs = baseline or Tally()

    def shares(now: Mapping[Key, float], before: Mapping[Key, float]) -> dict[Key, dict[str, Any]]:
        return {
            key: {
                "cycles_per_run": round(now.get(key, 0.0), _DIGITS),
                "baseline_cycles_per_run": baseline and round(before.get(key, 0.0), _DIGITS),
            }
            for key in _by_cost(now, before)
        }

    places = theirs.places | ours.places
    sources = {place.line: place.source for place in places.values()}
    categories = shares(dict.fromkeys(CATEGORIES, 0.0) | ours.categories, theirs.categories)
    kept = set(_by_cost(ours.stacks, theirs.stacks)[:_MOST])
    stacks = shares(_merged(ours.stacks, kept), _merged(theirs.stacks, kept))
    return {
        "functions": [
            record.FunctionShare(
                name=name, instructions_per_run=round(ours.executions[name], _DIGITS), **share
            )
            for name, share in shares(ours.functions, theirs.functions).items()
        ],
        "instructions": [
            record.InstructionShare(place=places[index], **share)
            for index, share in sorted(shares(ours.instructions, theirs.instructions).items())
        ],
        "lines": [
            record.LineShare(line=line, source=sources.get(line), **share)
            for line, share in list(shares(ours.lines, theirs.lines).items())[:_MOST]
        ],
        "top_down": [record.CategoryShare(name=name, **categories[name]) for name in CATEGORIES],
        "stacks": [record.StackShare(frames=list(each), **stacks[each]) for each in sorted(stacks)],
        "approximations": [_CUT] * (ours.is_cut or theirs.is_cut),
    }


def _by_cost(now: Mapping[Key, float], before: Mapping[Key, float]) -> list[Key]:
    keys = dict.fromkeys([*now, *before])
    return sorted(keys, key=lambda key: -max(now.get(key, 0.0), before.get(key, 0.0)))


def _merged(stacks: Mapping[Stack, float], kept: set[Stack]) -> dict[Stack, float]:
    starts = {stack[:length] for stack in kept for length in range(1, len(stack) + 1)}
    found: dict[Stack, float] = defaultdict(float)
    for stack, cycles in stacks.items():
        prefixes = (stack[:length] for length in range(len(stack), 0, -1))
        found[next((each for each in prefixes if each in starts), ("[other]",))] += cycles
    return found
