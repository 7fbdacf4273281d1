"""The executor on a real Slurm. A shell that waits for a file stands in for the engine."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import pytest

import slurm_cluster
from slurm_cluster import ask, wait_until
from wrongpath.engines.supervise import supervise
from wrongpath.lab import run_store
from wrongpath.studies.sweep import slurm
from wrongpath.support import progress
from wrongpath.support.errors import RunFailed

pytestmark = [pytest.mark.opt_in("WRONGPATH_SLURM"), pytest.mark.usefixtures("empty_cache")]

ENGINE = """echo "$1" >> "$2/starts"
while [ -e "$2/hold-$1" ]; do sleep 0.2; done
echo '{"format": 1, "stop": "exit", "host_seconds": 0}' > result.json"""
REQUEST = SimpleNamespace(
    point=SimpleNamespace(machine=SimpleNamespace(memory=SimpleNamespace(size_mib=64)))
)


@dataclass
class StandIn:
    """For a runner."""

    folder: Path
    plan = SimpleNamespace(
        engine=SimpleNamespace(name="builtin"), limits=SimpleNamespace(timeout_seconds=600)
    )

    def for_another_host(self):
        return self

    def simulate(self, pending):
        def run(key):
            argv = ["sh", "-c", ENGINE, "sh", key, self.folder]
            return run_store.attempt("points", key, "exit", lambda out: supervise(argv, out, 600))

        return {key: run(key) for key in pending}

    def starts(self):
        path = self.folder / "starts"
        return path.read_text().split() if path.exists() else []


@pytest.fixture(scope="module")
def clusters(tmp_path_factory):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    with slurm_cluster.started(tmp_path_factory.mktemp("slurm"), ["near", "far"]) as started:
        yield started


@pytest.fixture
def lab(clusters, tmp_path, monkeypatch):
    """`start` submits the runs `a` and `b`, of which `b` lasts until `finish`."""
    monkeypatch.setenv("SLURM_CONF", str(clusters[0]))
    monkeypatch.setattr(slurm, "_POLL_SECONDS", (0.5, 0.5))
    monkeypatch.setattr(slurm, "_GRACE_SECONDS", 1)
    runner, hold, notes, futures = StandIn(tmp_path), tmp_path / "hold-b", [], []
    monkeypatch.setattr(progress, "note", notes.append)
    hold.touch()
    with ThreadPoolExecutor(1) as pool:

        def start(runs_per_task=2, **options):
            executor = slurm.Slurm(options, runs_per_task)
            futures.append(pool.submit(executor, runner, dict.fromkeys("ab", REQUEST)))

        def until(holds):
            wait_until(lambda: holds() or futures[0].done(), "Slurm")
            assert holds(), futures[0].result()

        def finish():
            """The errors."""
            hold.unlink()
            runs = futures[0].result(timeout=300)
            assert runs.keys() == {"a", "b"}
            return {key: run.outcome for key, run in runs.items() if isinstance(run.outcome, str)}

        yield SimpleNamespace(
            start=start,
            until=until,
            finish=finish,
            starts=runner.starts,
            has_said=lambda words: any(words in note for note in notes),
            is_over=lambda: futures[0].done(),
        )
        hold.unlink(missing_ok=True)
        for each in clusters:
            ask(each, "scancel", "--name=wrongpath")


def queue(configuration, fields):
    return ask(configuration, "squeue", "--noheader", "--name=wrongpath", f"--format={fields}")


def hurry(configuration):
    """A job that was requeued would rest for two minutes."""
    for job in queue(configuration, "%T %i").splitlines():
        if job.startswith("PENDING"):
            ask(configuration, "scontrol", "update", f"job={job.split()[1]}", "starttime=now")


@pytest.mark.parametrize(
    "options",
    [{}, {"partition": "cancelling"}, {"partition": "graceful"}, {"no_requeue": True}],
    ids=["requeue", "cancel", "grace", "no-requeue"],
)
def test_a_pre_empted_task_goes_on_from_its_last_finished_run(lab, clusters, options):
    lab.start(**options)
    lab.until(lambda: lab.starts() == ["a", "b"])
    words = ["--partition=urgent", "--cpus-per-task=2", "--output=/dev/null", "--wrap=true"]
    assert ask(clusters[0], "sbatch", *words)
    lab.until(lambda: hurry(clusters[0]) or lab.starts() == ["a", "b", "b"])
    assert lab.finish() == {}


def test_a_task_that_an_operator_requeues_is_waited_for(lab, clusters):
    lab.start(runs_per_task=1)
    lab.until(lambda: sorted(lab.starts()) == ["a", "b"])
    ask(clusters[0], "scontrol", "requeuehold", f"{queue(clusters[0], '%F').split()[0]}_1")
    lab.until(lambda: lab.has_said("1 pending, for the reason job requeued in held state"))
    ask(clusters[0], "scontrol", "release", queue(clusters[0], "%i"))
    lab.until(lambda: hurry(clusters[0]) or lab.starts().count("b") == 2)
    assert lab.finish() == {}


def test_the_default_time_fits_the_partition(lab, clusters):
    lab.start(partition="short")
    lab.until(lambda: lab.starts() == ["a", "b"])
    assert queue(clusters[0], "%l") == "5:00"
    assert lab.finish() == {}


def test_a_time_that_the_partition_never_grants_is_an_error(lab, clusters):
    lab.start(partition="short", time=6)
    wait_until(lab.is_over, "the refusal")
    with pytest.raises(RunFailed, match=r"PartitionTimeLimit.*lower time"):
        lab.finish()
    assert queue(clusters[0], "%i") == ""


def test_a_task_out_of_time_is_continued_while_it_gets_anywhere(lab, clusters):
    lab.start()
    for starts in (["a", "b"], ["a", "b", "b"]):
        lab.until(lambda starts=starts: lab.starts() == starts)
        ask(clusters[0], "scontrol", "update", f"job={queue(clusters[0], '%i')}", "endtime=now+1")
    wait_until(lab.is_over, "the second time limit")
    errors = lab.finish()
    assert list(errors) == ["b"]
    assert "ended as TIMEOUT" in errors["b"]


@pytest.mark.parametrize("named", ["far", "near,far"])
def test_a_job_on_another_cluster_is_followed_there(lab, clusters, named):
    near, far = clusters
    ask(near, "scontrol", "update", "partition=short", "state=inactive")
    try:
        lab.start(runs_per_task=1, clusters=named, partition="short", hold=True)
        lab.until(lambda: lab.has_said("2 pending, for the reason JobHeldUser"))
    finally:
        ask(near, "scontrol", "update", "partition=short", "state=up")
    assert (queue(near, "%i"), queue(far, "%l")) == ("", "5:00")
    ask(far, "scontrol", "release", queue(far, "%F"))
    assert lab.finish() == {}


def test_giving_up_cancels_no_job_of_the_same_number_on_this_cluster(lab, clusters):
    near, far = clusters

    def held(configuration):
        return int(
            ask(configuration, "sbatch", "--parsable", "--hold", "--wrap=true").split(";")[0]
        )

    number = held(near)
    while (last := held(far)) < number - 1:
        pass
    while number <= last:
        number = held(near)
    lab.start(clusters="far", partition="short", time=6)
    wait_until(lab.is_over, "the refusal")
    with pytest.raises(RunFailed, match=f"job {number} "):
        lab.finish()
    assert queue(far, "%i") == ""
    assert ask(near, "squeue", "--noheader", f"--jobs={number}", "--format=%T") == "PENDING"
