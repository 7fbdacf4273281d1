"""What users have kept from a release still opens whole."""

import json
import os
import shutil
import tomllib
from pathlib import Path

import pytest

from wrongpath import api
from wrongpath.catalogue import manifests, servers
from wrongpath.catalogue.attachments import Manifest
from wrongpath.catalogue.machines import load_machine
from wrongpath.catalogue.maps import read_wishes
from wrongpath.catalogue.mitigations import load_mitigation
from wrongpath.catalogue.pocs import load_poc
from wrongpath.catalogue.workloads import load_workload
from wrongpath.commands.registry import STORE
from wrongpath.commands.reporting import write_report
from wrongpath.report.frames import frame, records_in
from wrongpath.report.points import points_of
from wrongpath.studies.results import check
from wrongpath.studies.sweep import file
from wrongpath.studies.sweep.slurm import Slurm
from wrongpath.studies.validate import hardware
from wrongpath.studies.validate.study import compare_loops, compare_windows
from wrongpath.support.typed_file import flat

RELEASED = Path(__file__).parent / "released"
RECORDS = json.loads((RELEASED / "records.json").read_text())


def written(name):
    return tomllib.loads((RELEASED / name).read_text())


def holds(whole, part):
    """Whether `whole` has all that `part` has, at any depth."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], each) for key, each in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_records_keep_every_field_when_read_added_to_and_reported(tmp_path):
    shutil.copy(RELEASED / "records.json", tmp_path)
    STORE.save([RECORDS[0] | {"seed": 99}], {}, tmp_path)
    assert holds(STORE.load([tmp_path])[:-1], RECORDS)
    assert len(api.load(tmp_path)) == len(RECORDS) + 1
    api.report(tmp_path, out=tmp_path, against=RELEASED / "records.json")
    commands = {record["command"] for record in RECORDS}
    assert len(commands) == 11
    assert commands <= STORE.kinds.keys() & {path.stem for path in tmp_path.glob("*.csv")}


def test_a_new_record_replaces_a_released_one_of_its_point(tmp_path):
    shutil.copy(RELEASED / "records.json", tmp_path)
    old = next(each for each in STORE.load([tmp_path]) if each["command"] == "bench")
    new = old | {"layouts": 5, "resolved_machine": load_machine("skylake").model_dump()}
    STORE.save([new], {}, tmp_path)
    kept = STORE.load([tmp_path])
    assert (len(kept), new in kept, old in kept) == (len(RECORDS), True, False)


def test_a_released_record_of_a_patch_does_not_read_as_a_patch_that_is_free(tmp_path):
    old = next(each for each in RECORDS if each["command"] == "bench")
    patched = old | {"mitigation": "none", "overhead": 0.0, "kernel_patches": ["a.patch (0)"]}
    (tmp_path / "records.json").write_text(json.dumps([patched]))
    (record,) = STORE.load([tmp_path])
    assert record["overhead"] is None
    assert "had the patch too" in record["approximations"][-1]


def test_machine_files():
    whole = load_machine(RELEASED / "whole-machine.toml")
    assert holds(flat(whole.model_dump()), flat(written("whole-machine.toml")))
    small = load_machine(RELEASED / "machine.toml")
    assert (small.core.width, small.core.rob_entries, small.l1d.size_kib) == (3, 96, 32)


def test_a_sweep_file():
    sweep = file.read(RELEASED / "sweep.toml")
    kinds = "leak window bench bench verify inject audit smallest crossover"
    assert [part.kind for part in sweep.parts] == kinds.split()
    assert sweep.slurm == Slurm({"partition": "batch", "time": 120}, 16, 256)
    costs = sweep.parts[2].values
    assert (costs["seeds"], costs["split"], costs["runs"]) == ([1, 2, 3], False, 32)
    assert (costs["set"], costs["vary"]) == (
        {"core.scale_queues": True},
        {"l1d.size_kib": [32, 64]},
    )


def test_a_maps_file():
    wishes = read_wishes(RELEASED / "maps.toml")
    assert holds(wishes.model_dump(), written("maps.toml"))


@pytest.mark.parametrize(
    ("kind", "sources", "load"),
    [
        ("poc", ["gadget.c"], load_poc),
        ("workload", ["program.bpf.c", "reference.py"], load_workload),
        ("mitigation", [], load_mitigation),
        ("server", [], lambda path: servers.find_server(path).manifest),
        (
            "attachment",
            [],
            lambda p: manifests.parse(Manifest, "", p / "attachment.toml"),
        ),
    ],
)
def test_manifests(tmp_path, kind, sources, load):
    folder = shutil.copytree(RELEASED / kind, tmp_path / kind)
    for name in sources:
        (folder / name).touch()
    loaded = load(folder)
    for key, value in written(f"{kind}/{kind}.toml").items():
        if key != "format":
            found = getattr(loaded, key)
            found = found.name if isinstance(found, Path) else found
            assert (list(found) if isinstance(value, list) else found) == value


def test_validation_files_are_used_and_not_measured_again(monkeypatch, tmp_path):
    monkeypatch.delattr(hardware, "measure")
    folder = shutil.copytree(RELEASED / "validation", tmp_path / "out")
    assert list(compare_loops([], 1, folder)) == []
    fillers = json.loads((folder / "hardware-windows.json").read_text())["fillers"]
    assert compare_windows([], 1, folder) == {"host": fillers}
    for path in folder.iterdir():
        assert path.read_bytes() == (RELEASED / "validation" / path.name).read_bytes()


@pytest.fixture
def old_report(tmp_path):
    """It has leak.csv and the leak matrix."""
    return shutil.copytree(RELEASED / "report", tmp_path / "out", copy_function=shutil.copy)


def contents_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("command", ["leak", "exec"])
def test_a_released_report_is_replaced_whole(old_report, tmp_path, command):
    records = [record for record in RECORDS if record["command"] == command]
    write_report(records, old_report)
    write_report(records, tmp_path / "new")
    assert contents_of(old_report) == contents_of(tmp_path / "new")


@pytest.mark.parametrize(
    ("name", "edit", "seconds_later"),
    [
        ("leak.csv", lambda text: text + b"a note\n", 0),
        ("leak.csv", lambda text: text.replace(b"\n", b",mine\n"), 0),
        ("leak.csv", lambda text: text.replace(b"rejected", b"refused"), 60),
        ("leak-matrix.svg", lambda text: text.replace(b"PoC", b"Attack"), 60),
        ("leak-matrix.png", lambda _: b"my picture", 0),
        ("report.html", lambda text: text.replace(b"Leakage", b"My leaks"), 60),
    ],
)
def test_what_was_edited_in_a_released_report_stays(old_report, name, edit, seconds_later):
    path = old_report / name
    path.write_bytes(edited := edit(path.read_bytes()))
    os.utime(path, (path.stat().st_mtime + seconds_later,) * 2)
    write_report([record for record in RECORDS if record["status"] == "rejected"], old_report)
    assert path.read_bytes() == edited
    assert [each.name for each in old_report.glob("*.wrongpath.*")] == [
        name.replace(".", ".wrongpath.")
    ]


def test_what_made_a_record_is_neither_a_figure_nor_a_setting(tmp_path):
    old = next(
        each for each in STORE.load([RELEASED / "records.json"]) if each["command"] == "leak"
    )
    assert (old["compilers"], old["packages"]) == ({}, {})
    new = old | {
        "versions": old["versions"] | {"commit": "c0ffee"},
        "compilers": {"kernel": "gcc 12"},
        "packages": {"linux-source-6.12": "6.12.122-1"},
    }
    assert STORE.identity(new) == STORE.identity(old)
    assert [each.moved for each in check.compare([old], [new])] == [[]]
    both = [old, new | {"seed": 99}]
    assert len({point.context for point in points_of(both, STORE.kinds["leak"])}) == 1
    back = records_in(frame(both), STORE.kinds)
    assert [(each["compilers"], each["packages"]) for each in back] == [
        ({}, {}),
        (new["compilers"], new["packages"]),
    ]
    (tmp_path / "records.json").write_text(json.dumps(both))
    api.report(tmp_path, out=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert all(words in page for words in ("c0ffee", "gcc 12", "6.12.122-1"))
