"""`inject`: a campaign of out-of-bounds accesses under each mitigation, and under `none`."""

import functools
from dataclasses import dataclass

from wrongpath.commands.inject.analysis import measure
from wrongpath.commands.inject.job import TARGETS, Campaign, inject_job, read_campaign
from wrongpath.commands.inject.options import Options
from wrongpath.commands.inject.record import Inject
from wrongpath.lab.job_store import store_job
from wrongpath.lab.plan import Plan, make_plan
from wrongpath.lab.recorder import Recorder
from wrongpath.lab.run_store import Run
from wrongpath.lab.runner import Request, Runner
from wrongpath.model.experiment import Experiment
from wrongpath.model.record import Record
from wrongpath.support.errors import blaming

_UNTIMED = "inject: no timing, so the sizes and latencies of the core have no effect"


@dataclass(frozen=True)
class InjectStudy:
    """A checked `inject` command."""

    plan: Plan
    count: int

    def run(self, runner: Runner) -> list[Record]:
        points = self.plan.points
        seeds = dict.fromkeys(point.seed for point in points)
        jobs = {seed: store_job(inject_job(self.plan.isa, self.count, seed)) for seed in seeds}
        requests = [Request("inject", point, jobs[point.seed], fast=True) for point in points]
        controls = [
            Request("control of inject", point.undefended(), jobs[point.seed], fast=True)
            for point in points
        ]
        runner.run([*controls, *requests])
        recorder = Recorder(Inject, runner)
        caveats = [_UNTIMED] if self.plan.engine.timed else []
        for request, control in zip(requests, controls, strict=True):
            run = runner.finished(request)
            for region, aim in TARGETS:
                subject = Inject(region=region, aim=aim, count=self.count)
                analyse = functools.partial(_measure, subject, run, runner.finished(control))
                recorder.add(request, run, subject, analyse, caveats)
        return recorder.records


def prepare(experiment: Experiment, options: Options) -> InjectStudy:
    return InjectStudy(make_plan(experiment, every_mitigation=True), options.count)


def _campaign(run: Run) -> Campaign:
    return read_campaign(run.result().folder)


def _measure(subject: Inject, run: Run, control_run: Run) -> Inject:
    campaign = _campaign(run)
    with blaming("the control run"):
        control = _campaign(control_run)
    return measure(subject, campaign, control)
