"""The papers' claims: the rule, the records that count, and the studies behind them."""

import json

import pytest

from wrongpath import reproduce, store
from wrongpath.paths import data_root
from wrongpath.reproduce.claim import Share

RESULTS = data_root() / "results"


@pytest.fixture(scope="module")
def stored():
    return store.load([RESULTS])


@pytest.mark.parametrize(
    ("paper", "ours", "verdict"),
    [
        (0.2, 0.29, "holds"),
        (0.2, 0.31, "differs"),
        (0.2, 0.13, "differs"),
        (0.002, 0.011, "holds"),
        (0.002, -0.01, "differs"),
        ((None, 0.04), [-0.5, 0.059], "holds"),
        ((None, 0.04), [0.01, 0.061], "differs"),
        ((0.1, 0.2), [0.06, 0.15], "differs"),
    ],
)
def test_a_share_holds_within_a_factor_or_a_point(paper, ours, verdict):
    assert Share("figure 1", "a cost", paper, lambda _: ours).judge(None).verdict == verdict


@pytest.mark.parametrize("paper", reproduce.PAPERS)
def test_the_reference_records_settle_every_claim_and_no_records_none(paper, stored):
    findings = reproduce.judge(paper, stored)
    assert {each.verdict for each in findings} == {"holds", "differs", "not comparable"}
    assert [each for each in findings if each.reason == "no cause is known"] == []
    verdicts = {each.verdict for each in reproduce.judge(paper, [])}
    assert verdicts == {"not measured", "not comparable"}


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({}, "holds"),
        ({"overhead": 0.5}, "differs"),
        ({"status": "error", "error": "it timed out"}, "not measured"),
        ({"knock_out": True}, "not measured"),
        ({"engine": "gem5"}, "not measured"),
        ({"settings": {"core.rob_entries": 64}}, "not measured"),
    ],
)
def test_a_verdict_follows_the_records_of_the_shipped_machine(stored, change, verdict):
    records = [each | change if each["mitigation"] == "beebox-rb" else each for each in stored]
    (found,) = [f for f in reproduce.judge("beebox", records) if "beebox-rb to Katran" in f.claim]
    assert found.verdict == verdict


def test_claims_without_records_fail_the_command(wrongpath):
    done = wrongpath("reproduce", "BeeBox", "--from", RESULTS / "builtin/skylake/katran", "--json")
    verdicts = {each["source"]: each["verdict"] for each in json.loads(done.stdout)}
    assert (verdicts["figure 5"], verdicts["table 1"]) == ("holds", "not measured")
    assert (done.returncode, "claims were not measured" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [(["bebox"], "beebox"), (["hive", "--from", RESULTS, "--fresh"], "runs nothing")],
)
def test_bad_input_is_named(wrongpath, words, message):
    done = wrongpath("reproduce", *words)
    assert (done.returncode, message in done.stderr) == (2, True)


@pytest.mark.guest
@pytest.mark.parametrize("paper", ["beebox", "safebpf", "hive"])
def test_the_study_is_sound(wrongpath, paper):
    """Berrify's is left out: planning it downloads and compiles the corpus."""
    done = wrongpath("sweep", reproduce.study_of(paper), "--dry-run", "--json")
    assert done.returncode == 0, done.stderr
    assert min(part["points"] for part in json.loads(done.stdout)) > 0
