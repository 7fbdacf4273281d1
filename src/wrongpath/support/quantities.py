"""Whole numbers as people type them: with units, and as ranges."""

import re
from fractions import Fraction

from wrongpath.support.errors import BadInput

MAX_RANGE_VALUES = 10_000

_BYTES = {"b": 1} | {
    prefix + suffix: 1 << shift
    for prefix, shift in (("k", 10), ("m", 20), ("g", 30))
    for suffix in ("", "b", "ib")
}
# By the end of a key's name: its own unit, and those that convert to it.
_UNITS = {
    "size": ("b", _BYTES),
    "_kib": ("kib", _BYTES),
    "_mib": ("mib", _BYTES),
    "_mhz": ("mhz", {"mhz": 1, "ghz": 1000}),
    "_ns": ("ns", {"ns": 1, "us": 1000}),
    "_cycles": ("cycles", {"cycles": 1, "cycle": 1}),
}
_NUMBER = re.compile(r"([+-]?[0-9]{1,20}(?:_[0-9]{3}){0,6}(?:\.[0-9]{1,6})?) *([a-z]*)")
_RANGE = re.compile(r"(.+?)\s*\.\.\s*(.+?)(?:\s+(step|times)\s+(.+))?")


def number(key: str, text: str) -> int:
    """In the unit that the key's name ends in. A cache's KB is a KiB."""
    own, units = next((u for end, u in _UNITS.items() if key.endswith(end)), ("", {"": 1}))
    match = _NUMBER.fullmatch(text.strip().lower())
    if match is None or (unit := match[2] or own) not in units:
        example = f", such as 32 or 32 {own}" if own else ""
        raise BadInput(f"{key} takes a whole number{example}, not {text!r}")
    value = Fraction(match[1].replace("_", "")) * units[unit] / units[own]
    if value.denominator != 1:
        raise BadInput(f"{key} takes a whole number{own and f' of {own}'}, not {text!r}")
    return int(value)


def is_range(value: object) -> bool:
    return isinstance(value, str) and ".." in value


def numbers(key: str, text: str) -> list[int]:
    """One number, or `1..5`, `0..80 step 20` or `32..512 times 2`, with both ends."""
    match = _RANGE.fullmatch(text.strip().lower()) if len(text) < 200 else None
    if match is None:
        return [number(key, text)]
    low, high = number(key, match[1]), number(key, match[2])
    is_factor = match[3] == "times"
    stride = number("a factor" if is_factor else key, match[4] or "1")
    if high < low or stride < 1 + is_factor or (is_factor and low < 1):
        raise BadInput(f"the range {text!r} of {key} never reaches its end")
    values = []
    while low <= high:
        values.append(low)
        if len(values) > MAX_RANGE_VALUES:
            raise BadInput(f"the range {text!r} of {key} has over {MAX_RANGE_VALUES:,} values")
        low = low * stride if is_factor else low + stride
    if values[-1] != high:
        raise BadInput(f"the range {text!r} of {key} misses its end: it would stop at {values[-1]}")
    return values
