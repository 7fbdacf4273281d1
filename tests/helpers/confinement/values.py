"""What is known about a register: what it is an offset from, its range, and who decides it."""

import operator
from enum import IntEnum
from typing import NamedTuple

LOWEST, HIGHEST = -(1 << 63), (1 << 63) - 1
MAX_STRIDE = 64
BOX, STACK, CONTEXT, PER_CPU = "box", "kernel stack", "context", "per-CPU area"


class Trust(IntEnum):
    FIXED = 0
    """A constant of the kernel."""
    CLEAN = 1
    """Loaded through a clean pointer, or masked by a bound that was."""
    CHOSEN = 2
    """A constant of the program."""
    TAINTED = 3


class Value(NamedTuple):
    low: int = LOWEST
    high: int = HIGHEST
    trust: Trust = Trust.TAINTED
    base: str | None = None
    source: int | None = None
    """The instruction that computed it. Copies keep that."""
    masks: int | None = None
    """It is 0 unless the value from this source is below a clean bound."""
    difference: "tuple[Value, Value] | None" = None
    """It is the first less the second, so that adding the second gives the first back."""

    @property
    def exact(self):
        return self.low if self.low == self.high else None


ANYTHING = Value()
LEFT_OVER = Value(base="kernel")
"""Perhaps a native pointer, or whatever else the kernel left in a register."""


def number(value, trust=Trust.FIXED):
    value = (value - LOWEST) % (1 << 64) + LOWEST
    return Value(value, value, trust)


def pointer(base):
    return Value(0, 0, Trust.FIXED, base)


def between(low, high, trust, base=None):
    if low < LOWEST or high > HIGHEST:
        return Value(trust=trust, base=base)
    return Value(low, high, trust, base)


def mixture(*values):
    """The result of any operation. A changed native pointer is of no more use."""
    trust = max(Trust.TAINTED if each.base else each.trust for each in values)
    return Value(trust=trust)


def truncate(value, bits):
    top = (1 << bits) - 1
    if bits == 64 or (not value.base and value.low >= 0 and value.high <= top):
        return value
    if not value.base and value.exact is not None:
        return value._replace(low=value.low & top, high=value.low & top)
    return value._replace(low=0, high=top, base=None, trust=mixture(value).trust)


def sign_extend(value, bits):
    value, half = truncate(value, bits), 1 << bits - 1
    if value.exact is not None:
        return number((value.low ^ half) - half, value.trust)
    return value if value.high < half else value._replace(low=-half, high=half - 1)


def add(a, b):
    if b.exact == 0 and not b.base:
        return a
    for x, y in ((a, b), (b, a)):
        if x.difference and x.difference[1] == y and x[:2] == subtract(*x.difference)[:2]:
            return x.difference[0]
    if a.base and b.base:
        return ANYTHING
    total = between(a.low + b.low, a.high + b.high, max(a.trust, b.trust), a.base or b.base)
    # A bound on an access's last byte is one on its first.
    return total._replace(source=a.source) if b.exact in range(8) and a.low >= 0 else total


def subtract(a, b):
    if b.base:
        return ANYTHING
    if a == b and a.source is not None:
        return number(0)
    result = add(a, between(-b.high, -b.low, b.trust))
    return result._replace(difference=(a, b)) if b.source and b.exact is None else result


def multiply(a, b):
    if a.base or b.base:
        return ANYTHING
    corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
    return between(min(corners), max(corners), max(a.trust, b.trust))


def shift_left(a, b):
    if b.exact == 0:
        return a
    if not a.base and a.exact is not None and b.exact in range(64):
        return number(a.low << b.low, max(a.trust, b.trust))
    return multiply(a, number(1 << b.low, b.trust)) if 0 < (b.exact or 0) < 63 else mixture(a, b)


def shift_right(a, b):
    if a.base or not 0 < (b.exact or 0) < 64:
        return mixture(a, b)
    low, high = (a.low, a.high) if a.low >= 0 else (0, (1 << 64) - 1)
    return Value(low >> b.low, high >> b.low, max(a.trust, b.trust))


def bitwise_and(a, b):
    result = mixture(a, b)
    if a.base or b.base:
        return result
    if any(x.masks is not None and x.masks == y.source for x, y in ((a, b), (b, a))):
        result = Value(trust=Trust.CLEAN)
    tops = [each.high for each in (a, b) if each.low >= 0]
    return result._replace(low=0, high=min(tops)) if tops else result


def bitwise_or(a, b, operation=operator.or_):
    if not (a.base or b.base) and None not in (a.exact, b.exact):
        return number(operation(a.low, b.low), max(a.trust, b.trust))
    if a.base or b.base or min(a.low, b.low) < 0:
        return mixture(a, b)
    return Value(0, (1 << max(a.high, b.high).bit_length()) - 1, max(a.trust, b.trust))


def exclusive_or(a, b):
    return bitwise_or(a, b, operator.xor)


def join(a, b):
    if a.base != b.base:
        return LEFT_OVER
    return Value(
        min(a.low, b.low),
        max(a.high, b.high),
        max(a.trust, b.trust),
        a.base,
        a.source if a.source == b.source else None,
        a.masks if a.masks == b.masks else None,
    )


def widen(old, new):
    """Moves a bound that keeps moving on to the next of a few, so that loops come to an end."""
    steps = (0, (1 << 32) - 1, (1 << 33) - 1, HIGHEST)
    low, high = new.low, new.high
    # A pointer that walks in small steps faults in the poison, which no wrong path can cross.
    if new.base == BOX and low == old.low and high - old.high <= MAX_STRIDE:
        return new._replace(high=old.high)
    if low < old.low:
        low = next(step for step in (0, -(1 << 32), LOWEST) if step <= low)
    if high > old.high:
        high = next(step for step in steps if step >= high)
    return new._replace(low=low, high=high)
