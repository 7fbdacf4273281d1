"""A job's archive: "newc" cpio, which both the stub init and Linux itself can unpack."""

import stat
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple


class Member(NamedTuple):
    content: bytes
    mode: int = 0o644


def pack(members: Mapping[str, Member]) -> bytes:
    """Equal members give equal bytes. Paths are relative to the guest's root."""
    folders = {str(parent) for path in members for parent in PurePosixPath(path).parents} - {"."}
    entries = [(path, stat.S_IFDIR | 0o755, b"") for path in sorted(folders)]
    entries += [(path, stat.S_IFREG | m.mode, m.content) for path, m in sorted(members.items())]
    entries.append(("TRAILER!!!", 0, b""))
    return b"".join(_entry(inode, *entry) for inode, entry in enumerate(entries, 1))


def _entry(inode: int, path: str, mode: int, content: bytes) -> bytes:
    name = path.encode(errors="surrogateescape") + b"\0"
    # Owner, group, time, device numbers and checksum are all zero; there is one link.
    fields = (inode, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name), 0)
    return _pad(b"070701" + b"".join(b"%08x" % f for f in fields) + name) + _pad(content)


def _pad(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)
