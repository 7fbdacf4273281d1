"""Finding and reading the manifest of a PoC, a workload, a server or an attachment."""

import os
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from wrongpath.support import files
from wrongpath.support.errors import BadInput, unknown

MAX_FILE_BYTES = 16 << 20


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Named(Table):
    format: Literal[1]
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=64)
    description: str


class Manifest(Named):
    source: str


M = TypeVar("M", bound=BaseModel)


def shipped(root: Path, file_name: str) -> dict[str, Path]:
    """The manifests in the folders under `root`, by the folder's name."""
    return dict(sorted((path.parent.name, path) for path in root.glob(f"*/{file_name}")))


def locate(kind: str, name_or_path: str | Path, root: Path, file_name: str) -> Path:
    """A shipped name wins over a path of the same spelling; `./NAME` is always a path."""
    known = shipped(root, file_name)
    if isinstance(name_or_path, str):
        if name_or_path in known:
            return known[name_or_path]
        if not (files.looks_like_path(name_or_path) or os.path.isdir(name_or_path)):  # noqa: PTH112
            raise unknown(kind, name_or_path, known)
    path = Path(name_or_path)
    return path / file_name if os.path.isdir(path) else path  # noqa: PTH112 (never raises)


def parse(model: type[M], what: str, path: Path) -> M:
    try:
        return model.model_validate(files.read_toml(path, what))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise BadInput(f"{path}: {'; '.join(faults)}") from error


def beside(manifest: Path, name: str) -> Path:
    """A file that a manifest names."""
    path = (manifest.parent / name).absolute()
    files.check_file(path, f"{manifest}: the file", MAX_FILE_BYTES)
    return path
