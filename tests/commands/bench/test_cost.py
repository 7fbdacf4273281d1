"""The arithmetic of cost, and its checks, on made-up observations."""

from dataclasses import replace
from pathlib import Path

import pytest

from wrongpath.catalogue.workloads import Workload
from wrongpath.commands.bench.programs import checks
from wrongpath.commands.bench.programs.analysis import Timing, measure
from wrongpath.commands.bench.programs.job import BenchObservation, Hook, Wrapped
from wrongpath.formats.observed.loaded import Instruction, Program
from wrongpath.formats.observed.report import Loader, System
from wrongpath.guest.case import Case
from wrongpath.model.run_result import BarrierSite, Region, RunResult
from wrongpath.support.errors import RunFailed

WORKLOAD = Workload("any", "", "", Path(), None, None)
CASE = Case(b"", 3)
CODE = (
    Instruction(0, 0x7B, "other", 0x100, 4),
    Instruction(0, 0xC2, "barrier-v4", 0x104, 4),
    Instruction(5, 0xC2, "barrier-v1", 0x108, 8),
    Instruction(5, 0x95, "other", 0x110, 4),
)
SEEN = BenchObservation(
    System("6.12", "", (), {}, None),
    Loader(1000, ()),
    "warm",
    runs=10,
    program=Program(8, 1, 1, 0, 0, False, 0x100, 0x14, CODE),
    region=1,
    empty_region=2,
    runs_counted=10,
    retval=3,
    retval_sum=30,
)


def site(pc, kind, count, drain, latency, refill):
    cycles = {"drain_cycles": drain, "latency_cycles": latency, "refill_cycles": refill}
    return BarrierSite(pc=pc, kind=kind, count=count, **cycles)


BARRIERS = [
    site(0x50, "dsb", 1, 999, 999, 999),
    site(0x104, "ssbb", 10, 50, 200, 0),
    site(0x108, "dsb", 5, 30, 100, 0),
    site(0x10C, "isb", 5, 10, 0, 40),
    site(0x110, "isb", 1, 999, 999, 999),
]


def timing(cycles, barriers=(), regions=1, **seen):
    # The markers cost 7 instructions and 40 cycles, and far more the first time.
    first, empty = Region(id=2, instructions=7, cycles=999), Region(id=2, instructions=7, cycles=40)
    region = Region(id=1, instructions=207, cycles=cycles and cycles + 40, barriers=list(barriers))
    result = RunResult(
        format=1,
        stop="exit",
        instructions=10**6,
        host_seconds=0,
        regions=[first, *[region, empty] * regions],
        folder=Path(),
        console="",
    )
    return Timing(replace(SEEN, regions=max(regions, 1), **seen), result)


def test_barriers_are_mapped_to_their_bpf_instructions_and_a_pair_is_one():
    cost = measure(
        WORKLOAD, CASE, timing(600, BARRIERS, executed_v1=5, executed_v4=10), timing(500)
    )
    assert (cost.cycles_per_run, cost.instructions_per_run) == (60, 20)
    assert cost.overhead == pytest.approx(0.2)
    assert (cost.barriers_per_run, cost.barrier_density) == (1.5, 0.25)
    assert [tuple(each.model_dump().values()) for each in cost.barrier_sites] == [
        (0, "v4", "ssbb", 1, 5, 20, 0),
        (5, "v1", "dsb-isb", 0.5, 4, 10, 4),
    ]
    assert cost.barrier_cycles_per_run == 43


def test_cold_runs_are_a_region_each():
    cold = timing(600, regions=10, mode="cold")
    assert measure(WORKLOAD, CASE, cold, cold).cycles_per_run == 600


@pytest.mark.parametrize(
    ("expected", "defended", "message"),
    [
        (4, timing(600), "under none, the program returned 3"),
        (3, timing(600, retval_sum=29), "29 summed over 10 runs"),
        (None, timing(600, retval=4, retval_sum=40), "under none it gives 3"),
        (3, timing(600, runs_counted=9), "ran 9 times"),
        (3, timing(600, BARRIERS, executed_v4=10), "engine counted 15 barriers"),
        (3, timing(600, regions=0), "0 regions"),
        (3, timing(None), "not on the out-of-order core"),
    ],
)
def test_a_run_that_fails_a_check_gives_no_figure(expected, defended, message):
    with pytest.raises(RunFailed, match=message):
        measure(WORKLOAD, Case(b"", expected), defended, timing(500))


@pytest.mark.parametrize(
    ("change", "what"),
    [
        ({"path": 9}, "the path through the program"),
        ({"frames": 9}, "the output frames"),
        ({"maps": {"a": 3, "b": 9}}, "the contents of map b"),
        ({"maps": {"a": 3}}, "the contents of map b"),
    ],
)
def test_whatever_differs_from_none_is_named(change, what):
    same = {"path": 1, "frames": 2, "maps": {"a": 3, "b": 4}}
    baseline, defended = timing(500, **same), timing(600, **same | change)
    assert measure(WORKLOAD, CASE, timing(600, **same), baseline).approximations == []
    with pytest.raises(RunFailed, match=f"under none: {what}$"):
        measure(WORKLOAD, CASE, defended, baseline)
    (note,) = measure(WORKLOAD, CASE, defended, baseline, varies=True).approximations
    assert note.endswith(what)


def test_of_a_buffer_that_has_gone_round_all_records_are_counted():
    ours, theirs = (replace(SEEN, maps={"r": 3}, wrapped={"r": Wrapped(n, 5)}) for n in (8, 9))
    (note,) = checks.check(WORKLOAD, CASE, ours, ours)
    assert note.startswith("buffer r: the first 5 of its 8 records are compared")
    with pytest.raises(RunFailed, match="the contents of map r"):
        checks.check(WORKLOAD, CASE, ours, theirs)


def test_the_markers_that_warm_each_batch_are_not_taken_off():
    one = timing(300)
    result = one.result.model_copy(update={"regions": [*one.result.regions] * 2})
    both = Timing(replace(one.seen, regions=2, batch_runs=5), result)
    cost = measure(WORKLOAD, CASE, both, both)
    assert (cost.cycles_per_run, cost.marker_cycles_per_run, cost.batch_runs) == (60, 8, 5)
    assert [note.partition(":")[0] for note in cost.approximations] == ["buffers"]


def test_a_map_that_cannot_be_read_is_noted():
    seen = replace(SEEN, maps={"events": None})
    (note,) = checks.check(WORKLOAD, CASE, seen, seen)
    assert note.startswith("map events: not compared")


@pytest.mark.parametrize(
    ("hook", "message"),
    [(Hook(10, 0), "did not run once for each call"), (Hook(9, 5), "9 of 10 calls")],
)
def test_a_filter_must_have_run_at_its_hook(hook, message):
    good = replace(SEEN, path=5, hook=Hook(10, 5))
    assert checks.check(WORKLOAD, CASE, good, good) == []
    with pytest.raises(RunFailed, match=message):
        checks.check(WORKLOAD, CASE, replace(good, hook=hook), good)


def test_memory_comes_with_its_baseline():
    defended = timing(600, memory_at_rest_bytes=11, memory_loaded_bytes=25)
    baseline = timing(500, memory_at_rest_bytes=10, memory_loaded_bytes=20)
    cost = measure(WORKLOAD, CASE, defended, baseline)
    assert (cost.memory_at_rest_bytes, cost.memory_loaded_bytes) == (11, 25)
    assert (cost.baseline_memory_at_rest_bytes, cost.baseline_memory_loaded_bytes) == (10, 20)


def test_the_same_error_in_every_entry_does_not_cancel_out():
    keys = [index.to_bytes(4, "little") for index in range(256)]
    digests = {checks.map_digest(dict.fromkeys(keys, bytes([value]))) for value in range(256)}
    assert len(digests) == 256
