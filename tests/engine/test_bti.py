"""Branch target identification under Linux."""

import pytest

from wrongpath import api

pytestmark = pytest.mark.guest


@pytest.mark.parametrize(
    ("machine", "fast", "target", "outcome"),
    [
        ("armv85", True, "landing", ("guarded 1\n", 42, None)),
        ("armv85", True, "astray", ("guarded 1\n", 132, "SIGILL")),
        ("armv85", False, "astray", ("guarded 1\n", 132, "SIGILL")),
        ("m1", True, "astray", ("guarded 0\n", 42, None)),
    ],
)
def test_a_call_past_the_landing_pad_faults_only_with_bti(
    guest_program, machine, fast, target, outcome
):
    experiment = api.Experiment(machine=machine)
    rows = api.execute(experiment, guest_program("arm64/guarded"), [target], fast=fast)
    assert rows.select("stdout", "exit_status", "signal_name").row(0) == outcome
