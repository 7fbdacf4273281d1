"""Which compilers and packages made a file, known by its content for as long as a command runs.

Whatever builds or unpacks a file for the guest notes it here, also when it comes from the cache.
A job then has the origins of its members. They are not in the job, whose bytes decide a run.
"""

import functools
import hashlib
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Origin:
    compilers: Mapping[str, str] = field(default_factory=dict)
    """Versions, by what each is for."""
    packages: Mapping[str, str] = field(default_factory=dict)
    """Versions, by Debian's names."""

    def __or__(self, other: "Origin") -> "Origin":
        return Origin(
            dict(sorted({**self.compilers, **other.compilers}.items())),
            dict(sorted({**self.packages, **other.packages}.items())),
        )


_noted: dict[bytes, Origin] = {}


def note(file: bytes | Path, origin: Origin) -> None:
    _noted[_key(file)] = origin


def of(files: Iterable[bytes | Path]) -> Origin:
    """Of all these together. A file that the user brings has none."""
    return functools.reduce(operator.or_, (_noted.get(_key(f), Origin()) for f in files), Origin())


def _key(file: bytes | Path) -> bytes:
    return hashlib.sha256(file.read_bytes() if isinstance(file, Path) else file).digest()
