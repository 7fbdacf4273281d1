"""A job's archive: "newc" cpio, which both the stub init and Linux itself can unpack."""

import stat
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

_TRAILER = "TRAILER!!!"
_MAGIC = b"070701"
_HEADER_BYTES = 110


class Member(NamedTuple):
    content: bytes
    mode: int = 0o644
    kind: int = stat.S_IFREG
    """The stub init knows no links, and keeps no times."""
    modified: int = 0


def pack(members: Mapping[str, Member]) -> bytes:
    """Equal members give equal bytes. Paths are relative to the guest's root."""
    return b"".join(_pieces(members))


def followed_by(archive: bytes, path: str, members: Mapping[str, Member]) -> bytes:
    """Add a second archive, whose only file is an archive of these members."""
    inner = list(_pieces(members))
    header = _header(1, path, stat.S_IFREG | 0o644, sum(map(len, inner)))
    return b"".join([archive, header, *inner, _header(2, _TRAILER, 0, 0)])


def files(archive: bytes) -> Iterator[tuple[str, bytes]]:
    """The paths and contents of what `pack` or `followed_by` has made."""
    at, is_first = 0, True
    while at < len(archive):
        size, name_bytes = (int(archive[at + n : at + n + 8], 16) for n in (54, 94))
        name_end = at + _HEADER_BYTES + name_bytes
        path = archive[at + _HEADER_BYTES : name_end - 1].decode(errors="surrogateescape")
        start = name_end + -name_end % 4
        content, at = archive[start : start + size], start + size + -size % 4
        if path == _TRAILER:
            is_first = False
        elif not is_first:
            yield from files(content)
        else:
            yield path, content


def _pieces(members: Mapping[str, Member]) -> Iterator[bytes]:
    folders = {str(parent) for path in members for parent in PurePosixPath(path).parents} - {"."}
    folders |= {path for path, member in members.items() if member.kind == stat.S_IFDIR}
    entries = [(path, Member(b"", 0o755, stat.S_IFDIR)) for path in sorted(folders)]
    entries += [(path, members[path]) for path in sorted(members.keys() - folders)]
    entries.append((_TRAILER, Member(b"", 0, 0)))
    for inode, (path, (content, mode, kind, modified)) in enumerate(entries, 1):
        yield _header(inode, path, kind | mode, len(content), modified)
        yield content
        yield _padding(content)


def _header(inode: int, path: str, mode: int, size: int, modified: int = 0) -> bytes:
    name = path.encode(errors="surrogateescape") + b"\0"
    # Owner, group, device numbers and checksum are all zero; there is one link.
    fields = (inode, mode, 0, 0, 1, modified, size, 0, 0, 0, 0, len(name), 0)
    header = _MAGIC + b"".join(b"%08x" % f for f in fields) + name
    return header + _padding(header)


def _padding(data: bytes) -> bytes:
    return bytes(-len(data) % 4)
