"""fentry, fexit and fmod_ret programs."""

import pytest

from places import TESTS
from wrongpath import api

pytestmark = pytest.mark.guest

TRAMPOLINES = TESTS / "programs/bpf/trampolines.c"
PROGRAMS = ("enters", "leaves", "modifies")
SANDBOXES = {"beebox": "BeeBox", "safebpf-sfi": "SafeBPF", "hive": "HIVE"}


def test_every_sandbox_refuses_them_since_a_trampoline_would_not_enter_it():
    experiment = api.Experiment(mitigations=["none", *SANDBOXES])
    rows = api.verify(experiment, [TRAMPOLINES]).to_dicts()
    found = {(row["mitigation"], row["program"]): row for row in rows}
    for program in PROGRAMS:
        assert found["none", program]["accepted"]
        for sandbox, name in SANDBOXES.items():
            row = found[sandbox, program]
            assert (row["status"], row["cause"]) == ("rejected", "sandbox")
            assert row["reason"].startswith(name)
