"""What a user asks for: the options that every measuring command shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from wrongpath.model.settings import Value

if TYPE_CHECKING:
    from wrongpath.lab.run_store import Run
    from wrongpath.lab.runner import Request, Runner


class Executor(Protocol):
    """Takes over the runs that are not in the cache."""

    @property
    def simulates(self) -> bool:
        """If not, no kernel is built either."""

    def execute(self, runner: "Runner", pending: Mapping[str, "Request"]) -> dict[str, "Run"]:
        """A run for each key."""


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """Each field is the command-line option of the same name."""

    machine: str | Path = "armv85"
    mitigations: Sequence[str | Path] | None = None
    """None is the command's default."""
    engine: str = "builtin"
    set: Mapping[str, Value] = field(default_factory=dict)
    vary: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    seeds: Sequence[int] = (1,)
    knock_out: bool = False
    barrier: str | None = None
    jobs: int | None = None
    out: str | Path | None = None
    fresh: bool = False
    gem5: Sequence[str | Path] = ()
    gem5_params: Sequence[str] = ()
    kernel_source: str | Path | None = None
    kernel_patches: Sequence[str | Path] = ()
    timeout: float | None = None
    """Seconds for each run. None is the engine's default."""
    max_instructions: int | None = None
    executor: Executor | None = None
    """None is this host."""

    @property
    def is_dry(self) -> bool:
        return self.executor is not None and not self.executor.simulates
