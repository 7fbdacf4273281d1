"""The options of `audit`."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from wrongpath.jobs.inputs import Inputs, Names
from wrongpath.model.options import Flag
from wrongpath.model.values import (
    within,
)

DEFAULT_GENERATED = 128
MAX_GENERATED = 100_000
MAX_NESTING = 2


@dataclass(frozen=True)
class Options(Inputs):
    names: Names
    _: KW_ONLY
    generated: Annotated[
        int,
        within(0, MAX_GENERATED),
        Flag(
            "--generated",
            "N",
            f"Inputs to generate besides the given ones. Default: {DEFAULT_GENERATED}.",
        ),
    ] = DEFAULT_GENERATED
    nesting: Annotated[
        int,
        within(0, MAX_NESTING),
        Flag(
            "--nesting",
            "N",
            f"Further mispredictions on a wrong path, up to {MAX_NESTING}. Default: 0.",
        ),
    ] = 0
