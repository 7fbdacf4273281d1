"""The speculation window, as the engine saw it and as an attacker could use it."""

from typing import Any

from wrongpath.commands.window.job import WindowObservation
from wrongpath.commands.window.record import Window
from wrongpath.lab.analysis import common
from wrongpath.model.run_result import Region, RunResult


def measure(seen: WindowObservation, result: RunResult) -> Window:
    (region,) = common.regions(result, seen.window_region)
    notes = []
    if region.windows is None:
        notes.append("the engine reports no windows: only the attacker's is given")
    if not seen.calibration.usable:
        notes.append("attacker_instructions: the guest's timer cannot tell a hit from a miss")
    if seen.longest_padding == seen.max_padding:
        notes.append(
            "attacker_instructions is a lower bound: the longest padding tried still leaked"
        )
    return Window(
        trigger=seen.trigger,
        padding=seen.padding_kind,
        chain_misses=seen.chain_misses,
        attacker_instructions=seen.attacker_instructions,
        approximations=notes,
        **common.counted_fields([region]),
        **_engine_window(seen.trigger, region),
        **common.guest_fields(seen.system),
    )


def _engine_window(trigger: str, region: Region) -> dict[str, Any]:
    """The longest one: shorter ones in the region ran into cold code or a trained predictor."""
    if region.windows is None:
        return {}
    windows = [window for window in region.windows if window.trigger == trigger]
    if not windows:
        return {"window_instructions": 0, "window_uops": 0, "window_cycles": 0}
    longest = max(windows, key=lambda window: (window.instructions, window.uops))
    return {
        "window_instructions": longest.instructions,
        "window_uops": longest.uops,
        "window_cycles": longest.cycles,
        "limited_by": longest.limited_by,
    }
