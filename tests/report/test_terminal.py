"""Which notes the terminal puts under a table."""

import pytest

from places import TESTS
from wrongpath.commands.registry import STORE
from wrongpath.commands.reporting import show

RELEASED = STORE.load([TESTS / "released/records.json"])
TLB = "tlb.l2_entries: instructions and data each have this many"


@pytest.fixture
def printed(capsys):
    def run(command, note, **fields):
        record = next(each for each in RELEASED if each["command"] == command)
        show([record | {"settings": {}, "approximations": [note]} | fields])
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("command", "note", "fields"),
    [
        ("bench", TLB, {"settings": {"tlb.l2_entries": 512}}),
        ("bench", TLB, {"mitigation_settings": {"tlb.l2_entries": 512}}),
        ("bench", "core.fence_latency_cycles: padding", {}),
        ("window", "micro-ops: they are gem5's own", {}),
        ("verify", "verify: sizes have no effect", {"settings": {"core.width": 2}}),
        ("leak", "features.ssbs: gem5 lacks it, and the guest sees none", {}),
        ("exec", "features.avx: 256-bit instructions ran as two halves", {}),
        ("simpoint", "features.avx: 256-bit instructions ran as two halves", {}),
        ("leak", "what no rule knows", {}),
    ],
)
def test_a_note_that_bears_on_the_table_is_shown(printed, command, note, fields):
    output = printed(command, note, **fields)
    assert f"approximation: {note}" in output
    assert "other matters" not in output


@pytest.mark.parametrize(
    ("command", "note"),
    [
        ("bench", TLB),
        ("window", "core.fence_latency_cycles: no effect"),
        ("bench", "micro-ops: they are gem5's own"),
        ("verify", "verify: sizes have no effect"),
    ],
)
def test_any_other_is_counted_and_left_to_the_record(printed, command, note):
    output = printed(command, note)
    assert note not in output
    assert "notes on other matters: 1" in output
