"""A place in a program, in words."""

from collections.abc import Mapping
from typing import Any

Fields = Mapping[str, Any]


def where(place: Fields) -> str:
    parts = [
        None if place["bpf_index"] is None else f"{place['program']}:{place['bpf_index']}",
        place["line"],
        place["helper"] and f"in {place['helper']}",
    ]
    return " ".join(filter(None, parts)) or place["address"] or "an unknown place"


def what(place: Fields) -> str:
    """The BPF instruction, if the place is in one, and the native one."""
    parts = [None if place["helper"] else place["bpf"], place["native"]]
    return "  ->  ".join(filter(None, parts))
