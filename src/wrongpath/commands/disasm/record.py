"""The record of `disasm`."""

from typing import Literal

from wrongpath.model.place import Place
from wrongpath.model.record import Fields, Inspected


class NativeLine(Fields):
    address: str
    """in hex"""
    text: str
    """the native instruction"""
    mark: Literal["+", "~"] | None
    """`+` if the mitigation has added it, and `~` if it has changed it"""
    barrier: Literal["v1", "v4"] | None
    """its kind, if it is a barrier"""


class CodeGroup(Fields):
    place: Place
    """the BPF instruction"""
    native: list[NativeLine]
    """its code"""


class Disasm(Inspected):
    COMMAND = "disasm"
    ASKED = ("inputs",)

    listing: list[CodeGroup] | None = None
    """the program, instruction by instruction"""
