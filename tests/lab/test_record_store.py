"""Records on disk, as tables and as frames."""

import gzip
import json

import pytest

from wrongpath import api
from wrongpath.catalogue.machines import load_machine
from wrongpath.commands import reporting
from wrongpath.commands.bench.record import Bench
from wrongpath.commands.registry import STORE
from wrongpath.commands.window.record import Window
from wrongpath.lab import record_store as store
from wrongpath.model.record import Context
from wrongpath.support.errors import BadInput


def record(workload="stack", cycles=10.0, **settings):
    context = Context(
        command="bench",
        engine="builtin",
        machine="armv85",
        isa="arm64",
        mitigation="none",
        knock_out=False,
        barrier=None,
        seed=1,
        settings={f"core.{key}": value for key, value in settings.items()},
        gem5_params=[],
        resolved_machine=load_machine("armv85").model_dump(),
        boot_args="",
        versions={},
        hashes={},
        run="abc",
        host_seconds=1.0,
        host_detailed_seconds=None,
        detailed_instructions=None,
    )
    bench = Bench(workload=workload, origin="", mode="warm", runs=1, cycles_per_run=cycles)
    return context.model_dump() | bench.model_dump() | {"counters": {"loads": 2}}


def test_one_command_keeps_the_answers_of_two_builds_until_a_later_one_replaces_both(tmp_path):
    builds = [record() | {"hashes": {"kernel": name}} for name in "abc"]
    STORE.save(builds[:2], {}, tmp_path)
    STORE.save([record("hash")], {}, tmp_path)
    assert STORE.load([tmp_path]) == [*builds[:2], record("hash")]
    STORE.save(builds[2:], {}, tmp_path)
    STORE.save([builds[2] | {"status": "error"}], {}, tmp_path)
    assert STORE.load([tmp_path]) == [builds[2], record("hash")]


SPLIT = {"program_cycles_per_run": 7.0, "checks_cycles_per_run": 3.0}


def test_a_cost_that_is_now_withheld_does_not_stay(tmp_path):
    withheld = record(cycles=None) | {"withheld": True, "hashes": {"engine": "new"}}
    for each in (record() | SPLIT, withheld):
        STORE.save([each], {}, tmp_path)
    assert STORE.load([tmp_path]) == [withheld]


@pytest.mark.parametrize(
    ("richer", "poorer"),
    [
        (SPLIT, {}),
        ({"alternative": "lazily", "alternative_overhead": 0.1}, {}),
        ({}, {"status": "error"}),
        ({}, {"status": "not-loaded"}),
        ({"status": "rejected"}, {"status": "error"}),
    ],
)
def test_a_poorer_record_never_replaces_a_richer(tmp_path, richer, poorer):
    good, bad = record() | richer, record() | poorer
    for name, saves in {"a": [[good], [bad]], "b": [[bad], [good]], "c": [[good, bad]]}.items():
        for records in saves:
            STORE.save(records, {}, tmp_path / name)
        assert STORE.load([tmp_path / name]) == [good]
    STORE.save([bad], {}, tmp_path / "d")
    assert STORE.load([tmp_path]) == [good]

    rebuilt = {"hashes": {"kernel": "new"}}
    STORE.save([bad | rebuilt], {}, tmp_path / "a")
    assert STORE.load([tmp_path / "a"]) == [good, bad | rebuilt]
    STORE.save([good | rebuilt], {}, tmp_path / "a")
    assert STORE.load([tmp_path / "a"]) == [good | rebuilt]


def test_other_numbers_of_layouts_are_other_points(tmp_path):
    for fields in ({}, {"layouts": 5}, {"layouts": 1}):
        STORE.save([record() | fields], {}, tmp_path)
    assert [each["layouts"] for each in STORE.load([tmp_path])] == [1, 5]


def test_whatever_is_saved_can_be_read(tmp_path):
    """44 runs of `exec` that each print a MiB of NULs make such a file."""
    large = record("not UTF-8: \udcff") | {"log": "\0" * (44 << 20)}
    STORE.save([large], {}, tmp_path)
    assert (tmp_path / "records.json").stat().st_size > 256 << 20
    STORE.check_folder(tmp_path)
    assert STORE.load([tmp_path]) == [large]
    (tmp_path / "records.json").unlink()


def test_a_folder_gathers_records_and_a_repeat_replaces_its_own(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "console.log").write_text("hello")
    STORE.save([record("stack"), record("hash")], {"abc": tmp_path / "run"}, tmp_path / "out")
    STORE.save([record("stack", 20.0), record("stack", width=2)], {}, tmp_path / "out")
    assert STORE.load([tmp_path]) == [record("stack", 20.0), record("hash"), record(width=2)]
    assert (tmp_path / "out" / "runs" / "abc" / "console.log").read_text() == "hello"


def test_windows_with_different_paddings_are_kept_and_shown(tmp_path, capsys):
    windows = [
        record()
        | Window(trigger="pht", padding=padding, chain_misses=37).model_dump()
        | {"command": "window"}
        for padding in ("nop", "store")
    ]
    for window in windows:
        STORE.save([window], {}, tmp_path)
    assert STORE.load([tmp_path]) == windows
    reporting.show(windows)
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("nop", "store", "misses", "37"))


def test_a_record_that_is_named_twice_counts_once(tmp_path):
    STORE.save([record()], {}, tmp_path)
    assert STORE.load([tmp_path, tmp_path / "records.json"]) == [record()]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[{", "not valid JSON"),
        ("{}", "not a JSON array"),
        ("[1]", "record 1 is not a wrongpath record"),
        (json.dumps([record() | {"format": 2}]), "has format 2"),
        (json.dumps([record(), record() | {"cycles_per_run": "5"}]), "record 2: cycles_per_run"),
        (json.dumps([record(cycles=float("nan"))]), "NaN is not a number"),
    ],
    ids=["cut", "object", "number", "newer", "text", "nan"],
)
def test_a_wrong_file_is_neither_read_nor_overwritten(tmp_path, content, message):
    (tmp_path / "records.json").write_text(content)
    with pytest.raises(BadInput, match=message):
        STORE.load([tmp_path])
    with pytest.raises(BadInput, match=message):
        STORE.save([record()], {}, tmp_path)
    assert (tmp_path / "records.json").read_text() == content


def test_a_frame_has_a_column_for_each_setting_and_counter():
    frame = api.frame([record(cycles=None), record(width=2)])
    rows = frame.select("core.width", "counters.loads", "cycles_per_run").rows()
    assert rows == [(None, 2, None), (2, 2, 10.0)]


def test_a_table_shows_names_as_they_are_and_numbers_whole(capsys):
    reporting.show([record("[bold]x[/]", 1234567.0, width=2), record("y" * 200, width=4)])
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("[bold]x[/]", "y" * 200, "1,234,567.0", "width"))


def test_compressed_records_load_and_damaged_or_huge_ones_are_refused(tmp_path, monkeypatch):
    packed = gzip.compress(store.to_json([record()]).encode())
    (tmp_path / "records.json.gz").write_bytes(packed)
    assert STORE.load([tmp_path]) == [record()]
    monkeypatch.setattr(store, "MAX_UNPACKED_BYTES", len(packed))
    with pytest.raises(BadInput, match="unpacks to more than"):
        STORE.load([tmp_path])
    (tmp_path / "records.json.gz").write_bytes(packed[:50])
    with pytest.raises(BadInput, match="cannot be unpacked"):
        STORE.load([tmp_path])
