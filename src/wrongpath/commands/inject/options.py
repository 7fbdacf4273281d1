"""The options of `inject`."""

from dataclasses import dataclass
from typing import Annotated

from wrongpath.model.options import Flag
from wrongpath.model.values import within

DEFAULT_COUNT = 1000
MAX_COUNT = 100_000


@dataclass(frozen=True)
class Options:
    count: Annotated[
        int,
        within(1, MAX_COUNT),
        Flag(
            "--count",
            "N",
            f"Injections under each mitigation, up to {MAX_COUNT:,}. Default: {DEFAULT_COUNT:,}.",
        ),
    ] = DEFAULT_COUNT
