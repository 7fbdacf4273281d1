"""What a user asks for: the options that every measuring command shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wrongpath.settings import Value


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
    timeout: float | None = None
    """Seconds for each run. None is the engine's default."""
    max_instructions: int | None = None
