"""The commit that records name."""

import subprocess

import pytest

from wrongpath.support import commit

of = commit.commit.__wrapped__


@pytest.fixture
def head(tmp_path):
    (tmp_path / "pocs").mkdir()
    (tmp_path / "pocs/gadget.c").write_text("one")
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], ["commit", "-m", "One"], ["rev-parse", "HEAD"]):
        output = subprocess.run([*git, *words], check=True, capture_output=True, text=True).stdout
    return output.strip()


@pytest.mark.parametrize(
    ("written", "mark"), [("study.toml", ""), ("pocs/gadget.c", "-dirty"), ("pocs/new.h", "-dirty")]
)
def test_only_a_change_of_the_lab_makes_it_dirty(tmp_path, head, written, mark):
    (tmp_path / written).write_text("two")
    assert of(tmp_path) == head + mark


def test_another_repository_s_commit_is_not_taken(tmp_path, head):
    assert of(tmp_path / "pocs") == "unknown"


def test_without_git_it_is_unknown(tmp_path, head, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert of(tmp_path) == "unknown"
