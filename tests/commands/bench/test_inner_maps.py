"""Maps of maps, filled by their object or by a file of maps."""

import struct

import pytest

from places import TESTS
from wrongpath import api
from wrongpath.commands.bench.programs.checks import map_digest

pytestmark = pytest.mark.guest

NESTED = TESTS / "programs/bpf/nested.c"
FILLED = """
[maps]
own = [{ key = 1, value = 1 }]
spare = [{ key = 1, value = 20 }]
[inner_maps]
by_index = [{ key = 0 }, { key = 1, map = "spare" }]
by_port = [{ key = 53 }, { key = 80, entries = [{ key = 1, value = 300 }] }]
"""
THREE = """
inner_maps.by_index = [{ key = 0, entries = [
    { key = 1, value = 7 }, { key = 2, value = 7 }, { key = 3, value = 7 },
] }]
"""
RUNS = 32 + 4
TC_ACT_OK, TC_ACT_SHOT = 0, 2


@pytest.fixture
def run(tmp_path):
    def with_maps(
        text, command=api.bench, subject=NESTED, machine="armv85", status="ok", **options
    ):
        (tmp_path / "m.toml").write_text(text)
        experiment = api.Experiment(mitigations=["lpm-stl"], machine=machine)
        (row,) = command(experiment, [subject], maps=tmp_path / "m.toml", **options).to_dicts()
        assert row["status"] == status, row["error"]
        return row

    return with_maps


def holds(row, name, entries):
    (digest,) = (each["digest"] for each in row["map_digests"] if each["map"] == name)
    packed = {struct.pack("<I", key): struct.pack("<Q", value) for key, value in entries.items()}
    return int(digest, 16) == map_digest(packed)


def test_each_slot_gets_its_map_and_each_map_is_compared(run, machine):
    row = run(FILLED, machine=machine, runs=4)
    assert row["retval"] == 321
    expected = {"own": {1: 1}, "spare": {1: 20}, "by_index.0": {}, "by_port.1": {1: 300}}
    for name, entries in expected.items():
        assert holds(row, name, {0: RUNS} | entries), name
    assert holds(row, "by_port.0", {})


def test_the_inner_definition_takes_a_size(run):
    with pytest.raises(api.BadInput, match=r"by_index\.inner has room for 2 entries, not 3"):
        run(THREE)
    row = run(THREE + "sizes.by_index.inner = 4", runs=4)
    assert run(THREE + 'sizes."by_index.inner" = 4', runs=4)["run"] == row["run"]
    assert holds(row, "by_index.0", {0: RUNS, 1: 7, 2: 7, 3: 7})


def test_an_inner_array_without_a_size_gets_the_default_or_the_given_one(run, tmp_path):
    """Linux takes only an array of the definition's very size."""
    text = NESTED.read_text().replace("__uint(max_entries, 2);", "")
    (tmp_path / "mine.c").write_text(text.replace("BPF_MAP_TYPE_HASH)", "BPF_MAP_TYPE_ARRAY)"))
    slots = "inner_maps.by_index = [{ key = 0 }]\n"
    for sizes in ("", 'sizes."by_index.inner" = 4'):
        row = run(slots + sizes, subject=tmp_path / "mine.c", runs=4)
        assert holds(row, "by_index.0", {0: RUNS})
        assert any("by_index.inner" in note for note in row["approximations"]) == (not sizes)


def test_an_attachment_gets_them_and_verify_says_that_they_have_no_effect(run):
    text = "inner_maps.by_index = [{ key = 0, entries = [{ key = 1, value = %d }] }]"
    options = {"subject": "udp-rr", "attach": [NESTED], "runs": 16}
    assert run(text % TC_ACT_OK, **options)["bpf_runs_per_run"] == 2
    assert "does not answer" in run(text % TC_ACT_SHOT, status="error", **options)["error"]
    assert any("have no effect" in note for note in run(text % 0, api.verify)["approximations"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("inner_maps.own = []", "own is no map of maps"),
        ('sizes."own.inner" = 1', "own is no map of maps"),
        ("maps.by_index = []", "under inner_maps"),
        ('maps."by_index.inner" = []', "unknown map 'by_index.inner'"),
        ("inner_maps.by_index = [{ key = 3 }]", "room for 3 entries, not 4"),
        ("inner_maps.by_port = [{ key = 3 }, { key = 3 }]", "the same key"),
        ("inner_maps.by_port = [{ key = 3, map = 'spar' }]", "did you mean 'spare'"),
        ("inner_maps.by_port = [{ key = 3, map = 'array' }]", "differs from the inner definition"),
        ("inner_maps.by_port = [{ key = 3, map = 'own', entries = [] }]", "under maps.own"),
    ],
)
def test_a_wrong_slot_is_refused_with_its_cause(run, text, cause):
    with pytest.raises(api.BadInput, match=cause):
        run(text)
