"""Machine files: those that ship, and users' own, which may extend another."""

from pathlib import Path
from typing import Any

from wrongpath.model import settings
from wrongpath.model.machine import Machine, machine_keys, validate_machine
from wrongpath.support import files, typed_file
from wrongpath.support.errors import BadInput, unknown
from wrongpath.support.paths import data_dir
from wrongpath.support.typed_file import TypedFile

_MAX_DEPTH = 8
_LABELS = ("format", "name", "description")


def list_machines() -> list[Machine]:
    """The machines that ship with wrongpath."""
    return [load_machine(path) for path in sorted(data_dir("machines").glob("*.toml"))]


def load_machine(name_or_path: str | Path) -> Machine:
    """A shipped machine by name, or any machine file by path."""
    return _load(_locate(name_or_path, Path()), _MAX_DEPTH)


def _locate(name_or_path: str | Path, folder: Path) -> Path:
    shipped = {path.stem: path for path in data_dir("machines").glob("*.toml")}
    if isinstance(name_or_path, str):
        if name_or_path.lower() in shipped:
            return shipped[name_or_path.lower()]
        if not files.looks_like_path(name_or_path):
            raise unknown("machine", name_or_path, shipped)
    return folder / name_or_path


def _load(path: Path, depth: int) -> Machine:
    file = typed_file.read(path, "machine file")
    data = _with_values(file)
    if "extends" not in data:
        with file.blaming(()):
            return validate_machine(data)
    parent = data.pop("extends")
    with file.blaming(("extends",)):
        if not isinstance(parent, str):
            raise BadInput(f"extends takes a machine's name or file, not {parent!r:.60}")
        if not depth:
            raise BadInput(f"machines extend each other in a circle, or over {_MAX_DEPTH} deep")
        base = _load(_locate(parent, path.parent), depth - 1)
    if data.pop("isa", base.isa) != base.isa:
        raise file.error(("isa",), f"isa cannot differ from that of {base.name}, {base.isa}")
    with file.blaming(()):
        return _extended(base, data, path.stem)


def _with_values(file: TypedFile) -> dict[str, Any]:
    """With units and words as the keys take them."""
    data: dict[str, Any] = {
        key: dict(each) if type(each) is dict else each for key, each in file.data.items()
    }
    for key in machine_keys():
        section, name = key.split(".")
        if isinstance(data.get(section), dict) and isinstance(data[section].get(name), str):
            with file.blaming((section, name)):
                data[section][name] = settings.parse_value(key, data[section][name])
    if isinstance(data.get("isa"), str):
        data["isa"] = data["isa"].lower().replace("-", "_")
    return data


def _extended(base: Machine, data: dict[str, Any], stem: str) -> Machine:
    """Its keys count as those of --set do."""
    labels = {"name": stem, "description": f"{base.name}, changed"}
    labels |= {key: data.pop(key) for key in _LABELS if key in data}
    # A table that the base lacks is given whole.
    added = {key: data.pop(key) for key, table in base if table is None and key in data}
    changes = {k: settings.parse_value(k, value) for k, value in typed_file.flat(data).items()}
    return settings.resolve_here(validate_machine(base.model_dump() | labels | added), changes)
