"""A PoC's job, and what its attacker saw."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wrongpath.catalogue.pocs import Poc
from wrongpath.formats.cpio import Member
from wrongpath.formats.observed.loaded import Program
from wrongpath.formats.observed.refusal import Refusal
from wrongpath.formats.observed.report import Calibration, Loader, System, read_report
from wrongpath.jobs import packing
from wrongpath.support.errors import check_range
from wrongpath.support.paths import data_dir
from wrongpath.toolchain.build import hosted

SECRET_BYTES = 16


@dataclass(frozen=True)
class LeakObservation:
    """An attack. After a refusal, the fields that follow it are empty."""

    system: System
    loader: Loader
    refusal: Refusal | None = None
    program: Program | None = None
    secret_address: int | None = None
    values_address: int | None = None
    """Of the array, or the packet, from which the gadget's index counts."""
    reach: int | None = None
    """The largest index that the gadget can take."""
    calibration: Calibration | None = None
    control_sent: tuple[int, ...] = ()
    """In-bounds bytes, sent through the same gadget and channel."""
    control_received: tuple[int | None, ...] = ()
    guesses: tuple[int | None, ...] = ()
    """One for each byte of the secret; None where the attacker never grew confident."""
    attempts: int = 0
    """0 if the channel is not usable: there is no attack, and no control, without one."""
    attack_histogram: dict[int, int] = field(default_factory=dict)
    """Ticks of every reload of the attack."""
    attack_region: int | None = None

    @property
    def control_passed(self) -> bool:
        return bool(self.control_sent) and self.control_received == self.control_sent

    @property
    def out_of_reach(self) -> bool:
        """Whether no index leads the gadget to the secret."""
        if self.secret_address is None or self.values_address is None or self.reach is None:
            return False
        # A pointer's top byte may be a tag, and is no part of the distance.
        return (self.secret_address - self.values_address) % 2**56 > self.reach

    def reload_histogram(self) -> dict[str, Any] | None:
        """The histograms in nanoseconds, in the form that leak records hold."""
        calibration = self.calibration
        if calibration is None:
            return None

        def convert(histogram: dict[int, int]) -> dict[str, int]:
            return {f"{calibration.nanoseconds(t):.10g}": n for t, n in sorted(histogram.items())}

        return {
            "unit": "ns",
            "threshold": calibration.nanoseconds(calibration.threshold_ticks),
            "hit": convert(calibration.hit),
            "miss": convert(calibration.miss),
            "attack": convert(self.attack_histogram),
        }


def leak_job(
    isa: str, poc: Poc, seed: int, secret: bytes, padding_cycles: int = 0, *, by_file: bool = False
) -> bytes:
    """Only the agent can read the secret; `seed` drives the attacker's own choices."""
    check_range("the secret's length", len(secret), 1, SECRET_BYTES)
    members = {"job/secret": Member(secret, 0o600)}
    program = build_poc(isa, poc.source, by_file=by_file)
    return packing.experiment_job(isa, program, [packing.guest_seed(seed)], members, padding_cycles)


def read_leak(folder: Path) -> LeakObservation:
    return read_report(LeakObservation, folder, "guest-leak.json")


def build_poc(isa: str, gadget: Path, *, by_file: bool = False) -> Path:
    """The attacker: the kit around one gadget. `by_file` has it name the secret in a file."""
    pocs = data_dir("pocs")
    folders = [pocs / "channel", pocs / "kit", pocs / "attacker"]
    return hosted(isa, "attacker", folders, gadget, more_flags=["-DWATCH_BY_FILE"] * by_file)
