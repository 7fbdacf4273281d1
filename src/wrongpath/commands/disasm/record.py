"""The record of `disasm`."""

from typing import Literal

from wrongpath.model.place import Place
from wrongpath.model.record import Fields, Inspected


class NativeLine(Fields):
    address: str
    text: str
    mark: Literal["+", "~"] | None
    barrier: Literal["v1", "v4"] | None


class CodeGroup(Fields):
    place: Place
    native: list[NativeLine]


class Disasm(Inspected):
    listing: list[CodeGroup] | None = None
    """each `place`, and its `native` lines: `address`, `text`, `mark` and kind of `barrier`"""
