"""The content cache."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from wrongpath.support import cache
from wrongpath.support.errors import BadInput, RunFailed

pytestmark = pytest.mark.usefixtures("empty_cache")


def test_a_digest_follows_content_and_not_place(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text("one")
    assert cache.digest(tmp_path / "a") == cache.digest(tmp_path / "b")
    (tmp_path / "b" / "file").write_text("two")
    assert cache.digest(tmp_path / "a") != cache.digest(tmp_path / "b")
    assert cache.digest("ab", "c") != cache.digest("a", "bc")


def test_an_entry_is_built_once_however_many_ask():
    built = []
    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: cache.cached("kind", "key", built.append), range(8)))
    assert (len(built), len(folders)) == (1, 1)


def test_a_failed_build_stores_nothing_and_keeps_the_old_entry():
    def fail(folder):
        (folder / "file").write_text("half")
        raise RunFailed("no")

    with pytest.raises(RunFailed):
        cache.cached("kind", "key", fail)
    assert not cache.entry_path("kind", "key").exists()
    entry = cache.cached("kind", "key", lambda folder: (folder / "file").write_text("whole"))
    with pytest.raises(RunFailed):
        cache.cached("kind", "key", fail, fresh=True)
    assert (entry / "file").read_text() == "whole"


def test_a_cache_that_cannot_be_written_says_what_to_do(empty_cache):
    empty_cache.write_text("a file")
    with pytest.raises(BadInput, match="WRONGPATH_CACHE"):
        cache.cached("kind", "key", print)


def test_an_untouched_cache_is_read_and_not_written(empty_cache):
    def entry(key, text, **options):
        return cache.cached("kind", key, lambda out: (out / "file").write_text(text), **options)

    entry("old", "kept")
    before = sorted(empty_cache.rglob("*"))
    with cache.untouched():
        found = [entry("old", "no"), entry("new", "new"), entry("old", "fresh", fresh=True)]
        assert [(each / "file").read_text() for each in found] == ["kept", "new", "fresh"]
    assert [each.exists() for each in found] == [True, False, False]
    assert (sorted(empty_cache.rglob("*")), (found[0] / "file").read_text()) == (before, "kept")
