"""What a mitigation changes in the machine: a manifest's `[set]` and `[gem5_params]`."""

from collections.abc import Mapping
from typing import Any

from wrongpath.model import settings
from wrongpath.support import quantities
from wrongpath.support.errors import BadInput


def read_settings(table: Any) -> dict[str, settings.Value]:
    """Machine keys, written as `--set` takes them."""
    found = {}
    for name, value in _flat("set", table).items():
        key = name.strip().lower().replace("-", "_")
        if settings.is_gem5(key):
            raise BadInput(f"{name} is a parameter of gem5, so it belongs under [gem5_params]")
        if key in found:
            raise BadInput(f"{key} is given twice, in two spellings")
        if isinstance(value, list) or quantities.is_range(value):
            raise BadInput(f"{key} has several values; a mitigation sets one")
        if key == "core.clock_mhz":
            raise BadInput(f"a mitigation cannot set {key}: its overhead compares cycles")
        found[key] = settings.parse_value(key, value)
    return found


def read_gem5_params(table: Any) -> dict[str, str]:
    """Each value as `--gem5-param` takes it: text as it is, and the rest as a Python literal."""
    return {
        path: value if isinstance(value, str) else repr(value)
        for path, value in _flat("gem5_params", table).items()
    }


def _flat(name: str, table: Any) -> dict[str, Any]:
    if not isinstance(table, Mapping):
        raise BadInput(f"{name} must be a table, written [{name}]")
    # Not typed_file.flat, which folds letter case: gem5's names keep theirs.
    found: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            found |= {f"{key}.{rest}": each for rest, each in _flat(name, value).items()}
        else:
            found[key] = value
    return found
