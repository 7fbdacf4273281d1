"""What the lab asks of an engine, and what a run gives back.

A back end only runs a simulator in the folder that it is given. Caching, parallel runs and the
judgement of how a run ended belong to its caller.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from wrongpath.model.machine import Machine
from wrongpath.support.errors import RunFailed

STAGE_FILE = "stage.json"
VECTORS_FILE = "profile.bb"


@dataclass(frozen=True)
class Guest:
    """A kernel, and the machine and command line that it boots with."""

    machine: Machine
    image: Path
    vmlinux: Path
    boot_args: str
    """Without `wrongpath.host=` and whatever else the engine needs: the back end appends those."""
    gem5_params: tuple[str, ...] = ()
    """In order: the experiment's, the point's, and the mitigation's."""


@dataclass(frozen=True)
class Limits:
    """When to give up on a run. None is no limit."""

    timeout_seconds: float | None = None
    max_instructions: int | None = None


@dataclass(frozen=True)
class OwnBarrier:
    """The cycles of each of many in a row."""

    alone_cycles: int
    with_store_cycles: int
    """Of a store and a barrier, which waits for that store."""


class Engine(ABC):
    """A simulator. Its constructor raises BadInput if it cannot be found.

    Each has `run`. It refuses a boot, or another kind of run, unless it overrides that too.
    """

    name: str
    timed: bool
    """Whether it counts cycles and speculates."""
    checkpoints: bool
    """Whether `boot` works. If not, each `run` boots by itself."""
    own_barrier: OwnBarrier | None = None
    """If it has no fence latency. The guest then pads each barrier with what that lacks."""
    watches_by_file = False
    """Whether the guest must name its secret in a file, since the kernel has no way to say."""
    serialises_register_reads = False
    """Whether the reads of Linux's per-CPU and task pointers empty the pipeline, on any machine."""
    forks: bool
    """Whether one run can take several samples, each in a copy of itself."""
    missing_features: frozenset[str]
    """Keys of the machine's [features] that its guests never see."""

    @abstractmethod
    def version(self) -> str:
        """The simulator's version, for the records."""

    @abstractmethod
    def digest(self) -> str:
        """A hash of all that decides a run's result besides its arguments: binary, scripts."""

    @abstractmethod
    def check(self, machine: Machine, gem5_params: tuple[str, ...] = ()) -> list[str]:
        """What it approximates, each as `key: how`; or BadInput. Builds nothing.

        Only gem5 is ever given `gem5_params`: the plan refuses them for any other engine.
        """

    def checkpoint_key(self, machine: Machine, gem5_params: tuple[str, ...] = ()) -> str:
        """The parts of these that a checkpoint depends on, as text."""
        return ""

    def boot(self, guest: Guest, out: Path, limits: Limits) -> None:
        """Boot, and leave `checkpoint`, the console and the result in `out`, which then moves."""
        raise RunFailed(f"{self.name} takes no checkpoints: each run boots by itself")

    @abstractmethod
    def run(
        self,
        guest: Guest,
        checkpoint: Path | None,
        job: Path,
        out: Path,
        limits: Limits,
        *,
        fast: bool,
    ) -> None:
        """Run a job, and leave the console, the result and the guest's files in `out`."""

    def run_stage(
        self, guest: Guest, checkpoint: Path | None, job: Path, out: Path, limits: Limits
    ) -> None:
        """The same for the stage of a sampled simulation that STAGE_FILE in `out` describes."""
        raise RunFailed(f"{self.name} counts no cycles, so there is nothing to sample")

    def run_traced(
        self,
        guest: Guest,
        checkpoint: Path | None,
        job: Path,
        out: Path,
        limits: Limits,
        region: int,
    ) -> None:
        """The same as `run`, and leave pipeline.json for the start of the region with this id."""
        raise RunFailed(f"{self.name} has no pipeline to trace")

    def run_listing(
        self,
        guest: Guest,
        checkpoint: Path | None,
        job: Path,
        out: Path,
        limits: Limits,
        block: int,
    ) -> None:
        """The same as `run`, with this block of the footprint in the result's `watch.accesses`."""
        raise RunFailed(f"{self.name} does not list its accesses to caches and TLBs")

    def run_attributed(
        self, guest: Guest, checkpoint: Path | None, job: Path, out: Path, limits: Limits
    ) -> None:
        """The same as `run`, and leave attribution.json."""
        raise RunFailed(f"{self.name} does not say where its cycles go")
