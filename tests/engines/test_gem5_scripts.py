"""Those parts of gem5-configs/ that can be tried without gem5."""

import importlib
import json
import struct
import sys
from unittest.mock import Mock

import pytest

from wrongpath.catalogue.machines import load_machine
from wrongpath.model.machine import Arm64Features
from wrongpath.support.paths import data_dir


@pytest.fixture
def script(monkeypatch):
    """Imports one, with mocks for gem5's own modules."""
    folder = data_dir("gem5-configs")
    for name in ("m5", "m5.objects", "m5.SimObject", "m5.debug", "m5.trace", "_m5", "_m5.core"):
        monkeypatch.setitem(sys.modules, name, Mock(SimObject=Mock))
    monkeypatch.syspath_prepend(folder)
    yield importlib.import_module
    for path in folder.glob("*.py"):
        sys.modules.pop(path.stem, None)


def test_a_parameter_that_gem5_did_not_take_is_found(script):
    parameters = script("parameters").Parameters()
    cpu = Mock(_params={"numROBEntries": Mock()}, path=lambda: "system.cpu")
    parameters.set(cpu, numROBEntries=64)

    def built(entries):
        return {"system": {"cpu": [{"path": "system.cpu", "numROBEntries": entries}]}}

    assert parameters.mismatches(built(64)) == []
    assert parameters.mismatches(built(192)) == ["system.cpu.numROBEntries is 192, not 64"]


def test_a_statistic_that_gem5_lacks_is_an_error(script):
    counters = script("counters")
    system = Mock(resolveStat=lambda path: {}[path] if "walker" in path else Mock())
    counters.Statistics(system, {})
    with pytest.raises(counters.Refused, match=r"lacks the statistic system\.cpu\.walker\.walks"):
        counters.Statistics(system, {"page_walks": ["cpu.walker.walks"]})


@pytest.mark.parametrize(
    ("version", "is_serial", "is_noted"),
    [
        ("24.0.0.1", True, False),
        ("25.0.0.1", True, True),
        ("25.1.0.0", False, False),
        ("DEVELOP-FOR-26.0", False, True),
    ],
)
def test_a_release_that_was_not_run_gets_a_note(script, version, is_serial, is_noted):
    sys.modules["_m5"].core.gem5Version = version
    release = script("release")
    assert (release.SERIALISES_REGISTER_READS, bool(release.notes())) == (is_serial, is_noted)


def test_each_arm64_feature_is_followed_or_listed(script):
    def apply(features, offered):
        machine = script("machine").Machine({"format": 1, "features": features})
        absent = script("arm64.features").left_out(machine, offered)
        machine.refuse_unread()
        return absent, {note.partition(":")[0] for note in machine.approximations}

    shipped = load_machine("armv85").features.model_dump()
    absent, listed = apply(shipped | {"aes": False}, {"FEAT_AES", "FEAT_RDM"})
    assert absent == ["FEAT_AES", "FEAT_PMULL"]
    assert listed == {f"features.{name}" for name in shipped if name != "rdm"}
    least = {"sb": False, "ssbs": False}
    assert apply(least, set()) == apply(Arm64Features(**least).model_dump(), set())


def pipeline_of(script, folder, printed, committed):
    trace = script("pipeline").PipelineTrace(1)
    for number in committed:
        trace.read(f"9: system.cpu.commit: [tid:0] [sn:{number}] Committing instruction with PC\n")
    for number in printed:
        trace.read(f"O3PipeView:fetch:5:{number:#x}:0:{number}:nop\n")
    trace.read("7: system.cpu.commit: Squashing due to branch mispred PC:0 [sn:4]\n")
    trace.write(folder, lambda _: False)
    content = json.loads((folder / "pipeline.json").read_text())
    return [uop[0] for uop in content["uops"]], content["squashes"]


def test_a_trace_goes_on_past_a_no_op_that_gem5_never_prints(script, tmp_path):
    whole = pipeline_of(script, tmp_path, printed=[1, 2, 4, 5, 7], committed=[1, 4, 5, 6, 7])
    assert whole == ([1, 2, 4, 5], [[2, 7, "pht"]])


def test_a_trace_that_is_cut_short_is_an_error(script, tmp_path):
    with pytest.raises(script("machine").Refused, match="has a gap"):
        pipeline_of(script, tmp_path, printed=[1, *range(3, 3000)], committed=range(1, 3000))


def watch_of(script, folder, *lines):
    watch = script("watch").Watch(folder, "TLB", None)
    (folder / "guest-watch-loads").write_bytes(struct.pack("<QQ", 0xFFFF_8000_0000_1040, 16))
    assert watch.is_wanted()
    watch.read("".join(f"1: system.{line}\n" for line in lines))
    return watch.finish()


def load(number, virtual, physical, *, is_squashed):
    return [
        f"cpu.lsq0: Executing load PC ({number:#x}=>0x0).(0=>1), [sn:{number}]",
        f"cpu.mmu.dtb: Translating vaddr {virtual:#x}.",
        f"cpu.mmu.dtb: Translated {virtual:#x} -> {physical:#x}.",
        f"cpu.lsq0: Doing memory access for inst [sn:{number}] PC (0x0=>0x0).(0=>1)",
        f"l1d: access for ReadReq [{physical:x}:{physical + 7:x}] miss",
        *[f"cpu.lsq0: Load Instruction PC (0x0=>0x0) squashed, [sn:{number}]"] * is_squashed,
    ]


def test_a_load_of_the_secret_counts_by_its_physical_bytes(script, tmp_path):
    found = watch_of(
        *(script, tmp_path),
        *load(1, 0x7048, 0x5048, is_squashed=True),  # Through an alias.
        *load(2, 0x703C, 0x503C, is_squashed=False),  # Its last four bytes.
        *load(3, 0x9040, 0x6040, is_squashed=True),  # Another page.
        *load(4, 0xFFFF_8000_0000_1050, 0x5050, is_squashed=False),  # Just past it.
    )
    assert found["transient_loads"] == [{"pc": 1, "count": 1}]
    assert found["committed_loads"] == [{"pc": 2, "count": 1}]


def test_a_fork_whose_trace_has_other_words_gives_no_false_all_clear(script, tmp_path):
    lines = [line.replace("access for", "lookup of") for line in load(1, 1, 1, is_squashed=True)]
    with pytest.raises(script("machine").Refused, match="shows no load"):
        watch_of(script, tmp_path, *lines)
