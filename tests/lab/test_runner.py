"""Caching, resuming and failing, on a stand-in for an engine."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from wrongpath.engines.base import OwnBarrier
from wrongpath.engines.builtin import BuiltinEngine
from wrongpath.lab import notes, run_store, runner
from wrongpath.lab.job_store import store_job
from wrongpath.lab.plan import make_plan
from wrongpath.model.experiment import Experiment
from wrongpath.support.errors import RunFailed

ROB_SIZES = {"core.rob_entries": [32, 64, 128]}


class StandIn(BuiltinEngine):
    """Counts its boots and runs. `endings` maps a ROB size to how that run ends."""

    def __init__(self, endings=None, build="1", boot_stop="checkpoint"):
        self.endings, self.build, self.boot_stop = endings or {}, build, boot_stop
        self.boots, self.ran = 0, []

    def version(self):
        return "stand-in"

    def digest(self):
        return self.build

    def boot(self, guest, out, limits):
        self.boots += 1
        self._end(out, self.boot_stop)

    def run(self, guest, checkpoint, job, out, limits, *, fast):
        ending = self.endings.get(guest.machine.core.rob_entries, "exit")
        if ending is KeyboardInterrupt:
            raise KeyboardInterrupt
        self.ran.append(guest.machine.core.rob_entries)
        self._end(out, ending)

    def _end(self, out, stop):
        oops = stop == "oops"
        (out / "console.log").write_text("Internal error: Oops\n" if oops else "last words\n")
        result = {"format": 1, "stop": "exit" if oops else stop, "host_seconds": 0}
        (out / "result.json").write_text(json.dumps(result))


@pytest.fixture
def sweep(empty_cache, monkeypatch):
    def run(engine, job=b"job", kernel="1", vmlinux="1", **options):
        built = SimpleNamespace(image=None, vmlinux=vmlinux, digest=kernel)
        monkeypatch.setattr(runner, "build_kernel", lambda *_, **__: built)
        experiment = Experiment(**{"vary": ROB_SIZES, "jobs": 1} | options)
        plan = replace(make_plan(experiment, every_mitigation=False), engine=engine)
        requests = [runner.Request("test", point, store_job(job)) for point in plan.points]
        return runner.Runner(plan).run(requests + requests)[: len(requests)]

    return run


def test_core_sizes_share_a_boot_and_nothing_runs_twice(sweep):
    engine = StandIn()
    sweep(engine)
    sweep(engine)
    assert (engine.boots, engine.ran) == (1, [32, 64, 128])
    sweep(engine, fresh=True)
    assert (engine.boots, engine.ran) == (1, [32, 64, 128] * 2)


def test_another_vmlinux_of_the_same_image_keeps_the_points_but_not_the_checkpoint(sweep):
    engine = StandIn()
    sweep(engine)
    sweep(engine, vmlinux="2")
    assert (engine.boots, len(engine.ran)) == (1, 3)
    sweep(engine, vmlinux="2", job=b"another")
    assert engine.boots == 2


@pytest.mark.parametrize(
    ("build", "change", "boots"),
    [
        ("2", {}, 1),
        ("1", {"kernel": "2"}, 1),
        ("1", {"mitigations": ["lpm"]}, 1),
        ("1", {"set": {"features.sb": False}}, 1),
        ("1", {"set": {"l2.ways": 4}}, 0),
        ("1", {"job": b"other"}, 0),
        ("1", {"max_instructions": 5}, 0),
    ],
)
def test_whatever_could_change_a_result_runs_it_again(sweep, build, change, boots):
    sweep(StandIn())
    engine = StandIn(build=build)
    sweep(engine, **change)
    assert (engine.boots, engine.ran) == (boots, [32, 64, 128])


def test_an_interrupted_sweep_resumes(sweep):
    with pytest.raises(KeyboardInterrupt):
        sweep(StandIn({128: KeyboardInterrupt}))
    engine = StandIn()
    assert all(run.result().stop == "exit" for run in sweep(engine))
    assert (engine.boots, engine.ran) == (0, [128])


@pytest.mark.parametrize(
    "ending", ["fail", "limit", "halted", "unsupported", "fault-loop", "checkpoint", "oops"]
)
def test_a_failure_spares_the_others_and_is_not_cached(sweep, ending):
    first, failure, last = sweep(StandIn({64: ending}))
    assert first.result().stop == last.result().stop == "exit"
    assert failure.outcome.endswith((failure.folder / "console.log").read_text().strip())
    engine = StandIn()
    sweep(engine)
    assert engine.ran == [64]


def test_a_failed_boot_is_tried_once_and_fails_its_points(sweep):
    engine = StandIn(boot_stop="halted")
    assert all(run.outcome.startswith("the boot failed") for run in sweep(engine))
    assert (engine.boots, engine.ran) == (1, [])


def test_padding_stands_in_for_the_fence_latency_only_where_the_engine_lacks_it():
    vary = {"core.fence_latency_cycles": [4, 40], "units.alu_latency_cycles": [1, 3]}
    plan = make_plan(Experiment(mitigations=["lpm-fence"], vary=vary), every_mitigation=False)
    assert [plan.padding_cycles(point) for point in plan.points] == [0] * 4
    assert notes.padded(plan, plan.points[0]) == []
    plan.engine.own_barrier = OwnBarrier(alone_cycles=5, with_store_cycles=11)
    assert [plan.padding_cycles(point) for point in plan.points] == [0, 0, 29, 10]
    assert "4 is below the 11 cycles" in notes.padded(plan, plan.points[0])[0]
    assert "make it 41, not 40" in notes.padded(plan, plan.points[3])[0]
    # These wait for the store on the machine too.
    ssbb = plan.points[2]
    stopping = ssbb.settings | {"barriers.ssbb_stops_speculation": True}
    for point in (replace(ssbb, barrier="dsb-isb"), replace(ssbb, settings=stopping)):
        assert plan.padding_cycles(point) == 35


def test_a_simulator_that_is_rebuilt_meanwhile_leaves_no_result_under_the_old_name(sweep):
    engine = StandIn()
    engine.digest = lambda: str(len(engine.ran))
    first, *others = sweep(engine)
    assert first.result().stop == "exit"
    assert all("changed while" in run.outcome for run in others)


def test_a_damaged_result_runs_again(sweep):
    (sweep(StandIn())[0].folder / "result.json").write_text("")
    engine = StandIn()
    sweep(engine)
    assert engine.ran == [32]


def test_a_failure_is_named_once():
    result = SimpleNamespace(console="", stop="fail", detail="the guest failed with code 1")
    with pytest.raises(RunFailed, match=r"^the guest failed with code 1$"):
        run_store.check_ending(result, "exit")


@pytest.mark.parametrize("damage", ["truncate", "remove", "alter"])
def test_a_damaged_entry_alone_runs_again(sweep, damage):
    engine = StandIn()
    victim = sweep(engine)[1].folder / "console.log"
    if damage == "remove":
        victim.unlink()
    else:
        victim.write_text("" if damage == "truncate" else "last wordz\n")
    assert [run.result().console for run in sweep(engine)] == ["last words\n"] * 3
    assert engine.ran == [32, 64, 128, 64]


def test_a_full_disk_stops_the_command_and_keeps_what_has_finished(sweep, monkeypatch):
    engine = StandIn()
    with monkeypatch.context() as full:
        room = lambda _: SimpleNamespace(  # noqa: E731
            f_bavail=10**6 * (len(engine.ran) < 2), f_frsize=4096, f_files=0
        )
        full.setattr(run_store.cache.os, "statvfs", room)
        with pytest.raises(OSError, match="No space left"):
            sweep(engine)
    engine.ran.clear()
    sweep(engine)
    assert engine.ran == [64, 128]
