"""`exec`: any static Linux program in the guest."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wrongpath.commands.execute.analysis import measure, with_output
from wrongpath.commands.execute.job import Files, check_exec, exec_job, read_exec
from wrongpath.commands.execute.options import Options
from wrongpath.commands.execute.record import Exec
from wrongpath.lab import notes
from wrongpath.lab.job_store import store_job
from wrongpath.lab.plan import Plan, make_plan
from wrongpath.lab.recorder import Recorder
from wrongpath.lab.run_store import Run
from wrongpath.lab.runner import Request, Runner
from wrongpath.model.experiment import Experiment
from wrongpath.model.record import Record
from wrongpath.support.errors import about


@dataclass(frozen=True)
class ExecStudy:
    """A checked `exec` command."""

    plan: Plan
    program: Path
    arguments: Sequence[str]
    files: Files
    fast: bool

    def run(self, runner: Runner) -> list[Record]:
        job = store_job(exec_job(self.plan.isa, self.program, self.arguments, self.files))
        name = self.program.name
        requests = [Request(f"exec {name}", point, job, self.fast) for point in self.plan.points]
        recorder = Recorder(Exec, runner)
        subject = Exec(
            program=text(name), arguments=list(map(text, self.arguments)), fast=self.fast
        )
        caveats = notes.unpadded(self.plan)
        if self.fast:
            caveats.append(
                "--fast: no timing, so the sizes and latencies of the core have no effect"
            )
        elif self.plan.engine.timed:
            caveats.append("cold start: nothing warms the caches, TLBs and predictors first")
        if list(self.plan.experiment.seeds) != list(Experiment.seeds):
            caveats.append("seed: no effect, since the program brings its own inputs")
        for request, run in zip(requests, runner.run(requests), strict=True):
            printed = with_output(subject, run.folder)
            recorder.add(request, run, printed, functools.partial(_measure, subject, run), caveats)
        return recorder.records


def prepare(experiment: Experiment, options: Options) -> ExecStudy:
    plan, program = make_plan(experiment, every_mitigation=False), Path(options.program)
    with about("program"):
        check_exec(plan.isa, program)
    with about("files" if options.files else "arguments"):
        check_exec(plan.isa, program, options.arguments, options.files)
    return ExecStudy(plan, program, options.arguments, options.files, options.fast)


def text(word: str) -> str:
    """A command line may hold bytes that are not UTF-8, and a record may not."""
    return word.encode(errors="surrogateescape").decode(errors="replace")


def _measure(subject: Exec, run: Run) -> Exec:
    result = run.result()
    return measure(subject, read_exec(result.folder), result)
