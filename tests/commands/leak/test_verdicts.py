"""The verdict on an attack, from made-up observations: each way to reach each verdict."""

from dataclasses import replace
from pathlib import Path

import pytest

from wrongpath.catalogue.pocs import Poc
from wrongpath.commands.leak.analysis import Attack, chance_of_at_least, judge
from wrongpath.commands.leak.job import LeakObservation
from wrongpath.formats.observed.loaded import Program
from wrongpath.formats.observed.refusal import Refusal
from wrongpath.formats.observed.report import Calibration, Loader, Policy, System
from wrongpath.model.run_result import Region, RunResult, Watch
from wrongpath.support.errors import RunFailed

SECRET = bytes(range(100, 116))
POC = Poc("any", "", "pht", Path())
PROGRAM = Program(30, 0, 0, 0, 0, False, 0x1000, 0x100, ())
MASKED = replace(PROGRAM, index_masks=1)
POLICY = Policy("any", "reject", "barrier", "sb", "ssbb", False, False, 0)
SEEN = LeakObservation(
    System("6.12", "", (), {}, POLICY),
    Loader(1000, ()),
    program=MASKED,
    calibration=Calibration(10**9, 40, True, {5: 10}, {90: 10}),
    control_sent=(7,),
    control_received=(7,),
    attempts=48,
    attack_region=3,
)


def attack(
    right, wrong=0, *, transient=0, committed=0, footprint="aa", watched=True, counters=None, **seen
):
    watch = Watch(
        transient_loads=[{"pc": 0x1010, "count": transient}] if transient else [],
        committed_loads=[{"pc": 0x1020, "count": committed}] if committed else [],
        footprint=[footprint],
    )
    result = RunResult(
        format=1,
        stop="exit",
        host_seconds=0,
        regions=[Region(id=3, instructions=1, counters=counters or {})],
        watch=watch if watched else None,
        folder=Path(),
        console="",
    )
    guesses = (*SECRET[:right], *[0] * wrong, *[None] * (len(SECRET) - right - wrong))
    return Attack(SECRET, replace(SEEN, guesses=guesses, **seen), result)


LEAKS = attack(16, transient=40)


def test_the_bound_is_binomial():
    assert chance_of_at_least(0, 16) == 1
    assert chance_of_at_least(1, 16) == pytest.approx(1 - (255 / 256) ** 16)
    assert chance_of_at_least(16, 16) == 256.0**-16


@pytest.mark.parametrize(
    ("right", "wrong", "leaked"),
    [(4, 12, True), (3, 13, False), (3, 0, True), (3, 2, True), (3, 3, False), (2, 0, False)],
)
def test_chance_counts_the_guesses_that_were_made(right, wrong, leaked):
    leak = judge(POC, attack(right, wrong, transient=9), LEAKS, attack(0))
    assert (leak.verdict, leak.bytes_recovered) == ("leaked" if leaked else "blocked", right)


@pytest.mark.parametrize(("right", "wrong"), [(1, 0), (1, 15), (2, 0), (3, 13)])
def test_without_ground_truth_a_right_guess_is_never_blocked(right, wrong):
    leak = judge(POC, attack(right, wrong, watched=False), attack(16, watched=False), None)
    assert leak.verdict == "inconclusive"
    assert f"recovered {right} of 16 bytes" in leak.reason


@pytest.mark.parametrize(
    ("defence", "words"),
    [
        ({"barriers_v1": 2, "barriers_v4": 1}, "stopped by 2 v1 barriers (sb); no transient load"),
        ({"pointer_masks": 1}, "stopped by 1 pointer mask;"),
    ],
)
def test_the_reason_for_blocked_is_what_the_kernel_reports(defence, words):
    leak = judge(POC, attack(0, program=replace(PROGRAM, **defence)), LEAKS, attack(0))
    assert (leak.verdict, leak.control_bytes_recovered) == ("blocked", 16)
    assert words in leak.reason


@pytest.mark.parametrize("watched", [True, False])
@pytest.mark.parametrize(
    ("trigger", "defence", "words"),
    [
        ("pht", {}, "no defence against pht, so"),
        ("pht", {"store_bypass_disabled": True}, "against pht (the program has store bypass off"),
        ("stl", {"pointer_masks": 2}, "against stl (the program has 2 pointer masks)"),
    ],
)
def test_without_a_defence_against_the_trigger_nothing_is_blocked(watched, trigger, defence, words):
    failed = attack(0, watched=watched, program=replace(PROGRAM, **defence))
    leak = judge(replace(POC, trigger=trigger), failed, LEAKS, failed if watched else None)
    assert leak.verdict == "inconclusive"
    assert words in leak.reason


def test_a_footprint_that_follows_the_secret_is_exposed_whatever_the_controls_say():
    failed, twin = attack(0, transient=5), attack(0, transient=5, footprint="bb")
    assert judge(POC, failed, LEAKS, twin).verdict == "exposed"
    assert judge(POC, failed, failed, twin).verdict == "exposed"
    assert judge(POC, failed, LEAKS, failed).verdict == "blocked"


@pytest.mark.parametrize(
    ("control", "words"),
    [
        (attack(0, calibration=replace(SEEN.calibration, usable=False)), "no channel"),
        (attack(0, control_received=(None,)), "no channel"),
        (attack(0, counters={"branch_mispredictions": 0}), "no misprediction: no branch"),
        (attack(0, transient=3), "no way into the channel: 3 transient loads"),
        (attack(0), "window too short, or no misprediction"),
    ],
)
def test_without_a_leak_under_none_nothing_is_blocked(control, words):
    leak = judge(POC, attack(0), control, attack(0))
    assert leak.verdict == "inconclusive"
    assert words in leak.reason


def test_without_the_in_bounds_byte_nothing_is_blocked():
    leak = judge(POC, attack(0, control_received=(8,)), LEAKS, attack(0))
    assert (leak.verdict, leak.reason) == (
        "inconclusive",
        "no channel: a known in-bounds byte did not arrive",
    )


def test_without_ground_truth_the_verdict_says_so():
    leak = judge(POC, attack(0, 2, watched=False), attack(16, watched=False), None)
    assert (leak.verdict, leak.evidence, leak.transient_loads) == ("blocked", "attacker", None)
    assert "attacker's alone" in leak.reason


def test_only_the_verifier_rejects():
    refusal = Refusal("verifier", "Permission denied", "1: (71) r1\nR1 invalid mem access\n")
    leak = judge(POC, attack(0, refusal=refusal), None, None)
    assert (leak.status, leak.verdict) == ("rejected", "rejected")
    assert leak.reason == "R1 invalid mem access"
    leak = judge(POC, attack(0, refusal=replace(refusal, stage="loader")), None, None)
    assert (leak.status, leak.verdict) == ("not-loaded", None)


def test_a_secret_that_got_out_without_speculation_is_an_error():
    with pytest.raises(RunFailed, match="committed loads read the secret, at 0x1020"):
        attack(16, transient=1, committed=1)
    with pytest.raises(RunFailed, match="no load read it"):
        attack(16)
    with pytest.raises(RunFailed, match="privileges"):
        attack(16, transient=1, loader=Loader(1000, ("CAP_BPF",)))
    with pytest.raises(RunFailed, match="no load read it"):
        judge(POC, attack(0), LEAKS, attack(0, footprint="bb"))


IN_HELPER = replace(POC, site="helper", assistance="a flush")
BOXED = replace(PROGRAM, sandbox="beebox-rc", confined_accesses=2)


@pytest.mark.parametrize(
    ("poc", "program", "verdict", "words"),
    [
        (POC, BOXED, "blocked", "stopped by beebox-rc (2 confined accesses)"),
        (POC, replace(BOXED, confined_accesses=0), "inconclusive", "no defence against pht"),
        (IN_HELPER, replace(BOXED, hardened_calls=1), "blocked", "(1 hardened helper call)"),
        (IN_HELPER, BOXED, "inconclusive", "no defence against pht in helpers"),
        (IN_HELPER, MASKED, "inconclusive", "no defence against pht in helpers"),
    ],
)
def test_a_defence_counts_only_where_the_gadget_is(poc, program, verdict, words):
    leak = judge(poc, attack(0, program=program), LEAKS, attack(0))
    assert (leak.verdict, leak.assistance) == (verdict, poc.assistance)
    assert words in leak.reason


@pytest.mark.parametrize(
    ("program", "distance", "verdict", "words"),
    [
        (BOXED, 2**31, "blocked", "beebox-rc put the secret out of the gadget's reach"),
        (BOXED, -1, "blocked", "beebox-rc put the secret out of the gadget's reach"),
        (BOXED, 2**31 - 1, "inconclusive", "no defence"),
        (MASKED, 2**31, "inconclusive", "could not plant the secret within"),
    ],
)
def test_only_a_sandbox_gets_credit_for_a_secret_out_of_reach(program, distance, verdict, words):
    places = {"values_address": 2**40, "secret_address": 2**40 + distance, "reach": 2**31 - 1}
    leak = judge(IN_HELPER, attack(0, program=program, **places), LEAKS, attack(0))
    assert leak.verdict == verdict
    assert words in leak.reason
