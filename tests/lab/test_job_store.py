"""Packing jobs once, and knowing them without packing."""

from types import SimpleNamespace

import pytest

from wrongpath.lab.job_store import JobStore
from wrongpath.support import cache
from wrongpath.support.paths import data_root

SEEDS = range(1, 21)


@pytest.fixture
def jobs(tmp_path, empty_cache):
    """Gives the jobs of some seeds, each asked for twice, and how many it packed."""
    source, packed = tmp_path / "source", []
    source.write_text("one")

    def pack(subject, seed, *, secret):
        packed.append(seed)
        return subject.source.read_bytes() + secret + bytes([seed])

    def of(seeds, *, is_dry, source=source):
        packed.clear()
        store, subject = JobStore(is_dry), SimpleNamespace(source=source)
        paths = [store.get(pack, subject, seed, secret=bytes(seed)) for seed in [*seeds] * 2]
        assert paths[: len(seeds)] == paths[len(seeds) :]
        return paths[: len(seeds)], len(packed)

    return of


def test_a_dry_run_packs_one_job_of_a_user_s_none_of_the_lab_s_and_writes_nothing(
    jobs, empty_cache
):
    paths, packed = jobs(SEEDS, is_dry=True, source=data_root() / "pocs/pht/gadget.c")
    assert (len(set(paths)), packed) == (20, 0)
    paths, packed = jobs(SEEDS, is_dry=True)
    assert (len(set(paths)), packed, empty_cache.exists()) == (20, 1, False)


def test_a_dry_run_knows_the_jobs_that_were_stored_until_their_source_changes(jobs, tmp_path):
    stored, packed = jobs(SEEDS[5:], is_dry=False)
    assert (stored[0].read_bytes(), packed) == (b"one" + bytes(6) + b"\6", 1 + 15)
    expected, packed = jobs(SEEDS, is_dry=True)
    assert (expected[5:], packed) == (stored, 1)
    assert not any(path.exists() for path in expected[:5])
    (tmp_path / "source").write_text("two")
    jobs([1], is_dry=False)
    assert [path.exists() for path in jobs(SEEDS, is_dry=True)[0]] == [True] + [False] * 19


def test_a_damaged_list_is_made_again(jobs):
    stored, _ = jobs(SEEDS, is_dry=False)
    (listing,) = cache.entry_path("recipes", "").iterdir()
    listing.write_bytes(b"\xff{")
    assert jobs(SEEDS, is_dry=False)[0] == stored == jobs(SEEDS, is_dry=True)[0]
