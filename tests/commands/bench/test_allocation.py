"""Maps that allocate their elements while the lab driver holds interrupts off."""

import struct

import pytest

from places import TESTS
from wrongpath import api
from wrongpath.commands.bench.programs.checks import map_digest
from wrongpath.formats.objects.allocation import allocating_maps
from wrongpath.jobs.objects import compile_object

pytestmark = pytest.mark.guest

RUNS, WARM_UP = 500, 32
GROWING = TESTS / "programs/bpf/growing.c"


def is_noted(row):
    return any("room for the entries of grown in advance" in note for note in row["approximations"])


def test_every_insertion_succeeds_with_and_without_a_sandbox(machine):
    experiment = api.Experiment(mitigations=["none", "beebox"], machine=machine)
    frame = api.bench(experiment, [GROWING], runs=RUNS, layouts=1)
    entries = {struct.pack("<I", key): struct.pack("<Q", key) for key in range(RUNS + WARM_UP)}
    assert len(frame) == 2
    for row in frame.to_dicts():
        assert row["status"] == "ok", row["error"]
        (digest,) = (each["digest"] for each in row["map_digests"] if each["map"] == "grown")
        assert int(digest, 16) == map_digest(entries)
        assert is_noted(row) == (row["mitigation"] == "beebox")


def test_a_sandbox_beside_a_server_says_that_it_does_not_allocate():
    experiment = api.Experiment(mitigations=["none", "safebpf-sfi"])
    frame = api.bench(experiment, ["udp-rr"], attach=[str(GROWING)], runs=16, layouts=1)
    assert [is_noted(row) for row in frame.to_dicts()] == [False, True]


def test_only_the_maps_that_a_program_uses_are_named():
    parsed = compile_object(TESTS / "programs/bpf/allocating.c", "arm64", None)
    found = {name: allocating_maps("", parsed.content, (name,)) for name in parsed.sections}
    assert found == {"plain": (), "direct": ("sparse", "routes"), "nested": ("outer",)}
