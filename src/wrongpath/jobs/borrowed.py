"""The files that a workload takes from Linux's source."""

import re
from collections.abc import Sequence
from pathlib import Path

from wrongpath.kernel.base import extract_files
from wrongpath.support import cache

_INCLUDE = re.compile(rb"^[ \t]*#[ \t]*include\b.*", re.M)


def borrow(
    names: Sequence[str], kernel_source: str | Path | None, without_includes: bool = False
) -> Path | None:
    """A cached folder with these files, if there are any."""
    if not names:
        return None
    whole = extract_files(kernel_source, names)
    if not without_includes:
        return whole

    def drop_includes(folder: Path) -> None:
        for path in whole.iterdir():
            (folder / path.name).write_bytes(_INCLUDE.sub(b"", path.read_bytes()))

    return cache.cached("linux-files", cache.digest(_INCLUDE.pattern, whole), drop_includes)
