"""The search for a crossover, on made-up costs with margins."""

from dataclasses import dataclass
from types import SimpleNamespace

from places import TESTS
from wrongpath.commands.registry import STORE
from wrongpath.commands.search.study import SearchStudy

KEY = "core.fence_latency_cycles"
RELEASED = STORE.load([TESTS / "released/records.json"])
BENCH = next(record for record in RELEASED if record["command"] == "bench")


@dataclass(frozen=True)
class Plan:
    points: list


@dataclass(frozen=True)
class Costs:
    """`rising` costs a cycle more for each of latency, and `flat` none."""

    plan: Plan
    flat: dict
    margin: float | None
    workloads: tuple = ("made up",)

    def run(self, runner):
        common = BENCH | {"overhead_margin": self.margin, "baseline_cycles_per_run": 100}
        return [
            common
            | {"mitigation": point.name, "settings": point.settings}
            | (self.flat if point.name == "flat" else {"cycles_per_run": 100 + point.settings[KEY]})
            for point in self.plan.points
        ]


def search(cycles, margin, **more):
    points = [
        SimpleNamespace(name=name, settings={KEY: value}, seed=1)
        for name in ("rising", "flat")
        for value in range(0, 65, 4)
    ]
    costs = Costs(Plan(points), {"cycles_per_run": cycles} | more, margin)
    return SearchStudy("crossover", costs, KEY).run(None)[-1]


def test_a_clear_crossing_needs_no_remark():
    for margin in (None, 0.005):
        found = search(122, margin)
        assert (found["previous"], found["found"], found["reason"]) == (20, 24, None)


def test_a_crossing_within_the_margins_comes_with_its_bounds():
    found = search(122, 0.02)
    assert (found["found"], found["outcome_from"]) == (24, "flat is cheaper, within the margins")
    assert found["reason"] == (
        "the margins swamp the difference at 20, 24; the crossing lies between 16 and 32"
    )


def test_a_crossing_that_never_leaves_the_margins_is_not_found():
    found = search(162, 0.02)
    assert (found["found"], found["previous"]) == (None, None)
    assert found["reason"].startswith("the means cross at 64, but at no probe by more than")


def test_noise_at_the_lowest_value_does_not_decide_the_answer():
    assert search(99.5, 0.03)["found"] == search(100.5, 0.03)["found"] == 8


def test_a_second_figure_that_would_move_the_crossing_is_named():
    found = search(122, None, alternative="lazily", alternative_cycles_per_run=110)
    assert found["reason"] == "by the second figure (lazily) the other is cheaper at 16, 20"


def test_a_cost_that_is_withheld_ends_the_search():
    found = search(None, None, withheld=True, reason="no cost is given")
    assert (found["found"], found["outcome_before"]) == (None, None)
    assert "no cost is given" in found["reason"]
