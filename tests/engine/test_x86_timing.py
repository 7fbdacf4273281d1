"""What waits for what on the built-in x86-64 core, as a guest program times it."""

import pytest

from wrongpath import api
from wrongpath.catalogue.machines import load_machine

pytestmark = pytest.mark.guest

SKYLAKE = load_machine("skylake")
MISS = SKYLAKE.memory.latency_ns * SKYLAKE.core.clock_mhz / 1000


@pytest.fixture(scope="module")
def cycles(guest_program):
    program = guest_program("x86_64/timing", "x86_64")
    (printed,) = api.execute(api.Experiment(machine="skylake"), program)["stdout"]
    times = {name: int(time) for name, time in map(str.split, printed.splitlines())}
    return {name: time - times["empty"] for name, time in times.items()}


@pytest.mark.parametrize(
    ("sequence", "each"),
    [("add", 1), ("inc", 1), ("adc", 4), ("imul-add", 4), ("imul-lea", 1), ("imul-xor", 1)],
)
def test_only_true_dependencies_wait(cycles, sequence, each):
    assert cycles[sequence] == pytest.approx(100 * each, abs=10)


@pytest.mark.parametrize(
    ("sequence", "misses"),
    [
        ("load-lfence", 1),
        ("load-rdtsc", 0),
        ("load-rdtscp", 1),
        ("load-rdtscp-load", 1),
        ("load-lfence-load", 2),
        ("store-lfence", 0),
        ("store-mfence", 1),
        ("store-lock", 1),
    ],
)
def test_fences_and_counters_wait_as_documented(cycles, sequence, misses):
    fence = {
        "store-mfence": SKYLAKE.core.memory_fence_cycles,
        "store-lock": SKYLAKE.barriers.locked_cycles,
    }.get(sequence, 0)
    assert cycles[sequence] == pytest.approx(misses * MISS + fence, abs=20)
