"""The files that a workload takes from Linux's source."""

import re
from pathlib import Path

from wrongpath import cache
from wrongpath.guest.workloads import Workload

_INCLUDE = re.compile(rb"^[ \t]*#[ \t]*include\b.*", re.M)


def borrow(workload: Workload, kernel_source: str | Path | None) -> Path | None:
    """A cached folder with its `linux_files`, if it has any."""
    if not workload.linux_files:
        return None
    # The kernel package imports this one, for the stub init.
    from wrongpath.kernel.base import extract_files

    whole = extract_files(kernel_source, workload.linux_files)
    if not workload.drop_includes:
        return whole

    def drop_includes(folder: Path) -> None:
        for path in whole.iterdir():
            (folder / path.name).write_bytes(_INCLUDE.sub(b"", path.read_bytes()))

    return cache.cached("linux-files", cache.digest(_INCLUDE.pattern, whole), drop_includes)
