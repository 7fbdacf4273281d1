"""How to sample, as a user asks for it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from wrongpath.model.options import Flag
from wrongpath.model.values import File, Name, within

DEFAULT_MAX_K = 20
DEFAULT_RUNS = 200_000
"""Of a BPF workload."""
MODES: Sequence[str] = ("warm", "syscall")

_MAX_INSTRUCTIONS = 10**12
_flag = functools.partial(Flag, panel="How to sample")


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """Lengths are in instructions."""

    interval: Annotated[
        int,
        within(10_000, _MAX_INSTRUCTIONS),
        _flag("--interval", "N", "Instructions in each interval. Default: 250,000."),
    ] = 250_000
    warm_up: Annotated[
        int,
        within(0, _MAX_INSTRUCTIONS),
        _flag("--warm-up", "N", "Detailed instructions before each sample. Default: 50,000."),
    ] = 50_000
    cache_warm_up: Annotated[
        int,
        within(0, _MAX_INSTRUCTIONS),
        _flag(
            "--cache-warm-up",
            "N",
            "The least functional instructions before those, which fill the caches. "
            "Default: 5,000,000.",
        ),
    ] = 5_000_000
    max_k: Annotated[
        Annotated[int, within(1, 100)] | None,
        _flag("--max-k", "N", f"The most clusters. Default: {DEFAULT_MAX_K}."),
    ] = None
    checks: Annotated[
        int,
        within(0, 1000),
        _flag("--checks", "N", "Random intervals that give the margin of error. Default: 10."),
    ] = 10
    simpoint_program: Annotated[
        Name | None, _flag("--simpoint-program", "FILE", "Let SimPoint 3.2 choose the intervals.")
    ] = None
    bb: Annotated[
        File | None, _flag("--bb", "FILE", "Cluster these block vectors in place of the profile's.")
    ] = None
    simpoints: Annotated[
        File | None, _flag("--simpoints", "FILE", "Run these intervals; needs --weights.")
    ] = None
    weights: Annotated[
        File | None, _flag("--weights", "FILE", "The weights of those intervals.")
    ] = None
