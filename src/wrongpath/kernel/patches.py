"""Users' patches of the kernel."""

import re
from collections.abc import Sequence
from pathlib import Path

from wrongpath.support import cache, files
from wrongpath.support.errors import BadInput

MAX_PATCH_BYTES = 16 << 20

_HEADER = re.compile(rb"^--- (\S+).*\n\+\+\+ (\S+).*\n@@ ", re.M)
_NAME = re.compile(rb"[^/]+/((?:[\w+,-][\w+,.-]*/)*[\w+,.-]*\w)")
_BEYOND_PATCH = re.compile(rb"^(rename from|copy from|GIT binary patch|deleted file mode)", re.M)


def touched(patch: bytes) -> list[str]:
    """The files that it changes or adds, from the top of the tree."""
    return [new.partition(b"/")[2].decode() for _, new in _HEADER.findall(patch)]


def read_patches(paths: Sequence[str | Path]) -> dict[str, bytes]:
    """In order, by each one's name and hash."""
    patches = {}
    for path in map(Path, paths):
        files.check_file(path, "the kernel patch", MAX_PATCH_BYTES)
        content = path.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        _check(path, content)
        name = f"{path.name} ({cache.digest(content)[:8]})"
        if name in patches:
            raise BadInput(f"the kernel patch {path} is named twice")
        patches[name] = content if content.endswith(b"\n") else content + b"\n"
    return patches


def _check(path: Path, content: bytes) -> None:
    headers = _HEADER.findall(content)
    if _BEYOND_PATCH.search(content) or any(new == b"/dev/null" for _, new in headers):
        raise BadInput(
            f"{path} renames or deletes a file, or is binary; "
            "apply it to a tree, and name that with --kernel-source"
        )
    if not headers:
        raise BadInput(f"{path} is no patch: make it with git diff or git format-patch")
    for _, new in headers:
        if not _NAME.fullmatch(new):
            name = new.decode(errors="replace")
            raise BadInput(f"{path} changes {name!r}, which is not of the form b/net/core/filter.c")
