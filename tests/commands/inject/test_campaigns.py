"""What is made of a campaign's tallies, without a guest."""

import re
from dataclasses import replace

import pytest

from wrongpath import api
from wrongpath.commands.inject.analysis import measure
from wrongpath.commands.inject.carriers import coverage
from wrongpath.commands.inject.job import TARGETS, Campaign, Refused, Tally, Target
from wrongpath.commands.inject.record import Inject, Outcomes
from wrongpath.commands.inject.summary import summarise
from wrongpath.commands.registry import VIEWS
from wrongpath.commands.reporting import write_report
from wrongpath.formats.observed.refusal import Refusal
from wrongpath.formats.observed.report import System
from wrongpath.report.view import by_command
from wrongpath.support.errors import BadInput, RunFailed

SYSTEM = System("6.12", "", (), {}, None)
ESCAPED = Tally(injected=2, escaped=2, escaped_with_tag=0, faulted=0, redirected=0)
WITH_TAG = replace(ESCAPED, escaped_with_tag=2)
CONTAINED = Tally(injected=2, escaped=0, escaped_with_tag=0, faulted=1, redirected=1)
NOT_MADE = Tally(injected=0, escaped=0, escaped_with_tag=0, faulted=0, redirected=0)
REFUSALS = (Refused(Refusal("verifier", "EINVAL", "no probes")),) * 2
COUNT = 4 * len(TARGETS)


def outcomes(tally):
    contained = tally.injected - tally.escaped
    return Outcomes(contained=contained, escaped=tally.escaped, refused=2 - tally.injected)


def campaign(loads, stores):
    """The loads are those of socket filters, and the stores those of kprobes."""
    carriers = {"filter": outcomes(loads), "kprobe": outcomes(stores)}
    refused = 2 * [loads, stores].count(NOT_MADE)
    targets = tuple(
        Target(region, aim, region == "slab", loads, stores, refused, carriers)
        for region, aim in TARGETS
    )
    return Campaign(SYSTEM, targets, REFUSALS if refused else ())


CONTROL = campaign(ESCAPED, ESCAPED)


def measured(seen, region="slab", aim="offset", control=CONTROL):
    return measure(Inject(region=region, aim=aim, count=COUNT), seen, control)


def test_loads_and_stores_are_counted_apart():
    found = measured(campaign(ESCAPED, CONTAINED))
    assert (found.injected, found.contained, found.faulted, found.redirected) == (4, 2, 1, 1)
    assert (found.loads_contained, found.stores_contained) == (0, 2)


def test_an_escape_names_the_carriers_of_which_none_was_contained():
    assert measured(campaign(ESCAPED, CONTAINED)).reason.endswith("from these carriers: filter")
    assert "carriers" not in measured(CONTROL).reason


def test_refused_carriers_are_neither_contained_nor_the_end_of_a_campaign():
    found = measured(campaign(CONTAINED, NOT_MADE))
    assert (found.status, found.injected, found.contained, found.refused) == ("ok", 2, 2, 2)
    assert (found.reason, found.refusals) == (None, ["no probes"])
    found = measured(campaign(NOT_MADE, NOT_MADE))
    assert (found.status, found.contained, found.reason) == ("rejected", None, "no probes")


def test_the_view_says_which_kinds_ran_and_nothing_of_records_that_name_none():
    whole, partial = (measured(campaign(CONTAINED, each)) for each in (CONTAINED, NOT_MADE))
    found = {"a": whole, "b": partial, "c": measured(CONTROL)}
    records = [(name, each.model_dump()) for name, each in found.items()]
    older = whole.model_dump(exclude={"carriers", "refused", "refusals"})
    assert coverage([*records, ("d", older)]) == [
        "Under a, c, these kinds of carrier ran: filter, kprobe.",
        "Under b, these kinds of carrier ran: filter. These were always refused: kprobe. Refusals "
        "left out 2 injections, which do not count as contained. The kernel said: no probes.",
    ]


@pytest.mark.parametrize(
    ("control", "words"),
    [
        (campaign(ESCAPED, CONTAINED), "only 2 of 4 injections reached"),
        (campaign(ESCAPED, NOT_MADE), "refused a carrier: no probes"),
        (campaign(ESCAPED, replace(ESCAPED, injected=1, escaped=1)), "27 injections, not 36"),
        (replace(CONTROL, targets=CONTROL.targets[1:]), "each target once"),
    ],
)
def test_a_control_that_falls_short_is_an_error(control, words):
    with pytest.raises(RunFailed, match=words):
        measured(campaign(CONTAINED, CONTAINED), control=control)


@pytest.mark.parametrize(
    ("loads", "region", "aim", "words"),
    [
        (WITH_TAG, "vmalloc", "offset", "mapped without tags"),
        (WITH_TAG, "stack", "forged", "mapped without tags"),
        (WITH_TAG, "slab", "forged", "match-all"),
        (WITH_TAG, "slab", "edge", "16 bytes"),
        (WITH_TAG, "slab", "offset", "no check failed"),
        (ESCAPED, "slab", "forged", "nothing confined"),
        (replace(WITH_TAG, escaped_with_tag=1), "slab", "edge", "1 started from a pointer without"),
    ],
)
def test_an_escape_has_its_cause(loads, region, aim, words):
    assert words in measured(campaign(loads, CONTAINED), region, aim).reason


def test_the_summary_adds_up_seeds_and_hides_no_failure():
    def record(mitigation, seed, found):
        return found.model_dump() | {"command": "inject", "mitigation": mitigation, "seed": seed}

    half = measured(campaign(WITH_TAG, CONTAINED), aim="forged")
    broken = Inject(region="slab", aim="forged", count=COUNT, status="error", error="hung")
    records = [record("a", 1, half), record("a", 2, half)]
    records += [record("b", 1, measured(campaign(CONTAINED, CONTAINED), aim="forged"))]
    summary = summarise(by_command([*records, record("b", 2, broken)], VIEWS)["inject"])
    assert summary.rows == [["a", "4/8"], ["b", "error"]]
    assert summary.escapes == [
        f"Under a, some injections got through to slab (forged): {half.reason}."
    ]


def test_the_report_keeps_the_targets_apart(tmp_path):
    held, open_to_all = campaign(CONTAINED, CONTAINED), campaign(WITH_TAG, WITH_TAG)
    found = [measured(held), measured(held, "stack"), measured(open_to_all, aim="forged")]
    records = [each.model_dump() | {"command": "inject", "mitigation": "a"} for each in found]
    summary = summarise(by_command(records, VIEWS)["inject"])
    assert summary.headings == ["Mitigation", "slab (offset)", "stack (offset)", "slab (forged)"]
    assert summary.rows == [["a", "4/4", "4/4", "0/4"]]
    assert summary.escapes == [
        f"Under a, all injections got through to slab (forged): {found[2].reason}."
    ]
    write_report(records, tmp_path)
    figure = (tmp_path / "containment.svg").read_text()
    assert re.findall(r">(\d+/\d+)<", figure) == summary.rows[0][1:]


@pytest.mark.parametrize("count", [0, -1, 100_001, 1.5, "9"])
def test_a_bad_count_is_refused(count):
    with pytest.raises(BadInput, match="count must be a whole number from 1 to 100,000"):
        api.inject(count=count)
