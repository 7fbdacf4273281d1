"""The options of `simpoint` that say how to sample."""

from pathlib import Path
from typing import Annotated, Any

import typer

from wrongpath.lab.sampling.options import DEFAULT_MAX_K, Sampling


def _option(name: str, metavar: str, text: str, default: int | None = None) -> Any:
    text += "" if default is None else f" Default: {default:,}."
    panel = "How to sample"
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


Interval = Annotated[
    int, _option("--interval", "N", "Instructions in each interval.", Sampling.interval)
]
WarmUp = Annotated[
    int, _option("--warm-up", "N", "Detailed instructions before each sample.", Sampling.warm_up)
]
CacheWarmUp = Annotated[
    int,
    _option(
        "--cache-warm-up",
        "N",
        "The least functional instructions before those, which fill the caches.",
        Sampling.cache_warm_up,
    ),
]
MaxK = Annotated[int | None, _option("--max-k", "N", "The most clusters.", DEFAULT_MAX_K)]
Checks = Annotated[
    int,
    _option("--checks", "N", "Random intervals that give the margin of error.", Sampling.checks),
]
Program = Annotated[
    str | None, _option("--simpoint-program", "FILE", "Let SimPoint 3.2 choose the intervals.")
]
Vectors = Annotated[
    Path | None, _option("--bb", "FILE", "Cluster these block vectors in place of the profile's.")
]
Simpoints = Annotated[
    Path | None, _option("--simpoints", "FILE", "Run these intervals; needs --weights.")
]
Weights = Annotated[Path | None, _option("--weights", "FILE", "The weights of those intervals.")]
