"""Maps that allocate their elements while the lab driver holds interrupts off."""

import struct

import pytest

from places import TESTS
from wrongpath import api
from wrongpath.commands.bench.programs.checks import map_digest

pytestmark = pytest.mark.guest

RUNS, WARM_UP = 500, 32


def test_every_insertion_succeeds_with_and_without_a_sandbox(machine):
    experiment = api.Experiment(mitigations=["none", "beebox"], machine=machine)
    frame = api.bench(experiment, [TESTS / "programs/bpf/growing.c"], runs=RUNS, layouts=1)
    entries = {struct.pack("<I", key): struct.pack("<Q", key) for key in range(RUNS + WARM_UP)}
    assert len(frame) == 2
    for row in frame.to_dicts():
        assert row["status"] == "ok", row["error"]
        (digest,) = (each["digest"] for each in row["map_digests"] if each["map"] == "grown")
        assert int(digest, 16) == map_digest(entries)
