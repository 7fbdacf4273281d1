"""The lab's own commit. The wheel's build runs this file too, so it imports nothing of the lab."""

import functools
import subprocess
from pathlib import Path

FILE = "COMMIT"
"""A wheel has it among its data."""
UNKNOWN = "unknown"

# Records, pages and a user's own files in the checkout make no other lab.
_PARTS = (
    *("src", "engine", "examples/hive", "gem5-configs", "guest", "kernels"),
    *("machines", "papers", "pocs", "workloads"),
)


@functools.cache
def commit(root: Path) -> str:
    """Of a checkout or of a wheel's data. It ends in `-dirty` if the lab differs from it."""
    if (root / FILE).is_file():
        return (root / FILE).read_text().strip()
    # Without this, git would answer for any repository that lies above.
    if not (root / ".git").exists():
        return UNKNOWN
    try:
        head = _git(root, "rev-parse", "HEAD")
        changes = _git(root, "status", "--porcelain", "--untracked-files=normal", "--", *_PARTS)
    except (OSError, subprocess.CalledProcessError):
        return UNKNOWN
    return head + "-dirty" * bool(changes)


def _git(root: Path, *words: str) -> str:
    argv = ["git", "--no-optional-locks", "-C", str(root), *words]
    return subprocess.run(argv, capture_output=True, check=True).stdout.decode("latin-1").strip()
