"""What stands at each address of a run: its function, and any BPF instruction or line of source."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wrongpath.formats.attribution import Node
from wrongpath.formats.code.listing import Listing
from wrongpath.formats.code.native import KernelCode
from wrongpath.formats.code.user import UserCode
from wrongpath.formats.observed.loaded import Program

_GENERATED = "[code that the kernel generated]"
_UNKNOWN = "[user code of no file]"


class BpfFunction(NamedTuple):
    addresses: range
    name: str


class Named(NamedTuple):
    function: str
    bpf_index: int | None = None
    """As a `Listing` counts."""
    line: str | None = None


def bpf_functions(programs: Iterable[tuple[str, Program]]) -> Iterator[BpfFunction]:
    """A subprogram is known by the number of its first instruction."""
    for name, program in programs:
        for function in program.functions:
            addresses = function.addresses
            inside = (each for each in program.instructions if each.native_address in addresses)
            first = min((each.source_index for each in inside), default=0)
            yield BpfFunction(addresses, f"bpf:{name}" + f"+{first}" * bool(first))


def listed_functions(listing: Listing, program: Program) -> Iterator[BpfFunction]:
    """The same, by their names in the object."""
    for function in program.functions:
        addresses = function.addresses
        indices = (listing.index(pc) for pc in listing.natives if pc in addresses)
        first = min((each for each in indices if each is not None), default=None)
        yield BpfFunction(addresses, f"bpf:{listing.function(first) or 'filter'}")


class Namer:
    def __init__(
        self,
        kernel: KernelCode,
        user: UserCode,
        bpf: Sequence[BpfFunction] = (),
        listing: Listing | None = None,
    ) -> None:
        self._kernel, self._user, self._bpf, self.listing = kernel, user, bpf, listing
        self._known = functools.cache(self._name)

    def name(self, node: Node) -> Named:
        return self._known(node.pc, node.page_crc)

    def _name(self, pc: int, page_crc: int | None) -> Named:
        if page_crc is not None:
            function, line = self._user.find(pc, page_crc) or (_UNKNOWN, None)
            return Named(function, None, line)
        if symbol := self._kernel.symbol(pc):
            return Named(symbol.partition("+")[0])
        function = next((each.name for each in self._bpf if pc in each.addresses), _GENERATED)
        if self.listing is None or (index := self.listing.index(pc)) is None:
            return Named(function)
        return Named(function, index, self.listing.bpf_place(index).line)
