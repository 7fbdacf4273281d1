"""Putting an object in the place of another, with all of the old one that applies to it."""

from collections.abc import Sequence
from typing import Any

from m5.SimObject import SimObject

from parameters import Parameters, has_parameter


def replace(
    owner: Any, name: str, new: Any, given: Sequence[str], parameters: Parameters
) -> list[str]:
    """Returns the machine's values that `new` does not take. It keeps its own for `given`."""
    old = getattr(owner, name)
    _carry(old, new, given, parameters)
    _reconnect(old, new)
    unused = parameters.forget_object(old)
    setattr(owner, name, new)
    return unused


def _carry(old: Any, new: Any, given: Sequence[str], parameters: Parameters) -> None:
    """Only what both inherit: one name in two unrelated classes may mean two things."""
    for name, part in old._children.items():
        is_plain = not has_parameter(old, name) and isinstance(part, SimObject)
        if is_plain and isinstance(new._children.get(name), SimObject):
            _carry(part, new._children[name], (), parameters)
    for name, value in list(old._values.local.items()):
        if name in given or not has_parameter(new, name):
            continue
        if new._params[name] is not old._params[name]:
            continue
        is_default = type(value) is type(type(old)._values.get(name))
        if isinstance(value, SimObject) and is_default:
            # The new class may bring a part of another kind. That gets the old part's values.
            if isinstance(part := getattr(new, name), SimObject):
                _carry(value, part, (), parameters)
                _reconnect(value, part)
        elif _is_chosen(old, new, name, value):
            if name in old._children:
                old.clear_child(name)
            setattr(new, name, value)
            parameters.move(old, new, name)


def _is_chosen(old: Any, new: Any, name: str, value: Any) -> bool:
    """An instance has its own copy of each empty list, and of each reference to another part."""
    if isinstance(value, list):
        return bool(value or new._values.get(name))
    return not isinstance(value, SimObject) or name in old._children


def _reconnect(old: Any, new: Any) -> None:
    for name, port in old._port_refs.items():
        for each in getattr(port, "elements", [port]):
            if (peer := each.peer) is None:
                continue
            if name not in new._ports:
                raise ValueError(f"{type(new).__name__} has no port {name!r}")
            peer.peer = None
            setattr(new, name, peer)
