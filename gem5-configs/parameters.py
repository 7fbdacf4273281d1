"""Setting gem5's parameters, and checking afterwards that gem5 took them."""

from typing import Any

from machine import Refused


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

    def move(self, old: Any, new: Any, name: str) -> None:
        """`new` has taken this value over."""
        self._asked = [
            (new if owner is old and key == name else owner, key, value)
            for owner, key, value in self._asked
        ]

    def forget(self, root: Any, owner: Any, name: str) -> bool:
        """A user has set this. Returns whether that took the place of any value."""
        attached, count = {id(part) for part in root.descendants()}, len(self._asked)
        self._asked = [
            (part, key, value)
            for part, key, value in self._asked
            if id(part) in attached and (part is not owner or key != name)
        ]
        return len(self._asked) < count

    def forget_object(self, old: Any) -> list[str]:
        """Returns the names of the values that go with it."""
        gone = {id(part) for part in old.descendants()}
        start = len(old.path()) + 1
        names = [f"{part.path()}.{key}"[start:] for part, key, _ in self._asked if id(part) in gone]
        self._asked = [each for each in self._asked if id(each[0]) not in gone]
        return list(dict.fromkeys(names))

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


def _objects(node: Any) -> list[tuple[str, dict[str, Any]]]:
    if isinstance(node, list):
        return [pair for item in node for pair in _objects(item)]
    if isinstance(node, dict):
        own = [(node["path"], node)] if "path" in node else []
        return own + _objects(list(node.values()))
    return []
