# SPDX-License-Identifier: GPL-2.0
"""Where each function's locals lie in the box.

No helper is recursive, so each frame has a fixed place above the calling program's frame pointer.
"""

from collections.abc import Callable, Mapping
from graphlib import TopologicalSorter
from typing import NamedTuple

from listing import Function


class Frame(NamedTuple):
    start: int
    """From the program's frame pointer to what the compiler takes for the stack pointer."""
    size: int
    callers_start: int | None
    """Where arguments on the stack lie, unless the callers differ in that."""


def lay_out(
    callees: Mapping[Function, list[Function]],
    size_of: Callable[[Function], int],
    has_stack_arguments: Callable[[Function], bool],
) -> dict[Function, Frame]:
    callers = {callee: [each for each in callees if callee in callees[each]] for callee in callees}
    order = list(TopologicalSorter(callers).static_order())
    sizes = {function: size_of(function) for function in order}
    # A function finds its arguments at one place only if its callers' frames start alike.
    alike = [callers[function] for function in order if has_stack_arguments(function)]
    starts = dict.fromkeys(order, 0)
    for _ in range(len(alike) + 1):
        for group in filter(None, alike):
            starts |= dict.fromkeys(group, max(starts[caller] for caller in group))
        for function in order:
            ends = (starts[caller] + sizes[caller] for caller in callers[function])
            starts[function] = max([starts[function], *ends])

    def frame(function: Function) -> Frame:
        above = {starts[caller] for caller in callers[function]}
        return Frame(starts[function], sizes[function], above.pop() if len(above) == 1 else None)

    return {function: frame(function) for function in order}
