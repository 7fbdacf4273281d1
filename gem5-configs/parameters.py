"""Setting gem5's parameters, and checking afterwards that gem5 took them."""

import ast
import re
from typing import Any

import m5.objects
from m5.SimObject import SimObject

from machine import Refused

_STEP = re.compile(r"([A-Za-z]\w*)(?:\[(\d+)\])?")


def has_parameter(owner: Any, name: str) -> bool:
    """Whether this gem5 knows the parameter. Forks make a version number useless for that."""
    return name in owner._params


class Parameters:
    """Every value that was asked for, by object and parameter."""

    def __init__(self) -> None:
        self._asked: list[tuple[Any, str, Any]] = []

    def set(self, owner: Any, **values: Any) -> Any:
        """Set parameters. Sizes are in bytes, and times in ticks. The last value counts."""
        for name, value in values.items():
            if not has_parameter(owner, name):
                raise Refused(f"this gem5's {type(owner).__name__} has no parameter {name}")
            unit = {"MemorySize": "B", "Latency": "t", "Clock": "t"}.get(
                owner._params[name].ptype_str
            )
            setattr(owner, name, f"{value}{unit}" if unit else value)
            self._asked.append((owner, name, value))
        return owner

    def override(self, root: Any, assignment: str) -> str:
        """Apply a user's `system.path.parameter=value`. Returns a note for the approximations."""
        path, equals, text = assignment.partition("=")
        *steps, name = path.strip().split(".")
        if not equals or not steps:
            raise Refused(f"--gem5-param {assignment!r} is not of the form system.PATH=VALUE")
        try:
            owner = _find(root, steps)
            if not has_parameter(owner, name):
                raise ValueError(f"{type(owner).__name__} has no parameter {name!r}")
            setattr(owner, name, _parse(text.strip()))
        except Exception as error:  # gem5's parameter types raise errors of many kinds.
            raise Refused(f"--gem5-param {assignment!r}: {error}") from None
        attached = {id(part) for part in root.descendants()}
        kept = [
            (part, key, value)
            for part, key, value in self._asked
            if id(part) in attached and (part is not owner or key != name)
        ]
        replaces = len(kept) < len(self._asked)
        self._asked = kept
        return f"gem5 parameter {assignment}" + (" overrides the machine" if replaces else "")

    def mismatches(self, config: dict[str, Any]) -> list[str]:
        """Where gem5's config.json differs from what was asked for."""
        built = dict(_objects(config))
        found = []
        latest = {(id(owner), name): (owner, name, value) for owner, name, value in self._asked}
        for owner, name, value in latest.values():
            got = built.get(owner.path(), {}).get(name)
            if got not in (value, [value]):
                found.append(f"{owner.path()}.{name} is {got!r}, not {value!r}")
        return found


def _find(root: Any, steps: list[str]) -> Any:
    found = root
    for step in steps:
        match = _STEP.fullmatch(step)
        if not match or not hasattr(found, match[1]):
            raise ValueError(f"there is no object {step!r}")
        found = getattr(found, match[1])
        if match[2]:
            found = found[int(match[2])]
        elif isinstance(found, list) and len(found) == 1:
            found = found[0]
        if not isinstance(found, SimObject):
            raise ValueError(f"{step!r} is not one object")
    return found


def _parse(text: str) -> Any:
    """A Python literal, `Name()` for a new object of that class, or else the text itself."""
    if text.endswith("()"):
        kind = getattr(m5.objects, text[:-2], None)
        if not (isinstance(kind, type) and issubclass(kind, SimObject)):
            raise ValueError(f"this gem5 has no class {text[:-2]!r}")
        return kind()
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _objects(node: Any) -> list[tuple[str, dict[str, Any]]]:
    if isinstance(node, list):
        return [pair for item in node for pair in _objects(item)]
    if isinstance(node, dict):
        own = [(node["path"], node)] if "path" in node else []
        return own + _objects(list(node.values()))
    return []
