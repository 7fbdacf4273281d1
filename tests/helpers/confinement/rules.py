"""The state on a path, and what code may do in it.

An access must be the base plus an offset that ends in the box or its poison, or a load through a
clean pointer. There are three exceptions:

- A return address may be loaded from the kernel stack.
- The main function may use fixed addresses before it does anything else. It may use them, and load
  from the kernel stack, once it does nothing else but return.
- A helper may do anything behind a barrier. If it could have speculated since, it owes a second
  one before the program goes on.
"""

from enum import Enum

from confinement import values
from confinement.values import ANYTHING, BOX, CONTEXT, PER_CPU, STACK, Trust, Value

BOX_BYTES = 1 << 32
# A 32-bit length may follow a field's offset, so the upper zone has a page more.
REACH = range(-BOX_BYTES, 2 * BOX_BYTES + 4096)
# A program's own displacement from a clean pointer names a field.
MAX_FIELD_OFFSET = 2048

Phase = Enum("Phase", "PROLOGUE BODY EPILOGUE")
Fence = Enum("Fence", "NONE FRESH STALE OWED")


class State:
    """`cells` has registers by name, and the kernel stack's slots by offset."""

    def __init__(self, isa, cells, report, phase=Phase.PROLOGUE, fence=Fence.NONE, calls=()):
        self.isa, self.cells, self.report = isa, cells, report
        self.phase, self.fence, self.calls = phase, fence, calls
        self.instruction = None
        self.in_program = True

    def copy(self):
        return State(self.isa, dict(self.cells), self.report, self.phase, self.fence, self.calls)

    def flag(self, complaint):
        self.report.flag(self.instruction, self.in_program, complaint)

    def constant(self, value):
        return values.number(value, Trust.CHOSEN if self.in_program else Trust.FIXED)

    def get(self, register):
        value = self.cells.get(register, ANYTHING)
        if register == self.isa.BASE and _is_base(value):
            self.report.bases.add(value.low % (1 << 64))
            return values.pointer(BOX)
        return value

    def set(self, register, value):
        if register == self.isa.BASE and self.phase != Phase.EPILOGUE:
            constant = value.exact is not None and not value.base
            if not (constant and self.phase == Phase.PROLOGUE):
                self.flag("writes the base register")
        if value.source is None:
            value = Value(*value[:4], self.instruction.address, *value[5:])
        self.cells[register] = value

    def compare(self, index, bound):
        clean = bound.trust <= Trust.CLEAN
        self.cells["flags"] = Value(masks=index.source if clean else None)

    def borrow_mask(self):
        """All ones if the last comparison borrowed."""
        return Value(-1, 0, masks=self.get("flags").masks)

    def barrier(self):
        self.fence = Fence.FRESH

    def branch(self):
        self.proceed()
        if self.fence == Fence.FRESH:
            self.fence = Fence.NONE if self.in_program else Fence.STALE

    def proceed(self):
        """The program does something that neither a prologue nor an epilogue does."""
        self._end_prologue()
        if self.phase == Phase.EPILOGUE:
            self.flag("goes on after using the kernel stack or a fixed address")
            self.phase = Phase.BODY
        self.settle()

    def settle(self):
        if self.in_program and self.fence == Fence.OWED:
            self.flag("no barrier follows a trusted helper")
            self.fence = Fence.NONE

    def load(self, address, size, *, return_address=False):
        trust = Trust.TAINTED
        if address.base == STACK:
            self._end_prologue()
            if not (return_address or self._at_edge() or self._excused()):
                self.flag("loads from the kernel stack")
            if self.fence != Fence.NONE and size == 8 and address.exact is not None:
                return self.cells.get(address.low, ANYTHING)
        elif self._is_clean(address) or (self._is_fixed(address) and self._at_edge()):
            trust = Trust.CLEAN
        else:
            self._confine(address, size, "loads")
        return values.truncate(Value(trust=trust), min(8 * size, 64))

    def store(self, address, size, value):
        if address.base == STACK and address.exact is not None:
            self.cells[address.low] = value if size == 8 else ANYTHING
        elif not (self._is_fixed(address) and value.trust < Trust.TAINTED and self._at_edge()):
            self._confine(address, size, "stores")
            if address.base == BOX and value.base:
                self.flag(f"stores a native pointer to the {value.base} in the box")

    def _end_prologue(self):
        if self.phase == Phase.PROLOGUE:
            self.phase = Phase.BODY

    def _at_edge(self):
        if self.calls or not self.in_program:
            return False
        if self.phase == Phase.BODY:
            self.phase = Phase.EPILOGUE
        return True

    def _excused(self):
        if self.in_program or self.fence == Fence.NONE:
            return False
        if self.fence == Fence.STALE:
            self.fence = Fence.OWED
        return True

    def _is_fixed(self, address):
        known = address.exact is not None and address.trust != Trust.TAINTED
        return known and address.base in (None, PER_CPU)

    def _is_clean(self, address):
        if self._is_fixed(address) and address.low % (1 << 64) in self.report.kernel.image:
            return True
        return address.trust <= Trust.CLEAN and address.base in (None, CONTEXT, PER_CPU)

    def displace(self, address, offset):
        field = not self.in_program or abs(offset) <= MAX_FIELD_OFFSET
        return values.add(address, values.number(offset, Trust.FIXED if field else Trust.CHOSEN))

    def _confine(self, address, size, verb):
        self.proceed()
        inside = address.low in REACH and address.high + size - 1 in REACH
        if address.base == BOX and inside:
            self.report.confined += 1
        elif not self._excused():
            self.flag(f"{verb} outside the box")


def _is_base(value):
    return not value.base and (value.exact or 0) < 0 and value.low % BOX_BYTES == 0
