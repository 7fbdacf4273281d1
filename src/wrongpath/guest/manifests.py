"""Finding and reading the manifest of a PoC or a workload."""

import difflib
import tomllib
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from wrongpath.errors import BadInput

MAX_MANIFEST_BYTES = 64 << 10


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    format: Literal[1]
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=64)
    description: str
    source: str


M = TypeVar("M", bound=Manifest)


def shipped(root: Path, file_name: str) -> dict[str, Path]:
    """The manifests in the folders under `root`, by the folder's name."""
    return dict(sorted((path.parent.name, path) for path in root.glob(f"*/{file_name}")))


def locate(kind: str, name_or_path: str | Path, root: Path, file_name: str) -> Path:
    """A shipped name wins over a path of the same spelling; `./NAME` is always a path."""
    known = shipped(root, file_name)
    if isinstance(name_or_path, str) and name_or_path in known:
        return known[name_or_path]
    path = Path(name_or_path)
    try:
        if name_or_path and path.is_dir():
            return path / file_name
        if name_or_path and path.exists():
            return path
    except OSError as error:
        raise BadInput(f"cannot read {kind} {path}: {error.strerror}") from error
    near = difflib.get_close_matches(str(name_or_path), known, n=1)
    hint = f"did you mean {near[0]!r}?" if near else f"known: {', '.join(known)}"
    raise BadInput(f"no {kind} or file is named {str(name_or_path)!r}; {hint}")


def read_limited(path: Path, limit: int) -> bytes:
    """The content of a user's file, which must be a plain one of at most `limit` bytes."""
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise BadInput(f"{path} is not a plain file")
        if size > limit:
            raise BadInput(f"{path} has {size:,} bytes; the limit is {limit:,}")
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error


def parse(model: type[M], path: Path) -> M:
    try:
        return model.model_validate(tomllib.loads(read_limited(path, MAX_MANIFEST_BYTES).decode()))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"{path} is not valid TOML: {error}") from error
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise BadInput(f"{path}: {'; '.join(faults)}") from error


def beside(manifest: Path, name: str) -> Path:
    """A file that a manifest names."""
    path = (manifest.parent / name).absolute()
    if not path.is_file():
        raise BadInput(f"{manifest} names {name!r}, but {path} is not a file")
    return path
