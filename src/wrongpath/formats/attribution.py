"""The built-in engine's attribution.json."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from wrongpath.support.errors import RunFailed

FILE = "attribution.json"


class Node(NamedTuple):
    """An instruction under one chain of callers."""

    caller: int | None
    """The node of the call, which comes earlier."""
    pc: int
    page_crc: int | None
    """In user space, the CRC-32 of its page."""


@dataclass(frozen=True)
class Sums:
    """Over the regions that have one id, and that each follow a region of one id."""

    id: int
    after: int | None
    slots: Mapping[str, int]
    cycles: Sequence[float]
    """By node, like `executions`. Both may end before the nodes do."""
    executions: Sequence[int]


@dataclass(frozen=True)
class Attribution:
    nodes: Sequence[Node]
    regions: Sequence[Sums]
    is_cut: bool
    """Whether some callers were left out."""


class _File(BaseModel):
    nodes: list[tuple[int | None, int, int | None]]
    pages: list[int]
    regions: list[Sums]
    is_cut: bool


def read_attribution(folder: Path) -> Attribution:
    try:
        data = _File.model_validate_json((folder / FILE).read_bytes())
    except (OSError, ValidationError) as error:
        raise RunFailed(f"the engine's {FILE} cannot be read: {error}") from error
    # A page that first ran after the last region was not read, and has no cycles.
    crcs = dict(enumerate(data.pages))
    nodes = [
        Node(caller, pc, None if page is None else crcs.get(page, 0))
        for caller, pc, page in data.nodes
    ]
    return Attribution(nodes, data.regions, data.is_cut)
