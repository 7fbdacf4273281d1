"""Fault injection, end to end."""

import csv
import json

import pytest

from wrongpath import api
from wrongpath.commands.inject.job import TARGETS

pytestmark = pytest.mark.guest

COUNT = 904
TRACING = {"kprobe", "tracepoint"}
NO_MTE = {"features.mte": False}


def kinds(rows, *outcomes):
    """Those of the carriers that had any of these outcomes."""
    return {
        kind
        for row in rows
        for kind, counts in row["carriers"].items()
        if any(counts[outcome] for outcome in outcomes)
    }


def inject(mitigation, count=COUNT, **options):
    """The rows of one campaign, by region and aim."""
    rows = api.inject(api.Experiment(mitigations=[mitigation], **options), count).to_dicts()
    assert [(row["status"], row["error"]) for row in rows] == [("ok", None)] * len(TARGETS)
    assert sum(row["injected"] + row["refused"] for row in rows) == count
    if count == COUNT:
        assert kinds(rows, "contained", "escaped", "refused") == set(rows[0]["carriers"])
        refused = TRACING if mitigation.startswith("beebox") else set()
        assert set(rows[0]["carriers"]) - kinds(rows, "contained", "escaped") == refused
        expected = sum(row["carriers"][kind]["refused"] for row in rows for kind in refused)
        assert sum(row["refused"] for row in rows) == expected
    for row in rows:
        assert row["loads_injected"] > 0 < row["stores_injected"]
        assert row["loads_injected"] + row["stores_injected"] == row["injected"]
        assert row["loads_contained"] + row["stores_contained"] == row["contained"]
        assert row["faulted"] + row["redirected"] == row["contained"]
    return {(row["region"], row["aim"]): row for row in rows}


def open_targets(rows):
    """Those that every injection reached. None may reach the others."""
    assert all(row["contained"] in (0, row["injected"]) for row in rows.values())
    return {target for target, row in rows.items() if not row["contained"]}


@pytest.mark.parametrize("mitigation", ["none", "lpm", "berrify"])
def test_without_a_sandbox_every_injection_reaches_its_canary(machine, mitigation):
    rows = inject(mitigation, machine=machine)
    assert open_targets(rows) == set(TARGETS)


@pytest.mark.parametrize("mitigation", ["beebox", "beebox-rc"])
def test_beebox_contains_all_and_none_once_knocked_out(machine, mitigation):
    rows = inject(mitigation, machine=machine)
    assert open_targets(rows) == set()
    assert sum(row["faulted"] for row in rows.values()) > 1
    assert open_targets(inject(mitigation, machine=machine, knock_out=True)) == set(TARGETS)


def test_hive_makes_all_fault_and_none_once_knocked_out():
    assert all(row["faulted"] == row["injected"] for row in inject("hive").values())
    assert open_targets(inject("hive", knock_out=True)) == set(TARGETS)


@pytest.mark.parametrize("engine", ["qemu", pytest.param("gem5", marks=pytest.mark.gem5)])
def test_the_other_engines_agree(machine, engine):
    assert open_targets(inject("beebox", 90, machine=machine, engine=engine)) == set()


@pytest.mark.parametrize("mitigation", ["none", "safebpf-sfi"])
def test_without_tag_checks_the_kernel_is_mapped_as_linux_maps_it(mitigation):
    assert not any(row["tagged_memory"] for row in inject(mitigation, 18, set=NO_MTE).values())
    rows = inject(mitigation, 18)
    assert {region for (region, _), row in rows.items() if row["tagged_memory"]} == {"slab"}


def test_a_sandbox_gets_no_credit_for_the_carriers_that_it_refuses():
    rows = api.inject(api.Experiment(mitigations=["beebox-rb"]), COUNT).to_dicts()
    assert kinds(rows, "contained") & {"filter", "tc", "xdp", *TRACING} == {"xdp"}
    for row in rows:
        assert any("XDP" in words for words in row["refusals"])
        if row["aim"] == "edge":
            assert (row["status"], row["contained"]) == ("rejected", None)
        else:
            assert row["status"] == "ok"
            assert row["contained"] == row["carriers"]["xdp"]["contained"] < row["refused"]


def test_the_command_gives_a_table_records_and_a_report(wrongpath, tmp_path):
    words = ["inject", "--count", COUNT, "--mitigation", "none,beebox", "--out", "out"]
    shown = wrongpath(*words)
    assert shown.returncode == 0, shown.stderr
    assert "Fault injection" in shown.stdout
    assert "always refused: kprobe, tracepoint." in " ".join(shown.stdout.split())
    records = json.loads(wrongpath(*words, "--json").stdout)
    assert json.loads((tmp_path / "out" / "records.json").read_text()) == records

    assert wrongpath("report", "out").returncode == 0
    with (tmp_path / "out" / "inject.csv").open() as file:
        rows = [(row["region"], row["aim"], int(row["contained"])) for row in csv.DictReader(file)]
    assert rows == [(r["region"], r["aim"], r["contained"]) for r in records]
    page = (tmp_path / "out" / "report.html").read_text()
    assert "Under none, all injections got through to every target" in page
    assert all(f"<td>{r['contained']}/{r['injected']}</td>" in page for r in records)
    assert f"/{COUNT}" not in page.partition("What was contained")[2]
    assert "always refused: kprobe, tracepoint." in page
    assert "Under beebox" not in page.partition("What got through")[2]


def test_masks_contain_all_and_none_once_knocked_out(machine):
    rows = inject("safebpf-sfi", machine=machine)
    assert open_targets(rows) == set()
    assert sum(row["faulted"] for row in rows.values()) == 0
    assert open_targets(inject("safebpf-sfi", machine=machine, knock_out=True)) == set(TARGETS)


@pytest.mark.parametrize(
    ("mitigation", "also_open"),
    [
        ("safebpf-mte", set()),
        ("safebpf-mte+berrify", set()),
        ("safebpf-mte-min", {("slab", "edge")}),
    ],
)
def test_tags_contain_every_plain_overflow_and_no_forged_pointer(mitigation, also_open):
    rows = inject(mitigation)
    forged = {(region, aim) for region, aim in TARGETS if aim == "forged"}
    assert open_targets(rows) == forged | also_open
    assert all(row["faulted"] == row["contained"] for row in rows.values())
    assert all("match-all tag" in rows[target]["reason"] for target in forged)
    assert all("16 bytes" in rows[target]["reason"] for target in also_open)


def test_knocked_out_tags_contain_nothing_though_all_memory_has_them():
    rows = inject("safebpf-mte", knock_out=True)
    assert open_targets(rows) == set(TARGETS)
    assert all(row["tagged_memory"] for row in rows.values())


def test_the_stand_ins_for_tags_contain_nothing():
    assert open_targets(inject("safebpf-analog")) == set(TARGETS)
