"""BeeBox's boxes: one for each user, freed without a trace, and safe on two CPUs."""

import itertools

import pytest

from confinement.rules import BOX_BYTES, REACH
from sandbox_guest import USUAL, both_isas, check_nesting, check_parallel_work, run, run_on_two_cpus

pytestmark = pytest.mark.guest

ROUNDS = 1000
# A leak of this many bytes in each round would show. The planted one has 48.
RESOLUTION_BYTES = 16


def box_of(address):
    return address - address % BOX_BYTES


@both_isas
def test_each_user_has_a_box_with_poison_around_it(isa):
    layout = run(isa, "beebox", USUAL)["users/layout"]
    assert [box_of(plain) for plain, _ in layout["values"]] == [
        box_of(mappable) for _, mappable in layout["values"]
    ]
    bases = sorted(box_of(plain) for plain, _ in layout["values"])
    assert len(bases) == 4
    assert all(high - low >= 2 * BOX_BYTES for low, high in itertools.pairwise(bases))
    assert layout["sum"] == [10, 20, 30, 40]
    # All that a program can reach is one reservation, so Linux puts nothing else there.
    reservations = []
    for base in bases:
        low, high = base + REACH.start, base + REACH.stop
        [(start, end)] = [area for area in layout["area"] if area[0] < high and area[1] > low]
        assert start <= low < high <= end
        reservations.append(start)
    assert len(set(reservations)) == len(bases)


@both_isas
def test_another_users_maps_are_refused(isa):
    boxed, plain = run(isa, "beebox", USUAL), run(isa, "none", USUAL)
    names = [name for name in boxed if name.startswith("users/foreign/")]
    assert len(names) == 10
    for name in names:
        attempts = [key for key in plain[name] if "foreign" in key]
        assert len(attempts) >= 5
        assert [key for key in attempts if plain[name].one(key)] == []
        assert [key for key in attempts if not boxed[name].one(key)] == [], name
        assert boxed[name]["own"] == boxed[name]["own_inner"] == [0]
        assert "another user" in boxed[name].one("log")


@both_isas
def test_a_recycled_box_holds_nothing_of_its_last_user(isa):
    first, second = run(isa, "beebox", USUAL)["users/recycling"]["visit"]
    assert box_of(first["values"]) == box_of(second["values"])
    # The marks stay on the stack for as long as the box is their owner's.
    assert (first["own"], second["inherited"]) == (64, 0)


@both_isas
def test_a_thousand_programs_and_maps_leak_no_memory(isa):
    case = run(isa, "beebox", "memory")["memory"]
    assert case.one("loaded") > ROUNDS * 2 // 3
    assert case.one("refused") > ROUNDS // 5
    # Linux's caches grow for a while. A leak would show in every thousand.
    growth = min(after - before for before, after in itertools.pairwise(case["in_use"]))
    assert growth < ROUNDS * RESOLUTION_BYTES <= case.one("leaking") - case["in_use"][-1]


@both_isas
@pytest.mark.parametrize("mitigation", ["beebox-basic", "beebox"])
def test_a_filter_survives_another_in_an_interrupt(isa, mitigation):
    check_nesting(run(isa, mitigation, "nesting"))


@pytest.mark.parametrize("mitigation", ["beebox-basic", "beebox"])
def test_two_cpus_share_maps_and_a_box(mitigation):
    cases = run_on_two_cpus("arm64", mitigation, "parallel nesting")
    check_parallel_work(cases)
    check_nesting(cases)


@pytest.mark.opt_in("WRONGPATH_TEST_DEBUG")
@both_isas
@pytest.mark.parametrize("mitigation", ["beebox-basic", "beebox"])
def test_the_debug_kernel_warns_of_nothing(isa, mitigation):
    words = USUAL.removeprefix("code ") + " parallel nesting memory"
    cases = run_on_two_cpus(isa, mitigation, words, "debug")
    check_parallel_work(cases)
    check_nesting(cases)
