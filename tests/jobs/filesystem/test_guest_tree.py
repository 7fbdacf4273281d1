"""Folders on their way into the guest."""

import os
import stat

import pytest

from wrongpath.commands.execute.inputs import working_folder
from wrongpath.jobs.filesystem import tree
from wrongpath.jobs.filesystem.sysroot import Sysroot
from wrongpath.support.errors import BadInput


@pytest.fixture
def data(tmp_path):
    for name in ("data/inner/file", "beside/file"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(name)
    return tmp_path / "data"


def test_links_lead_where_they_did_and_none_loops(data, tmp_path):
    links = {"near": data / "inner/file", "far": "../beside/file", "folder": "../beside"}
    for name, target in (links | {"up": "..", "self": "self", "broken": "absent"}).items():
        (data / name).symlink_to(target)
    (tmp_path / "beside/back").symlink_to(data)
    found = working_folder([data])
    assert found.source("/root/data/folder/back/near") == data / "inner/file"
    for name in ("far", "folder/file"):
        assert found.source(f"/root/data/{name}") == tmp_path / "beside/file"
    members = found.members()
    for name in ("near", "up", "self", "broken"):
        assert members[f"root/data/{name}"].kind == stat.S_IFLNK


def test_the_folder_of_results_is_left_out_behind_a_link_too(data, tmp_path):
    (data / "out").symlink_to("../beside")
    found = working_folder([data], without=[tmp_path / "beside"])
    assert list(found.files()) == ["/root/data/inner/file"]


def test_a_sysroots_links_stay_within_it(data, tmp_path):
    (data / "absolute").symlink_to("/inner/file")
    (data / "climbing").symlink_to("../beside/file")
    root = Sysroot(data)
    assert root.locate("/absolute") == data / "inner/file"
    assert root.locate("/climbing") == data / "beside/file"


def test_only_compiled_python_keeps_its_time(data):
    (data / "__pycache__").mkdir()
    for name in ("A.py", "inner/b.py"):
        (data / name).touch()
        os.utime(data / name, (5, 1000))
    times = {name: each.modified for name, each in working_folder([data]).members().items()}
    assert {name: time for name, time in times.items() if time} == {"root/data/A.py": 1000}


def test_a_pipe_is_left_out_of_its_folder_and_refused_by_itself(data):
    os.mkfifo(data / "inner/pipe")
    found = working_folder([data])
    assert (list(found.files()), found.special) == (
        ["/root/data/inner/file"],
        ["/root/data/inner/pipe"],
    )
    with pytest.raises(BadInput, match="inner/pipe is neither"):
        working_folder([data / "inner/pipe"])


@pytest.mark.parametrize(("limit", "cause"), [("MAX_BYTES", "limit"), ("MAX_ENTRIES", "4 files")])
def test_a_folder_past_a_limit_is_refused(data, monkeypatch, limit, cause):
    monkeypatch.setattr(tree, limit, 4)
    with pytest.raises(BadInput, match=cause):
        working_folder([data])
