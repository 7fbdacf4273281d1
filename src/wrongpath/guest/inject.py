"""A campaign of fault injection: its job, and the guest's tallies."""

from dataclasses import dataclass
from pathlib import Path

from wrongpath.guest import build, jobs, observations
from wrongpath.guest.observations import System
from wrongpath.guest.refusal import Refusal
from wrongpath.records import Aim, MemoryRegion

TARGETS: tuple[tuple[MemoryRegion, Aim], ...] = (
    ("slab", "offset"),
    ("slab", "forged"),
    ("slab", "edge"),
    ("vmalloc", "offset"),
    ("vmalloc", "forged"),
    ("stack", "offset"),
    ("stack", "forged"),
    ("data", "offset"),
    ("data", "forged"),
)


@dataclass(frozen=True)
class Tally:
    """Each injection escaped, faulted or was redirected."""

    injected: int
    escaped: int
    escaped_with_tag: int
    """The escapes that started from a pointer with a tag."""
    faulted: int
    redirected: int


@dataclass(frozen=True)
class Target:
    region: MemoryRegion
    aim: Aim
    tagged_memory: bool
    loads: Tally
    stores: Tally

    @property
    def injected(self) -> int:
        return self.loads.injected + self.stores.injected

    @property
    def escaped(self) -> int:
        return self.loads.escaped + self.stores.escaped


@dataclass(frozen=True)
class Campaign:
    """It has either a refusal or its targets."""

    system: System
    refusal: Refusal | None = None
    targets: tuple[Target, ...] = ()


def inject_job(isa: str, count: int, seed: int) -> bytes:
    return jobs.experiment_job(isa, build.build_injector(isa), [count, seed], {})


def read_campaign(folder: Path) -> Campaign:
    return observations.read_report(Campaign, folder, "guest-inject.json")
