"""Where an engine runs a mitigation otherwise than the point's machine would.

A verdict or a cost that turns on such a difference is not that machine's, and is not given.
"""

from wrongpath.engines.base import Engine
from wrongpath.lab.plan import Point
from wrongpath.model.isa import ISAS

# These turn store bypass off with the feature. Without it they boot, and do something else.
_OPTIONAL_BYPASS_CONTROL = {"arm64": ("stock", "ssbs-or-barrier")}


def lost_bypass_control(point: Point, engine: Engine) -> str | None:
    """In words, if the mitigation would turn store bypass off, and the engine has no way to."""
    isa, mitigation = point.machine.isa, point.mitigation
    feature = ISAS[isa].SSBD_FEATURE
    is_used = mitigation.v4 in _OPTIONAL_BYPASS_CONTROL.get(isa, ()) and not point.knock_out
    if is_used and feature in engine.missing_features and getattr(point.machine.features, feature):
        return (
            f"on {point.machine.name}, {mitigation.name} turns store bypass off with "
            f"{feature.upper()}, which {engine.name} lacks; use --engine builtin, or "
            f"--set features.{feature}=false for a core without it"
        )
    return None


def added_barriers(sandbox: str | None, count: int | None) -> str | None:
    """In words, if the program has barriers that only this engine needs."""
    if not count:
        return None
    return (
        f"this engine matches loads with stores by virtual address, so {sandbox} has put in "
        f"{count} memory barrier{'s' * (count > 1)} that no core needs; use --engine builtin"
    )


def no_cost(point: Point, engine: Engine, sandbox: str | None, barriers: int | None) -> str | None:
    """In words, if the cycles that the engine counts for a program are not the mitigation's."""
    why = added_barriers(sandbox, barriers) or lost_bypass_control(point, engine)
    return f"no cost is given: {why}" if why and engine.timed else None
