"""The source and the packages that earlier records name, if WRONGPATH_PIN leads to some."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from wrongpath.support import files
from wrongpath.support.errors import BadInput
from wrongpath.toolchain.origins import Origin

VARIABLE = "WRONGPATH_PIN"
MAX_BYTES = 4 << 30

_FILES = ("records.json", "records.json.gz")
_ARCHITECTURES = {"x86_64": "amd64"}
# These reach apt's command line.
_Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9+.-]+$")]
_Version = Annotated[str, Field(pattern=r"^[0-9][A-Za-z0-9+.:~-]*$")]


class _Record(BaseModel):
    isa: str
    versions: dict[str, str]
    hashes: dict[str, str]
    compilers: dict[str, str] = {}
    packages: dict[_Name, _Version] = {}


@dataclass(frozen=True)
class Pins:
    path: Path
    sources: Mapping[str, str]
    """The release of each Linux source, by its hash."""
    origins: Mapping[str, Origin]
    """By Debian's name of the architecture."""

    @property
    def archives(self) -> Path:
        """Where the user keeps packages that apt no longer offers."""
        return self.path.parent / "debs"

    def packages(self, architecture: str) -> Mapping[str, str]:
        return self.origins.get(architecture, Origin()).packages

    def of_all_architectures(self, package: str) -> str | None:
        """The version of a package that is the same for each."""
        found: dict[str, str] = {}
        for origin in self.origins.values():
            _add(self.path, found, {k: v for k, v in origin.packages.items() if k == package})
        return found.get(package)

    def departures(self, isa: str, used: Origin) -> list[str]:
        """Notes on what is not as the records name it. The lab changes nothing of the host's."""
        named = self.origins.get(_ARCHITECTURES.get(isa, isa), Origin())
        wanted, found = _flat(named), _flat(used)
        notes = [
            f"{VARIABLE}: this host's {name} is {version}, not {wanted[name]}"
            for name, version in found.items()
            if wanted.get(name, version) != version
        ]
        if free := [name for name in found if name not in wanted]:
            notes.append(f"{VARIABLE}: its records name no version of {', '.join(free)}")
        return notes


def current() -> Pins | None:
    named = os.environ.get(VARIABLE)
    if not named:
        return None
    path = Path(named).absolute()
    if path.is_dir():
        path = next((path / name for name in _FILES if (path / name).exists()), path / _FILES[0])
    files.check_file(path, f"{VARIABLE}'s file of records", MAX_BYTES)
    return _read(path, path.stat().st_mtime_ns)


@functools.cache
def _read(path: Path, _time: int) -> Pins:
    text = files.read_text(path, f"{VARIABLE}'s file of records", MAX_BYTES)
    try:
        records = TypeAdapter(list[_Record]).validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
        raise BadInput(f"{VARIABLE}: {path} is not a file of records: {cause}") from None
    sources = {
        each.hashes["kernel_base"]: each.versions.get("kernel", "")
        for each in records
        if "kernel_base" in each.hashes
    }
    if not sources:
        raise BadInput(f"{VARIABLE}: {path} has no record that names a kernel source")
    found: dict[str, tuple[dict[str, str], dict[str, str]]] = {}
    for each in records:
        compilers, packages = found.setdefault(_ARCHITECTURES.get(each.isa, each.isa), ({}, {}))
        compilers |= each.compilers
        _add(path, packages, each.packages)
    return Pins(path, sources, {name: Origin(*both) for name, both in found.items()})


def _add(path: Path, known: dict[str, str], more: Mapping[str, str]) -> None:
    for name, version in more.items():
        if known.setdefault(name, version) != version:
            raise BadInput(
                f"{VARIABLE}: {path} names two versions of {name}, {known[name]} and {version}; "
                "keep only the records of one"
            )


def _flat(origin: Origin) -> dict[str, str]:
    return {f"compilers.{k}": v for k, v in origin.compilers.items()} | dict(origin.packages)
