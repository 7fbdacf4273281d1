"""Unpacking what a guest has sent, which may be anything."""

import io
import tarfile

import pytest

from wrongpath.commands.execute import written
from wrongpath.support.errors import RunFailed


def send(folder, name, content=b"42\n", **fields):
    with tarfile.open(folder / written.ARCHIVE, "w") as archive:
        member = tarfile.TarInfo(name)
        for field, value in {"size": len(content), **fields}.items():
            setattr(member, field, value)
        archive.addfile(member, io.BytesIO(content))


def test_an_edited_file_stays_and_the_run_gets_another_folder(tmp_path):
    send(tmp_path, "root/answer", mode=0o4755)
    first = written.unpack(tmp_path, tmp_path / "files", "run")
    assert (first / "root/answer").stat().st_mode & 0o4100 == 0o100
    assert written.unpack(tmp_path, tmp_path / "files", "run") == first
    (first / "root/answer").write_text("42\nmine")
    second = written.unpack(tmp_path, tmp_path / "files", "run")
    assert [(each / "root/answer").read_text() for each in (first, second)] == ["42\nmine", "42\n"]
    assert sorted(path.name for path in first.parent.iterdir()) == ["run", "run-2"]


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("../../outside", {}),
        ("{}/outside", {}),
        (".", {}),
        ("link", {"type": tarfile.SYMTYPE, "linkname": "..", "size": 0}),
        ("pipe", {"type": tarfile.FIFOTYPE, "size": 0}),
    ],
)
def test_nothing_leaves_the_folder(tmp_path, name, fields):
    send(tmp_path, name.format(tmp_path), **fields)
    with pytest.raises(RunFailed, match="no plain file"):
        written.unpack(tmp_path, tmp_path / "files", "run")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["files", written.ARCHIVE]


def test_an_archive_that_is_cut_short_is_an_error(tmp_path):
    send(tmp_path, "long", bytes(5000))
    path = tmp_path / written.ARCHIVE
    path.write_bytes(path.read_bytes()[:2048])
    with pytest.raises(RunFailed, match="damaged"):
        written.names(tmp_path)
