"""The window probe's job, and what it saw."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wrongpath.formats.observed.report import Calibration, System, read_report
from wrongpath.jobs import packing
from wrongpath.support.errors import check_range, unknown
from wrongpath.support.paths import data_dir
from wrongpath.toolchain.build import hosted

TRIGGERS = ("pht", "stl")
PADDINGS = ("nop", "alu", "dependent", "load", "store")
"""What the window probe can pad with. The first is the default."""
MAX_WINDOW_PADDING = 8192


@dataclass(frozen=True)
class Probe:
    """One step of the search for the longest padding."""

    padding: int
    attempts: int
    leaked: bool


@dataclass(frozen=True)
class WindowObservation:
    """The attacker's window, and the region in which the engine can see its own."""

    system: System
    trigger: Literal["pht", "stl"]
    padding_kind: str
    calibration: Calibration
    max_padding: int
    longest_padding: int | None
    """None if nothing leaked even without padding. At `max_padding` it is only a lower bound."""
    gadget_instructions: int
    """Counted beside the padding: 3 after the branch, or 4 from the bypassing load on."""
    chain_misses: int
    """The cache misses that the trigger waits for, one after the other."""
    probes: tuple[Probe, ...]
    window_region: int
    """Holds a few attempts at `max_padding`. The engine's window is the longest one in it."""
    trigger_pcs: tuple[int, ...]

    @property
    def attacker_instructions(self) -> int | None:
        if self.longest_padding is None:
            return None
        return self.longest_padding + self.gadget_instructions


def window_job(
    isa: str, trigger: str, seed: int, max_padding: int, padding: str = PADDINGS[0]
) -> bytes:
    """`max_padding` bounds the search, and should lie well beyond the ROB: twice it, say."""
    if trigger not in TRIGGERS:
        raise unknown("trigger", trigger, TRIGGERS)
    if padding not in PADDINGS:
        raise unknown("padding", padding, PADDINGS)
    check_range("the window's padding", max_padding, 1, MAX_WINDOW_PADDING)
    arguments: list[str | int] = [trigger, padding, packing.guest_seed(seed), max_padding]
    return packing.experiment_job(isa, build_window_probe(isa), arguments, {})


def read_window(folder: Path) -> WindowObservation:
    return read_report(WindowObservation, folder, "guest-window.json")


def build_window_probe(isa: str) -> Path:
    pocs = data_dir("pocs")
    return hosted(isa, "window-probe", [pocs / "channel", pocs / "window"])
