"""A sandbox's cost, part by part.

On an out-of-order core the parts overlap, so none has cycles of its own. Each is given what it adds
to a run that has all the parts before it.
"""

from collections.abc import Mapping

from wrongpath.catalogue.mitigations import PARTS, Part


def split(cycles: float, before: Mapping[Part, float]) -> dict[str, float]:
    """`before` has, for each part of this sandbox, the cycles without it and all later ones."""
    parts = [part for part in PARTS if part in before]
    after = [*(before[part] for part in parts[1:]), cycles]
    added = dict.fromkeys(PARTS, 0.0)
    added |= {part: total - before[part] for part, total in zip(parts, after, strict=True)}
    added["checks"] += added["check_switches"]
    return {"program_cycles_per_run": before[parts[0]]} | {
        f"{part}_cycles_per_run": value for part, value in added.items()
    }
