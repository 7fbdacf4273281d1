"""`bench --sampled`: the same jobs and checks, with cycles from SimPoint's samples."""

from dataclasses import dataclass, replace
from typing import Any

from wrongpath.catalogue.servers import find_server
from wrongpath.commands.bench.options import Programs
from wrongpath.commands.bench.programs import study as bench
from wrongpath.commands.bench.programs.study import BenchStudy
from wrongpath.commands.bench.record import ProgramCost
from wrongpath.lab.runner import Request, Runner
from wrongpath.lab.sampling import method
from wrongpath.lab.sampling.estimate import overhead_margin
from wrongpath.lab.sampling.options import DEFAULT_RUNS, MODES, Sampling
from wrongpath.lab.sampling.runner import SampledRunner
from wrongpath.model.experiment import Experiment
from wrongpath.model.record import Record
from wrongpath.support.errors import BadInput, about


@dataclass(frozen=True)
class SampledBench(BenchStudy):
    method: method.Method

    def run(self, runner: Runner) -> list[Record]:
        return super().run(SampledRunner(runner, self.method))

    def _finished(self, found: ProgramCost, main: Request, runner: Runner) -> ProgramCost:
        """`simpoint --full` also brings a runner that runs it whole."""
        found = _without_barrier_note(found)
        if not isinstance(runner, SampledRunner):
            return found
        fields = margin_fields(found.overhead, runner, main)
        fields["approximations"] += found.approximations
        if found.barriers_per_run:
            fields["approximations"].append("--sampled: cycles are not attributed to barriers")
        return found.model_copy(update=fields)


def _without_barrier_note(found: ProgramCost) -> ProgramCost:
    """It blames the engine, where it is the estimate that has no barrier sites."""
    notes = [note for note in found.approximations if "attribute cycles to barriers" not in note]
    return found.model_copy(update={"approximations": notes})


def margin_fields(overhead: float | None, runner: SampledRunner, main: Request) -> dict[str, Any]:
    """The sampling error of an overhead, and whether the overhead stands out from it."""
    if overhead is None:
        return {"approximations": []}
    defended, baseline = runner.estimate(main), runner.estimate(main.undefended())
    margin = overhead_margin(overhead, defended, baseline)
    notes = []
    swamped = None if margin is None else defended is not baseline and abs(overhead) <= margin
    if margin is None:
        notes.append(
            "overhead: from samples, whose error is not known without --checks and --cache-warm-up"
        )
    return {"overhead_margin": margin, "overhead_swamped": swamped, "approximations": notes}


def prepare(experiment: Experiment, options: Programs, sampling: Sampling) -> SampledBench:
    if options.mode == "cold":
        with about("mode"):
            raise BadInput(
                f"cold runs cannot be sampled; the modes that can are {', '.join(MODES)}"
            )
    for name in options.workloads or ():
        if server := find_server(name):
            raise BadInput(f"{server.name} is a server, whose requests cannot be sampled")
    runs = DEFAULT_RUNS if options.runs is None else options.runs
    study = bench.prepare(experiment, replace(options, runs=runs))
    checked = method.check(sampling, study.plan)
    if checked.is_of_one_job and len(study.workloads) > 1:
        raise BadInput("a SimPoint file describes one job: name one workload, as NAME:CASE")
    if checked.is_of_one_job:
        if options.layouts not in (None, 1):
            raise BadInput("a SimPoint file describes one job, so it has one layout")
        study = replace(study, layouts=1)
    return SampledBench(**vars(study), method=checked)
