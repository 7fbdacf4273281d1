"""Running simulations as Slurm's job arrays. The nodes share the cache with this host."""

import functools
import math
import shutil
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import submitit

from wrongpath.lab import run_store
from wrongpath.lab.run_store import Run
from wrongpath.lab.runner import Request, Runner
from wrongpath.studies.sweep import slurm_queue
from wrongpath.studies.sweep.slurm_queue import Array, Task
from wrongpath.support import cache, progress, tools
from wrongpath.support.errors import RunFailed

MAX_TASKS = 1000
"""Of one array: Slurm's default limit."""
_RUNS_PER_TASK = {"builtin": 16, "qemu": 16, "gem5": 1}
_POLL_SECONDS = (0.5, 30.0)
_GRACE_SECONDS = 15.0
"""For a result to show on a network's file system, once its task has ended."""
_TRIES = {"PREEMPTED": 5, "NODE_FAIL": 3, "BOOT_FAIL": 3, "TIMEOUT": 1}
"""A task that ends so is submitted again, until so many in a row have finished no run."""
_TOO_LONG = "set a lower time under [slurm]"
_HOPELESS = {
    "PartitionTimeLimit": _TOO_LONG,
    "QOSMaxWallDurationPerJobLimit": _TOO_LONG,
    "AssocMaxWallDurationPerJobLimit": _TOO_LONG,
    "DependencyNeverSatisfied": "change the dependency under [slurm]",
}
"""Reasons for which a job would be pending for ever."""


@dataclass(frozen=True)
class Slurm:
    parameters: Mapping[str, str | int]
    """Options of sbatch, by their long names."""
    runs_per_task: int | None = None
    max_tasks_at_once: int = 256

    def __call__(self, runner: Runner, pending: Mapping[str, Request]) -> dict[str, Run]:
        tools.require("sbatch", "slurm-client")
        size = self.runs_per_task or _RUNS_PER_TASK[runner.plan.engine.name]
        size = max(size, math.ceil(len(pending) / MAX_TASKS))
        runs: dict[str, Run] = {}
        in_vain: Counter[str] = Counter()
        while left := [key for key in pending if key not in runs]:
            if len(left) < len(pending) or in_vain:
                progress.note(f"Slurm took {len(left)} runs off their nodes; submitting them again")
            parts = (left[at : at + size] for at in range(0, len(left), size))
            runs |= self._round(runner, [{k: pending[k] for k in part} for part in parts], in_vain)
        return runs

    def _round(
        self, runner: Runner, batches: Sequence[Mapping[str, Request]], in_vain: Counter[str]
    ) -> dict[str, Run]:
        """One array. A run that is to be tried again is left out, and counted in `in_vain`."""
        logs = cache.entry_path("slurm", "")
        logs.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=logs))
        stamps = {key: run_store.stamp("points", key) for batch in batches for key in batch}
        jobs = self._submit(runner, batches, folder)
        array = Array.submitted(jobs[0].job_id, self.parameters, folder.name)
        what = f"{len(stamps)} runs in {len(jobs)} tasks of Slurm's job {array.number}"
        try:
            with progress.step(what):
                states = _wait(jobs, array)
        except BaseException:
            array.cancel()
            raise
        runs: dict[str, Run] = {}
        for job, batch in zip(jobs, batches, strict=True):
            state = states.get(job.job_id, "")
            found = _collect(job, state, {key: stamps[key] for key in batch})
            runs |= found
            for key in (key for key in batch if key not in found):
                in_vain[key] = 0 if found else in_vain[key] + 1
                if in_vain[key] >= _TRIES.get(state, 0):
                    runs[key] = run_store.without_files(key, _loss(job, state))
        if not any(isinstance(run.outcome, str) for run in runs.values()):
            shutil.rmtree(folder, ignore_errors=True)
        return runs

    def _submit(
        self, runner: Runner, batches: Sequence[Mapping[str, Request]], folder: Path
    ) -> list[Any]:
        seconds = (runner.plan.limits.timeout_seconds or 0) * (len(batches[0]) + 1)
        memory = max(r.point.machine.memory.size_mib for each in batches for r in each.values())
        options: dict[str, str | int] = {"job_name": "wrongpath", "cpus_per_task": 1}
        if "time" not in self.parameters:
            minutes = math.ceil(min(seconds, 86_400) / 60)
            options["time"] = min(minutes, slurm_queue.time_limit(self.parameters) or minutes)
        if "mem_per_cpu" not in self.parameters:
            options["mem"] = f"{memory + 1536}M"
        executor = submitit.SlurmExecutor(folder, max_num_timeout=0)
        executor.update_parameters(
            additional_parameters=options | dict(self.parameters),
            array_parallelism=self.max_tasks_at_once,
            stderr_to_stdout=True,
            use_srun=False,
            wckey=None,
        )
        try:
            return executor.map_array(functools.partial(_task, runner.for_another_host()), batches)
        except submitit.core.utils.FailedJobError as error:
            raise RunFailed(f"Slurm does not take the job: {error}") from error


def _task(runner: Runner, batch: Mapping[str, Request]) -> dict[str, Run]:
    # submitit ignores the signal with which Slurm ends a task. The engine dies of it, though, and
    # the task would go on to report that as a failed run.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    return runner.simulate(batch)


def _wait(jobs: Sequence[Any], array: Array) -> dict[str, str]:
    """Wait until no task can run again, and return the state in which each was last seen.

    submitit's own wait needs Slurm's accounting, without which a lost task would hang it.
    """
    pause, ended_at = _POLL_SECONDS[0], math.inf
    states: dict[str, str] = {}
    told: set[str] = set()
    while True:
        time.sleep(pause)
        pause = min(1.2 * pause, _POLL_SECONDS[1])
        tasks = array.tasks()
        states |= {name: task.state for name, task in (tasks or {}).items()}
        told = _tell_why_pending(array, tasks or {}, told)
        silent = [job for job in jobs if not job.paths.result_pickle.exists()]
        # A controller that does not answer may still have the job.
        if any(not task.has_ended for task in tasks.values()) if tasks is not None else silent:
            ended_at = math.inf
            continue
        ended_at = min(ended_at, time.monotonic())
        if not silent or time.monotonic() - ended_at > _GRACE_SECONDS:
            return states


def _tell_why_pending(array: Array, tasks: Mapping[str, Task], told: set[str]) -> set[str]:
    """Say each reason when it is new, and return those that hold now."""
    reasons = Counter(task.reason for task in tasks.values() if task.state == "PENDING")
    del reasons["None"]
    for reason, count in reasons.items():
        if reason in _HOPELESS:
            raise RunFailed(
                f"Slurm would never start job {array.number} ({reason}): {_HOPELESS[reason]}"
            )
        if reason not in told:
            progress.note(
                f"Slurm's job {array.number} has {count} pending, for the reason {reason}"
            )
    return set(reasons)


def _collect(job: Any, state: str, stamps: Mapping[str, object]) -> dict[str, Run]:
    """A task that was cut short keeps what it had finished. `stamps` are from before it began."""
    if state not in _TRIES and job.paths.result_pickle.exists():
        outcome, value = submitit.core.utils.pickle_load(job.paths.result_pickle)
        if outcome == "success":
            return dict(value)
    return {
        key: run
        for key, stamp in stamps.items()
        if run_store.stamp("points", key) != stamp and (run := run_store.finished("points", key))
    }


def _loss(job: Any, state: str) -> str:
    log = job.paths.stdout.read_text(errors="replace") if job.paths.stdout.exists() else ""
    how = f" as {state}" if state else ""
    hint = "; set a higher time, or another partition, under [slurm]" * (state == "TIMEOUT")
    last = f"; its log ends:\n{tools.tail(log)}" if log.strip() else ""
    return f"Slurm's task {job.job_id} ended{how} before this run had{hint}{last}"
