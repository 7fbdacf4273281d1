"""A workload's inputs for one seed, and what must come of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

Maps = Mapping[str, Mapping[bytes, bytes]]


@dataclass(frozen=True)
class Case:
    packet: bytes | tuple[bytes, ...]
    """An XDP or TC program may get several frames, which the runs take in turn."""
    retval: int | None
    """Of every run. None if nothing says what is right."""
    maps: Maps = field(default_factory=dict)
    """The entries to put into each named map before the first run."""
    program: str | None = None
    """The function to run, if the object has several programs."""
    output: bytes | tuple[bytes, ...] | None = None
    """What such a program makes of each frame."""
    maps_after: Callable[[int], Maps] | None = field(default=None, compare=False)
    """All the entries of some maps after so many runs, without an array's zeros."""
    max_runs: int | None = None
    """The most runs, warm-up included, for which all this holds."""

    @property
    def packets(self) -> tuple[bytes, ...]:
        return _several(self.packet)

    @property
    def outputs(self) -> tuple[bytes, ...]:
        return () if self.output is None else _several(self.output)


def _several(frames: bytes | tuple[bytes, ...]) -> tuple[bytes, ...]:
    return (frames,) if isinstance(frames, bytes) else frames
