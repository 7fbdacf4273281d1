"""An engine's pipeline.json."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wrongpath.support.errors import RunFailed

FILE = "pipeline.json"
FORMAT = 1


@dataclass(frozen=True)
class Uop:
    """The cycle of each stage that it reached."""

    pc: int
    first: bool
    fetch: int
    dispatch: int | None
    issue: int | None
    done: int | None
    commit: int | None
    address: int | None
    secret: bool
    missed: bool


@dataclass(frozen=True)
class Squash:
    by: int
    """The number of the branch or the load."""
    cycle: int
    trigger: Literal["pht", "stl"]


@dataclass(frozen=True)
class Pipeline:
    uops: Sequence[Uop]
    """In the order of their fetch. The last has committed."""
    squashes: Sequence[Squash]
    is_physical: bool = False
    """Whether the addresses are."""

    def wrong_path(self, squash: Squash) -> range:
        start = end = squash.by + (squash.trigger == "pht")
        while (uop := self.uops[end]).commit is None and uop.fetch <= squash.cycle:
            end += 1
        return range(start, end)

    def ends(self) -> list[int]:
        """The cycle at which each commits or is squashed."""
        ends, next_commit = [0] * len(self.uops), 0
        for number in reversed(range(len(self.uops))):
            uop = self.uops[number]
            # An exception has no squash of its own: its handler's fetch stands for one.
            next_commit = next_commit if uop.commit is None else uop.fetch
            ends[number] = next_commit if uop.commit is None else uop.commit
        for squash in sorted(self.squashes, key=lambda each: -each.cycle):
            for number in self.wrong_path(squash):
                ends[number] = squash.cycle
        return ends


def read_pipeline(folder: Path) -> Pipeline:
    try:
        data = json.loads((folder / FILE).read_bytes())
        if data["format"] != FORMAT:
            raise ValueError(f"its format is not {FORMAT}")
        uops = [Uop(**dict(zip(data["columns"], row, strict=True))) for row in data["uops"]]
        while uops and uops[-1].commit is None:
            uops.pop()
        squashes = [Squash(*each) for each in data["squashes"] if each[0] < len(uops) - 1]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise RunFailed(f"the engine's {FILE} cannot be read: {error}") from error
    return Pipeline(uops, squashes, data.get("is_physical", False))
