from hypothesis import given, settings
from hypothesis import strategies as st

from wrongpath.commands.search.bisection import Bisection


def search(values, answer):
    bisection = Bisection(values)
    while wanted := bisection.wanted():
        bisection.answers |= {value: answer(value) for value in wanted}
    return bisection


@settings(derandomize=True, max_examples=200)
@given(st.sets(st.integers(0, 999), min_size=1, max_size=300), st.integers(-5, 1005))
def test_it_finds_the_step_and_the_value_before_it_in_few_probes(values, step):
    values = sorted(values)
    found = search(values, lambda value: value >= step)
    below, above = [v for v in values if v < step], [v for v in values if v >= step]
    assert found.change == ((below[-1], above[0]) if below and above else None)
    assert found.is_steady
    assert len(found.answers) <= found.most_probes <= 12


def test_an_answer_that_changes_back_is_noticed():
    found = search(range(101), lambda value: 30 <= value < 60)
    assert (found.change, found.is_steady) == ((29, 30), False)
