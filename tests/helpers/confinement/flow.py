"""Follows every path through a program, into its subprograms and helpers."""

import functools
import heapq
from collections import Counter
from dataclasses import dataclass, field

from confinement import values
from confinement.code import Kernel, decode
from confinement.rules import Fence, Phase, State
from confinement.values import ANYTHING, BOX, CONTEXT, LEFT_OVER, STACK, Trust, Value

HARDENED_PREFIX = "beebox_su_"
MAX_CALL_DEPTH = 16
JOINS_BEFORE_WIDENING = 4


@dataclass
class Report:
    kernel: Kernel
    findings: set[str] = field(default_factory=set)
    bases: set[int] = field(default_factory=set)
    followed: set[str] = field(default_factory=set)
    """The kernel's functions that were checked too."""
    trusted: set[str] = field(default_factory=set)
    """Those that were called behind a barrier."""
    confined: int = 0

    def include(self, other):
        self.findings |= other.findings
        self.followed |= other.followed
        self.trusted |= other.trusted

    def flag(self, instruction, in_program, complaint):
        address = instruction.address
        place = f"program at {address:#x}" if in_program else self.kernel.place(address)
        self.findings.add(f"{place}: {instruction.mnemonic} {instruction.op_str}: {complaint}")


def check(kernel, functions, *, clean_context):
    """`functions` are the program's, the main one first."""
    report = Report(kernel)
    isa = kernel.isa
    cells = dict.fromkeys(isa.REGISTERS, LEFT_OVER)
    cells[isa.STACK] = values.pointer(STACK)
    cells[isa.ARGUMENTS[0]] = values.pointer(CONTEXT) if clean_context else ANYTHING
    _Walk(kernel, decode(isa, functions)).run(functions[0]["address"], State(isa, cells, report))
    return report


def check_helper(kernel, entry):
    """An SU helper by itself, with any arguments."""
    isa = kernel.isa
    inputs = {isa.BASE: values.pointer(BOX), isa.FRAME: values.truncate(ANYTHING, 32)}
    inputs |= dict.fromkeys(isa.ARGUMENTS, ANYTHING)
    return _follow_helper(kernel, entry, tuple(inputs.items()))[0]


class _Walk:
    def __init__(self, kernel, program):
        self.kernel, self.program = kernel, program
        self.seen, self.joins, self.pending, self.ends = {}, Counter(), [], []

    def run(self, entry, state):
        self.arrive(entry, state)
        while self.pending:
            key = heapq.heappop(self.pending)
            if key not in self.pending:
                self.follow(key[0][-1], self.seen[key].copy())

    def arrive(self, address, state):
        """Merges a path into the others that reach this place, by the same calls."""
        key = ((*state.calls, address), state.phase.value, state.fence.value)
        old = self.seen.get(key)
        state = state.copy()
        if old:
            self.joins[key] += 1
            cells = {}
            for name, before in old.cells.items():
                cells[name] = before
                other = state.cells.get(name, ANYTHING)
                if other is before:
                    continue
                after = values.join(before, other)
                if after.source is None:
                    after = after._replace(source=abs(hash((address, name))))
                if self.joins[key] > JOINS_BEFORE_WIDENING:
                    after = values.widen(before, after)
                cells[name] = after
            if cells == old.cells:
                return
            state.cells = cells
        self.seen[key] = state
        heapq.heappush(self.pending, key)

    def follow(self, address, state):
        """Up to the next change of the flow."""
        while True:
            in_program = address in self.program
            instruction = self.program[address] if in_program else self.kernel.instruction(address)
            assert instruction, f"no instruction at {address:#x}"
            state.instruction, state.in_program = instruction, in_program
            if address in self.kernel.functions:
                state.report.followed.add(self.kernel.functions[address])
            address += instruction.size
            if change := state.isa.execute(state, instruction):
                break
        kind, target = change
        if kind == "branch":
            state.branch()
            self.arrive(address, state)
        if kind in ("branch", "jump"):
            self.arrive(target, state)
        elif kind == "call":
            self.call(state, target, address)
        elif kind == "return":
            self.leave(state)

    def call(self, state, target, after):
        state.proceed()
        name = self.kernel.functions.get(target, "an unknown function")
        hardened = target is not None and (not state.in_program or name.startswith(HARDENED_PREFIX))
        if target in self.program:
            self.enter(state, target, after)
        elif hardened and (state.in_program or state.fence == Fence.NONE):
            (self.call_helper if state.in_program else self.enter)(state, target, after)
        else:
            if state.fence == Fence.NONE:
                state.flag(f"calls {name} with no barrier")
            else:
                state.report.trusted.add(name)
                state.fence = Fence.OWED
            result, *others = state.isa.CALLER_SAVED
            state.cells |= {result: ANYTHING, **dict.fromkeys(others, LEFT_OVER)}
            self.arrive(after, state)

    def call_helper(self, state, target, after):
        isa = state.isa
        given = (*isa.ARGUMENTS, isa.BASE, isa.FRAME)
        inputs = tuple((name, _as_input(state.get(name))) for name in given)
        report, ends = _follow_helper(self.kernel, target, inputs)
        state.report.include(report)
        for end in ends:
            state.fence = Fence.OWED if end.fence == Fence.OWED else Fence.NONE
            state.cells |= {name: Value(*end.get(name)[:4]) for name in isa.CALLER_SAVED}
            self.arrive(after, state)

    def enter(self, state, target, after):
        assert len(state.calls) < MAX_CALL_DEPTH, "the code is recursive"
        state.calls += (after,)
        self.move_stack(state, -state.isa.CALL_BYTES)
        self.arrive(target, state)

    def leave(self, state):
        if not state.calls:
            state.settle()
            self.ends.append(state)
            return
        after, state.calls = state.calls[-1], state.calls[:-1]
        self.move_stack(state, state.isa.CALL_BYTES)
        self.arrive(after, state)

    @staticmethod
    def move_stack(state, change):
        state.cells[state.isa.STACK] = state.displace(state.get(state.isa.STACK), change)


def _as_input(value):
    """What a helper may count on. That is not the value of any constant of the program."""
    if value.base:
        return value._replace(source=None)
    fits = value.low >= 0 and value.high < 1 << 32
    blurred = Value(trust=Trust.CLEAN if value.trust <= Trust.CLEAN else Trust.TAINTED)
    return values.truncate(blurred, 32 if fits else 64)


@functools.cache
def _follow_helper(kernel, entry, inputs):
    """Its report, and the states in which it returns."""
    isa, report = kernel.isa, Report(kernel)
    given = dict.fromkeys(isa.REGISTERS, LEFT_OVER) | dict(inputs)
    cells = {name: given[name]._replace(source=number) for number, name in enumerate(given, 1)}
    cells[isa.STACK] = values.pointer(STACK)
    walk = _Walk(kernel, {})
    walk.run(entry, State(isa, cells, report, Phase.BODY))
    for end in walk.ends:
        for name in cells.keys() - isa.CALLER_SAVED - {isa.STACK}:
            if end.cells[name] != cells[name]:
                end.flag(f"returns with another {name}")
    return report, walk.ends
