"""What `replay` makes of a file. The sample's kernel and jobs are empty, so no guest boots."""

import json
import lzma
import tarfile
import tempfile
from pathlib import Path

import pytest

import bundles
from wrongpath import api
from wrongpath.studies.bundle import comparison

SAMPLE = Path(__file__).with_name("format-1.bundle")
JOURNAL = "journals/1.json"


@pytest.fixture
def contents():
    return bundles.members(SAMPLE)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch, empty_cache):
    """No replay leaves anything there, or makes the user's cache."""
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert (list(folder.iterdir()), empty_cache.exists()) == ([], False)


def refusal(path, **options):
    with pytest.raises(api.BadInput) as caught:
        api.replay(path, **options)
    return str(caught.value)


def test_a_bundle_of_format_1_gets_as_far_as_the_boot(contents):
    """So its studies thaw, and it answers each call for a job, a kernel and its command line."""
    stored = json.loads(contents["records.json"])
    records, differences = api.replay(SAMPLE)
    assert records["command"].to_list() == [each["command"] for each in stored]
    assert all("the boot failed" in error for error in records["error"])
    statuses = differences.filter(differences["field"] == "status")
    assert statuses["record"].to_list() == list(range(1, len(stored) + 1))


def test_a_flipped_bit_or_a_cut_anywhere_is_refused(tmp_path):
    whole, path = SAMPLE.read_bytes(), tmp_path / "damaged"
    for at in (*range(6, len(whole), 211), *range(len(whole) - 32, len(whole))):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            assert f"{path} is damaged" in refusal(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is no bundle"),
        (b"[]\n", "is no bundle"),
        (lzma.compress(bytes(10240)), "is no bundle"),
        (lzma.compress(b"text"), "is damaged"),
    ],
    ids=["empty", "json", "tar", "xz"],
)
def test_another_file_is_refused(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    assert cause in refusal(tmp_path / "file")


def test_members_must_be_as_listed(tmp_path, contents):
    def cause(changed, **options):
        return refusal(bundles.write(tmp_path / "b", changed, bundles.listing(contents), **options))

    job = next(name for name in contents if name.startswith("cache/jobs/"))
    assert "not have the hash" in cause(bundles.edited(contents, JOURNAL, "armv85", "armv86"))
    assert "it lacks" in cause({name: each for name, each in contents.items() if name != job})
    assert "not as bundle.json lists" in cause(contents | {"files/more": b""})
    assert "not as bundle.json lists" in cause(contents, links=[job])


@pytest.mark.parametrize(
    "name",
    ["../out", "{}/out", "files/../../out", "cache/jobs/a/../../../../out", "cache/points/a/b"],
)
def test_no_member_leaves_its_folder_or_passes_for_a_finished_run(tmp_path, contents, name):
    path = bundles.write(tmp_path / "b", contents | {name.format(tmp_path): b"x"})
    assert "no bundle has a member" in refusal(path)
    assert not (tmp_path / "out").exists()


def test_limits_and_later_formats_are_refused_by_the_list(tmp_path, contents):
    listed = bundles.listing(contents)
    assert "has format 2" in refusal(bundles.write(tmp_path / "b", {}, listed | {"format": 2}))
    listed["members"][JOURNAL]["size"] = 1 << 40
    assert "the limit is 256 GiB" in refusal(bundles.write(tmp_path / "b", {}, listed))
    header = tarfile.TarInfo("header")
    header.type, header.size = tarfile.XHDTYPE, 1 << 32
    (tmp_path / "b").write_bytes(lzma.compress(header.tobuf()))
    assert "too long" in refusal(tmp_path / "b")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"class": "LeakStudy"', '"class": "Popen"', "no class 'Popen'"),
        ('"class": "Poc"', '"class": "Workload"', "no class 'Workload'"),
        ('"seed": 1', '"seed": "1"', "'1' is no int"),
        ('"seed": 1', '"sown": 1', "no field 'sown'"),
        ('"shipped": "', '"shipped": "../', "no file '../"),
        ('"shipped": "', '"file": "/', "no file '/"),
    ],
)
def test_a_study_chooses_no_class_and_no_path(tmp_path, contents, old, new, cause):
    path = bundles.write(tmp_path / "b", bundles.edited(contents, JOURNAL, old, new))
    assert cause in refusal(path)


def test_a_study_cannot_say_where_to_write(tmp_path, contents):
    journal = json.loads(contents[JOURNAL])
    journal["study"]["plan"]["experiment"] |= {"out": str(tmp_path / "out"), "gem5": ["/bin/false"]}
    api.replay(bundles.write(tmp_path / "b", contents | {JOURNAL: json.dumps(journal).encode()}))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b", "tmp"]


def test_a_job_that_the_bundle_lacks_is_not_built(tmp_path, contents):
    changed = bundles.edited(contents, JOURNAL, '"leak_job ', '"other_job ')
    differences = api.replay(bundles.write(tmp_path / "b", changed)).differences
    assert "missing: the replay needs a leak_job" in differences["replayed"][0]


@pytest.mark.parametrize("engine", ["gem5", "qemu"])
def test_an_engine_that_is_no_sandbox_needs_trust(tmp_path, contents, engine):
    changed = bundles.edited(contents, JOURNAL, '"engine": "builtin"', f'"engine": "{engine}"')
    path = bundles.write(tmp_path / "b", changed)
    assert "add --trust" in refusal(path)
    if engine == "gem5":
        assert "absent does not exist" in refusal(path, trust=True, gem5=[tmp_path / "absent"])


def test_options_that_would_lose_records_or_do_nothing_are_refused(tmp_path):
    (tmp_path / "records.json").write_text("[]")
    assert "name a new --out" in refusal(SAMPLE, out=tmp_path)
    assert "no runs on gem5" in refusal(SAMPLE, gem5=["gem5.opt"])


def test_only_results_count_as_differences(contents):
    stored = next(r for r in json.loads(contents["records.json"]) if r["command"] == "bench")
    build = {"run": "a", "baseline_run": "b", "host_seconds": 9.0, "versions": {}, "later": 1}
    same = stored | build | {"hashes": stored["hashes"] | {"engine": "c"}}
    assert comparison.differences(1, stored, same) == []
    other = same | {"cycles_per_run": 1.0, "counters": stored["counters"] | {"loads": -1}}
    found = comparison.differences(1, stored, other)
    assert {each.field for each in found} == {"cycles_per_run", "counters.loads"}
