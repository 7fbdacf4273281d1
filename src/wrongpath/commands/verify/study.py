"""`verify`: what the verifier makes of each program, under each mitigation and under `none`."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from wrongpath.catalogue.workloads import Bare
from wrongpath.commands.verify import corpus
from wrongpath.commands.verify.analysis import measure
from wrongpath.commands.verify.job import (
    Candidate,
    Source,
    batches,
    find_source,
    read_answer,
    verify_job,
)
from wrongpath.commands.verify.options import Options
from wrongpath.commands.verify.record import Verify
from wrongpath.jobs.bare import open_bare
from wrongpath.jobs.inputs import Inputs
from wrongpath.jobs.loading import loadable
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
_UNFILLED = "--maps: entries and tail calls have no effect, since no program runs"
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
                    inputs=each.inputs,
                    suite=each.source.suite,
                    application=each.source.application,
                )
                for request, run, control in runs:
                    analyse = functools.partial(_measure, subject, number, run, control)
                    recorder.add(request, run, subject, analyse, [*caveats, *each.notes])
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
    if options.maps is not None and (suites or any(source.workload for source in sources)):
        with about("maps"):
            raise BadInput("--maps is for object and C files, and not for workloads or the corpus")
    if suites and experiment.mitigations is None:
        experiment = replace(experiment, mitigations=corpus.MITIGATIONS)
    plan = make_plan(experiment, every_mitigation=True)
    for suite in suites:
        sources += corpus.sources(suite, plan.isa, experiment.kernel_source)
    candidates = [each for source in sources for each in _candidates(source, plan, options)]
    if (count := len(candidates) * len(plan.points)) > MAX_RECORDS:
        raise BadInput(f"that would make {count:,} records; the limit is {MAX_RECORDS:,}")
    return VerifyStudy(plan, candidates)


def _candidates(source: Source, plan: Plan, options: Options) -> Iterator[Candidate]:
    isa, kernel_source = plan.isa, plan.experiment.kernel_source
    if options.maps is None:
        file = Bare(source.build(isa, kernel_source))
    else:
        file = open_bare(source.path, Inputs(maps=options.maps), isa, kernel_source)
    sections, filled = file.object.sections, file.contents
    if options.program is not None and options.program not in sections:
        with about("program"):
            raise unknown(f"program of {source.name}", options.program, sections)
    notes = (*filled.notes, *([_UNFILLED] if filled.has_entries else []))
    # Most programs of an object get the same bytes, which need to be held only once.
    distinct: dict[bytes, bytes] = {}
    for name in sections if options.program is None else [options.program]:
        content, _, lookups = loadable(file.object, [name], isa, kernel_source, with_callees=False)
        content = distinct.setdefault(content, content)
        yield Candidate(
            source, content, name, sections[name], lookups, filled.settings, file.inputs, notes
        )


def _measure(subject: Verify, number: int, run: Run, control_run: Run) -> Verify:
    answer = read_answer(run.result().folder, number)
    with blaming("the control run"):
        control = read_answer(control_run.result().folder, number)
    return measure(subject, answer, control)
