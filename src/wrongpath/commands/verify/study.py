"""`verify`: what the verifier makes of each program, under each mitigation and under `none`."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from wrongpath.commands.verify import corpus
from wrongpath.commands.verify.analysis import measure
from wrongpath.commands.verify.job import Candidate, batches, find_source, read_answer, verify_job
from wrongpath.commands.verify.options import Options
from wrongpath.commands.verify.record import Verify
from wrongpath.lab.job_store import store_job
from wrongpath.lab.plan import Plan, check_distinct, make_plan
from wrongpath.lab.recorder import Recorder
from wrongpath.lab.run_store import Run
from wrongpath.lab.runner import Request, Runner
from wrongpath.model.experiment import Experiment
from wrongpath.model.record import Record
from wrongpath.support.errors import BadInput, about, blaming, unknown

MAX_OBJECTS = 2000
MAX_RECORDS = 25_000

_UNTIMED = "verify: no program runs, so the sizes and latencies of the core have no effect"
_UNSEEDED = "--seed: no effect, since verify has no inputs"


@dataclass(frozen=True)
class VerifyStudy:
    """A checked `verify` command."""

    plan: Plan
    candidates: Sequence[Candidate]

    def run(self, runner: Runner) -> list[Record]:
        plan = self.plan
        work = []
        for batch in batches(self.candidates):
            job = store_job(verify_job(plan.isa, batch))
            name = f"verify from {batch[0].source.name}"
            work.append((batch, [Request(name, point, job, fast=True) for point in plan.points]))
        everything = [request for _, requests in work for request in requests]
        runner.run([*(request.undefended() for request in everything), *everything])
        recorder = Recorder(Verify, runner)
        caveats = [_UNTIMED] if any(point.settings for point in plan.points) else []
        caveats += [_UNSEEDED] if tuple(plan.experiment.seeds) != Experiment.seeds else []
        for batch, requests in work:
            runs = [(r, runner.finished(r), runner.finished(r.undefended())) for r in requests]
            for number, each in enumerate(batch):
                subject = Verify(
                    object=each.source.name,
                    program=each.program,
                    section=each.section,
                    suite=each.source.suite,
                    application=each.source.application,
                )
                for request, run, control in runs:
                    analyse = functools.partial(_measure, subject, number, run, control)
                    recorder.add(request, run, subject, analyse, caveats)
        return recorder.records


def prepare(experiment: Experiment, options: Options) -> VerifyStudy:
    """This compiles the C files, to learn their programs."""
    objects, program = options.objects, options.program
    with about("objects"):
        if len(objects) > MAX_OBJECTS:
            raise BadInput(f"verify takes at most {MAX_OBJECTS:,} objects, not {len(objects):,}")
        suites = dict.fromkeys(suite for name in objects for suite in corpus.suites(name))
        sources = [find_source(name) for name in dict.fromkeys(objects) if not corpus.suites(name)]
        if sources or not suites:
            check_distinct("object", [source.name for source in sources])
        if suites and program is not None:
            raise BadInput("--program picks from named objects, and not from the corpus")
    if suites and experiment.mitigations is None:
        experiment = replace(experiment, mitigations=corpus.MITIGATIONS)
    plan = make_plan(experiment, every_mitigation=True)
    for suite in suites:
        sources += corpus.sources(suite, plan.isa, experiment.kernel_source)
    candidates = []
    for source in sources:
        built = source.build(plan.isa, experiment.kernel_source)
        if program is not None and program not in built.sections:
            with about("program"):
                raise unknown(f"program of {source.name}", program, built.sections)
        candidates += [
            Candidate(source, built.content, name, section)
            for name, section in built.sections.items()
            if program in (None, name)
        ]
    if (count := len(candidates) * len(plan.points)) > MAX_RECORDS:
        raise BadInput(f"that would make {count:,} records; the limit is {MAX_RECORDS:,}")
    return VerifyStudy(plan, candidates)


def _measure(subject: Verify, number: int, run: Run, control_run: Run) -> Verify:
    answer = read_answer(run.result().folder, number)
    with blaming("the control run"):
        control = read_answer(control_run.result().folder, number)
    return measure(subject, answer, control)
