"""A program's native code by BPF instruction, and how it differs from that under `none`."""

import difflib
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from wrongpath.commands.disasm.record import CodeGroup, NativeLine
from wrongpath.formats.code.listing import Listing

_Mark = Literal["+", "~"] | None
_Key = tuple[int | None, int]
_NUMBER = re.compile(r"(?: [+-] |#-?|(?<![\w.])-?)(?:0x[0-9a-f]+|\d+)\b")
_BARRIERS: dict[str, Literal["v1", "v4"]] = {"barrier-v1": "v1", "barrier-v4": "v4"}


def groups(listing: Listing, plain: Listing | None) -> list[CodeGroup]:
    """`plain` is the same program under `none`, unless that rejects it."""
    before = dict(_groups(plain)) if plain else {}
    found = []
    for key, addresses in _groups(listing):
        kinds = [
            _BARRIERS.get(each.kind) if each else None
            for each in map(listing.instruction, addresses)
        ]
        marks: dict[int, _Mark] = {
            pc: "+" for pc, kind in zip(addresses, kinds, strict=True) if kind
        }
        if plain:
            rest = [pc for pc in addresses if pc not in marks]
            marks |= _marks(_steps(listing, rest), _steps(plain, before.get(key, [])))
        lines = [
            NativeLine(
                address=hex(pc), text=listing.native(pc) or "", mark=marks.get(pc), barrier=kind
            )
            for pc, kind in zip(addresses, kinds, strict=True)
        ]
        found.append(CodeGroup(place=listing.bpf_place(key[0]), native=lines))
    return found


def _groups(listing: Listing) -> Iterator[tuple[_Key, list[int]]]:
    """Prologues and epilogues have no index, and are told apart by their order."""
    seen: Counter[int | None] = Counter()
    for index, addresses in itertools.groupby(listing.natives, listing.index):
        seen[index] += 1
        yield (index, seen[index]), list(addresses)


def _steps(listing: Listing, addresses: Sequence[int]) -> list[tuple[str, list[int]]]:
    """Each instruction's shape. Numbers differ between any two loads, and so the moves for one."""
    steps: list[tuple[str, list[int]]] = []
    for pc in addresses:
        shape = _NUMBER.sub("", listing.natives[pc]).replace("movabs", "mov")
        if steps and shape.startswith("movk "):
            steps[-1][1].append(pc)
        else:
            steps.append((re.sub(r"^mov[nz]? (\w+), (, lsl )?$", r"mov \1, ", shape), [pc]))
    return steps


def _marks(
    steps: list[tuple[str, list[int]]], plain: list[tuple[str, list[int]]]
) -> dict[int, _Mark]:
    shapes = [[shape for shape, _ in each] for each in (plain, steps)]
    marks: dict[int, _Mark] = {}
    for edit, low, high, start, end in difflib.SequenceMatcher(
        a=shapes[0], b=shapes[1]
    ).get_opcodes():
        if edit == "equal":
            continue
        # What stands for an instruction that is gone comes after the code that prepares for it.
        for place in range(start, end):
            marks |= dict.fromkeys(steps[place][1], "~" if end - place <= high - low else "+")
    return marks
