"""How to sample, as a user asks for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """Each field is the option of `simpoint` with the same name. Lengths are in instructions."""

    interval: int = 250_000
    warm_up: int = 50_000
    cache_warm_up: int = 5_000_000
    max_k: int | None = None
    """None is DEFAULT_MAX_K."""
    checks: int = 10
    simpoint_program: str | Path | None = None
    bb: str | Path | None = None
    simpoints: str | Path | None = None
    weights: str | Path | None = None


DEFAULT_MAX_K = 20
DEFAULT_RUNS = 200_000
"""Of a BPF workload."""
MODES: Sequence[str] = ("warm", "syscall")
