"""The files in `--out`. A later run takes the host's figures from them."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from wrongpath.support import files, progress
from wrongpath.support.errors import BadInput

FORMAT = 1

_FIGURES = TypeAdapter(dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]])
_OWN_START = b'{\n "format": '


def read(path: Path, key: str, names: Iterable[str]) -> dict[str, float]:
    """What an earlier run's file has under `key`: a figure for each of these names."""
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] == FORMAT and _FIGURES.validate_python(saved[key]).keys() == set(names):
            return dict(saved[key])
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise BadInput(f"{path} does not hold the figures of these loops: remove it")


def write(path: Path, content: Mapping[str, Any]) -> None:
    """Under another name, if a file of the user's has this one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    while path.exists() and not path.read_bytes().startswith(_OWN_START):
        progress.note(f"{path} is yours, and stays")
        path = path.with_suffix(".wrongpath.json")
    text = json.dumps({"format": FORMAT, **content}, indent=1)
    files.write_atomically(path, f"{text}\n".encode())
