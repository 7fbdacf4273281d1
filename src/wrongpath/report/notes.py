"""Which of a record's approximations bear on a table. A note's topic is what precedes its colon."""

from collections.abc import Sequence

from wrongpath.model.isa import ISAS
from wrongpath.model.machine import machine_keys
from wrongpath.report.points import Record

# How an engine works in general, and what no table shows.
_BACKGROUND = {"micro-ops", "warmth", "timers", "dependencies", "instructions", "log"}
_DEFENDING = {f"features.{name}" for isa in ISAS.values() for name in isa.FEATURES}
_UNTIMED_ENGINE = "QEMU models no timing"


def bears_on(note: str, record: Record, rests_on: Sequence[str]) -> bool:
    """A note of an unknown topic does: one too many is better than one too few."""
    topic = note.partition(":")[0]
    chosen = [*record["settings"], *record["mitigation_settings"]]

    def covers(keys: Sequence[str]) -> bool:
        return any(f"{key}.".startswith(f"{topic}.") for key in keys)

    # Such a feature, if the engine lacks it, changes which defences the kernel turns on.
    if topic in _DEFENDING or covers([*rests_on, *chosen]):
        return True
    if topic in (record["command"], _UNTIMED_ENGINE):
        return bool(chosen)  # It says that settings have no effect.
    return topic not in _BACKGROUND and not covers(list(machine_keys()))
