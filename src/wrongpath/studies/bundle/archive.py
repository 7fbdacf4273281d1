"""A bundle's file: a tar archive in xz, whose first member lists the others with their hashes.

Jobs have most of their bytes in common, and xz's long window finds that.
"""

import contextlib
import hashlib
import io
import json
import lzma
import os
import re
import shutil
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Literal

from pydantic import BaseModel, NonNegativeInt, ValidationError

from wrongpath.support import files
from wrongpath.support.errors import BadInput

FORMAT = 1
LIST_FILE = "bundle.json"
MAX_MEMBERS = 500_000
MAX_UNPACKED_BYTES = 256 << 30

_MAX_READ_BYTES = 128 << 20
_PIECE_BYTES = 1 << 20
_FILTERS = [{"id": lzma.FILTER_LZMA2, "preset": 1, "dict_size": 32 << 20}]
_XZ_MAGIC = b"\xfd7zXZ\0"
_FOR_PEOPLE = re.compile(r"README\.txt|SOURCES\.txt|(files|sources)/.+", re.DOTALL)
_FOR_REPLAY = re.compile(
    r"records\.json|parts\.json|journals/[0-9]{1,6}\.json"
    r"|cache/(jobs|kernels|checkpoints)/[0-9a-f]{1,64}(/\.?\w[\w.+-]{0,99}){1,4}",
    re.ASCII,
)
"""All that is ever unpacked. No finished run is among it."""


class _Member(BaseModel):
    size: NonNegativeInt
    sha256: str


class _List(BaseModel):
    format: Literal[1]
    members: dict[str, _Member]


class _Stream(lzma.LZMAFile):
    def read(self, size: int | None = -1) -> bytes:
        """tarfile reads a header into memory, however long it says that it is."""
        if size is None or not 0 <= size <= _MAX_READ_BYTES:
            raise ValueError("a header or the list of members is too long")
        return super().read(size)


def check_target(path: Path) -> None:
    """A bundle takes the place of nothing but a bundle."""
    files.check_writable(path.parent)
    if os.path.lexists(path):
        try:
            with _opened(path):
                pass
        except BadInput:
            raise BadInput(f"{path} exists, and is no bundle; name another --out") from None


def write(path: Path, members: Mapping[str, bytes | Path]) -> None:
    listed = {}
    for name, content in members.items():
        with _reading(content) as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            listed[name] = _Member(size=file.seek(0, os.SEEK_END), sha256=digest)
    _check_size(listed, "the bundle")
    for name in filter(_is_strange, listed):
        raise BadInput(f"a bundle cannot hold a file that is named {name!r}")
    head = _List(format=1, members=listed).model_dump_json(indent=1).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        files.replacing(path) as target,
        lzma.open(target, "wb", filters=_FILTERS) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        for name, content in {LIST_FILE: head, **members}.items():
            info = tarfile.TarInfo(name)
            info.size = listed[name].size if name in listed else len(head)
            with _reading(content) as file:
                archive.addfile(info, file)


def unpack(path: Path, folder: Path) -> None:
    """Check every member, and put those that a replay needs into the empty `folder`."""
    with _opened(path) as (stream, archive):
        left = _listed(path, archive)
        needed, free = sum(each.size for each in left.values()), shutil.disk_usage(folder).free
        if needed > free:
            raise BadInput(
                f"{path} unpacks to {needed >> 20:,} MiB, and {folder.parent} has room for "
                f"{free >> 20:,}; set TMPDIR to a larger place"
            )
        while info := archive.next():
            expected = left.pop(info.name, None)
            if expected is None or not info.isreg() or info.size != expected.size:
                raise ValueError(f"{info.name!r:.100} is not as {LIST_FILE} lists it")
            target = folder / info.name if _FOR_REPLAY.fullmatch(info.name) else None
            if _copied(archive, info, target) != expected.sha256:
                raise ValueError(f"{info.name!r:.100} does not have the hash in {LIST_FILE}")
        if left:
            raise ValueError(f"it lacks {min(left)!r:.100}")
        # Only the stream's end has xz's own checksum.
        if stream.read(_PIECE_BYTES).strip(b"\0") or stream.read(1):
            raise ValueError("something follows its last member")


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[_Stream, tarfile.TarFile]]:
    files.check_file(path, "the bundle", MAX_UNPACKED_BYTES)
    foreign = BadInput(f"{path} is no bundle; `wrongpath bundle DIR --out FILE` makes one")
    with path.open("rb") as file:
        if file.read(len(_XZ_MAGIC)) != _XZ_MAGIC:
            raise foreign
    try:
        with _Stream(path) as stream, tarfile.TarFile(fileobj=stream) as archive:
            if archive.firstmember is None or archive.firstmember.name != LIST_FILE:  # type: ignore[attr-defined]
                raise foreign
            yield stream, archive
    except EOFError:
        raise BadInput(f"{path} is damaged: it is cut short") from None
    except (lzma.LZMAError, tarfile.TarError, ValueError, RecursionError) as error:
        raise BadInput(f"{path} is damaged: {error}") from None
    except (FileExistsError, NotADirectoryError):
        raise BadInput(f"{path} is damaged: two of its members collide") from None


def _listed(path: Path, archive: tarfile.TarFile) -> dict[str, _Member]:
    info = archive.next()
    if info is None or not info.isreg() or info.size > _MAX_READ_BYTES:
        raise ValueError(f"{LIST_FILE} is no file, or is too long")
    data = json.loads(_content(archive, info).read())
    if isinstance(data, dict) and data.get("format", FORMAT) != FORMAT:
        raise BadInput(f"{path} has format {data['format']!r:.20}; this version reads {FORMAT}")
    try:
        members = _List.model_validate(data).members
    except ValidationError as error:
        raise ValueError(f"{LIST_FILE}: {error.errors()[0]['msg']}") from None
    _check_size(members, str(path))
    for name in filter(_is_strange, members):
        raise ValueError(f"no bundle has a member {name!r:.100}")
    return members


def _is_strange(name: str) -> bool:
    return ".." in name.split("/") or not any(e.fullmatch(name) for e in (_FOR_PEOPLE, _FOR_REPLAY))


def _check_size(members: Mapping[str, _Member], what: str) -> None:
    if len(members) > MAX_MEMBERS:
        raise BadInput(f"{what} has {len(members):,} files; the limit is {MAX_MEMBERS:,}")
    if (size := sum(each.size for each in members.values())) > MAX_UNPACKED_BYTES:
        limit = MAX_UNPACKED_BYTES >> 30
        raise BadInput(f"{what} unpacks to {size >> 30:,} GiB; the limit is {limit} GiB")


def _reading(content: bytes | Path) -> io.BytesIO | io.BufferedReader:
    return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")


def _content(archive: tarfile.TarFile, info: tarfile.TarInfo) -> IO[bytes]:
    file = archive.extractfile(info)
    assert file is not None
    return file


def _copied(archive: tarfile.TarFile, info: tarfile.TarInfo, target: Path | None) -> str:
    """Returns its hash. The copy has neither its owner nor its mode."""
    total, source = hashlib.sha256(), _content(archive, info)
    if target:
        target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("xb") if target else contextlib.nullcontext() as copy:
        while piece := source.read(_PIECE_BYTES):
            total.update(piece)
            if copy:
                copy.write(piece)
    return total.hexdigest()
