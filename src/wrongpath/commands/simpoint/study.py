"""`simpoint`: the CPI of a long program or BPF workload, from a few of its intervals."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wrongpath.commands.bench.costing import Subject, Variant
from wrongpath.commands.bench.options import Programs
from wrongpath.commands.bench.programs import sampled
from wrongpath.commands.execute import analysis as programs
from wrongpath.commands.execute import study as execute
from wrongpath.commands.execute import written
from wrongpath.commands.execute.job import STREAMS, output_file, read_exec
from wrongpath.commands.execute.options import Given
from wrongpath.commands.execute.options import Options as ExecOptions
from wrongpath.commands.execute.record import Exec, ProgramFields
from wrongpath.commands.execute.study import ExecStudy
from wrongpath.commands.simpoint.options import Options, names_program
from wrongpath.commands.simpoint.record import Simpoint
from wrongpath.formats.simpoint import write_choices, write_vectors
from wrongpath.lab import notes, stand_ins
from wrongpath.lab.plan import BASELINE, Plan
from wrongpath.lab.record_store import SIMPOINTS_FOLDER
from wrongpath.lab.recorder import Recorder
from wrongpath.lab.run_store import Run
from wrongpath.lab.runner import Request, Runner
from wrongpath.lab.sampling import method
from wrongpath.lab.sampling.estimate import other_work
from wrongpath.lab.sampling.options import Sampling
from wrongpath.lab.sampling.runner import REGION, SampledRunner
from wrongpath.model.experiment import Experiment
from wrongpath.model.options import options_of
from wrongpath.model.record import ProgramMeasurement, Record
from wrongpath.support import cache, progress
from wrongpath.support.errors import BadInput, RunFailed, about, blaming

_FIRST_LAYOUT = (
    "overhead: of one layout, with the margin of sampling alone; bench --sampled averages over "
    "layouts, and gives any second figure"
)

Fields = dict[str, Any]


@dataclass(frozen=True)
class _Trial:
    """A job at a point."""

    subject: Simpoint
    request: Request
    analyse: Callable[[Runner], Fields]
    """Checks that the job did the same work as under `none`, and gives its overhead."""
    caveats: Sequence[str]


@dataclass(frozen=True)
class SimpointStudy:
    """A checked `simpoint` command."""

    plan: Plan
    method: method.Method
    whole: ExecStudy | sampled.SampledBench
    full: bool

    def run(self, plain: Runner) -> list[Record]:
        if isinstance(self.whole, ExecStudy):
            trials = _program_trials(self.whole, self.full)
        else:
            trials = _workload_trials(self.whole, self.full)
        requests = [each for t in trials for each in (t.request, t.request.undefended())]
        runner = SampledRunner(plain, self.method)
        runner.run(requests)
        if self.full:
            runner.plain.run([each for each in requests if _can_run_whole(each, runner)])
        recorder, runs = Recorder(Simpoint, runner), []
        for trial in trials:
            run = runner.finished(trial.request)
            if self.full and _can_run_whole(trial.request, runner):
                run = runner.plain.finished(trial.request)
            runs.append(run)
            analyse = functools.partial(self._measure, trial, runner)
            recorder.add(
                trial.request,
                run,
                trial.subject,
                analyse,
                trial.caveats,
                trial.request.undefended(),
            )
        written.hand_over(self.plan, runs)
        return recorder.records

    def _measure(self, trial: _Trial, runner: SampledRunner) -> Simpoint:
        if self.full and (refusal := _refusal(trial.request, runner)):
            fields = _whole(trial, runner)
            remarks = [*fields["approximations"], f"samples: {refusal}"]
            return trial.subject.model_copy(update=fields | {"approximations": remarks})
        fields = trial.analyse(runner)
        if fields["status"] != "ok":
            return trial.subject.model_copy(update=fields)
        estimate = runner.estimate(trial.request)
        margins = sampled.margin_fields(fields["overhead"], runner, trial.request)
        remarks = margins.pop("approximations")
        found = margins | {
            "intervals": len(estimate.selection.vectors),
            "chosen_by": estimate.selection.chosen_by,
            "points": list(estimate.points),
            "checks": list(estimate.checks),
            "sampled_cpi": estimate.cpi,
            "cpi_margin": estimate.margin,
            "sampled_overhead": fields["overhead"],
            "sampled_instructions": estimate.result.detailed_instructions,
            "files": self._save(trial, runner),
        }
        totals = _totals(runner.finished(trial.request)) | {"cpi": estimate.cpi}
        if self.full:
            fields, totals = _whole(trial, runner), {}
            found["cpi_error"] = estimate.cpi / fields["cpi"] - 1
            remarks = [*estimate.result.approximations]
            if (
                estimate.margin is not None
                and abs(fields["cpi"] / estimate.cpi - 1) > estimate.margin
            ):
                found |= dict.fromkeys(("cpi_margin", "overhead_margin", "overhead_swamped"))
                remarks.append(
                    f"cpi_margin: none is given, since the checks gave ±{estimate.margin:.2%} "
                    "and the full run's CPI lies outside that"
                )
        remarks = [*fields["approximations"], *remarks]
        if estimate.selection.chosen_by == "files" and self.method.vectors is None:
            remarks.append(
                "--simpoints: the intervals are taken for this guest's, whose count includes the "
                "kernel's instructions; --bb checks that there are as many"
            )
        update = fields | found | totals | {"approximations": remarks}
        return trial.subject.model_copy(update=update)

    def _save(self, trial: _Trial, runner: SampledRunner) -> str | None:
        """Write SimPoint's three files, and return their path in --out without the suffix."""
        if self.plan.experiment.out is None:
            return None
        selection, point = runner.estimate(trial.request).selection, trial.request.point
        key = cache.digest(runner.finished(trial.request).key, repr(selection.choices))
        workload = trial.subject.workload.replace("/", "-")  # A bundle may bring any name.
        name = f"{SIMPOINTS_FOLDER}/{workload}-{point.mitigation.name}-{key[:8]}"
        stem = Path(self.plan.experiment.out) / name
        stem.parent.mkdir(parents=True, exist_ok=True)
        bb, simpoints, weights = (Path(f"{stem}.{end}") for end in ("bb", "simpoints", "weights"))
        write_vectors(bb, selection.vectors)
        write_choices(simpoints, weights, selection.choices)
        progress.note(f"SimPoint's files: {stem}.{{bb,simpoints,weights}}")
        return name


@about("name")
def prepare(experiment: Experiment, options: Options) -> SimpointStudy:
    name, full, sampling = options.name, options.full, options.sampling or Sampling()
    if experiment.mitigations is None:
        experiment = replace(experiment, mitigations=[BASELINE])
    given = {each.name: getattr(options, each.name) for each in options_of(Given)}
    if names_program(options):
        if options.mode is not None or options.runs is not None:
            raise BadInput(f"--mode and --runs are for BPF workloads, and {name} is a program")
        program = execute.prepare(experiment, ExecOptions(name, options.arguments, **given))
        return SimpointStudy(program.plan, method.check(sampling, program.plan), program, full)
    workload = Programs([name], mode=options.mode or "warm", runs=options.runs)
    bench = sampled.prepare(experiment, workload, sampling)
    if options.arguments or options.files:
        raise BadInput(f"arguments and --file are for programs, and {name} is a BPF workload")
    for option in (each for each in options_of(Given) if given[each.name]):
        with about(option.name):
            raise BadInput(f"{option.label} is for programs, and {name} is a BPF workload")
    return SimpointStudy(bench.plan, bench.method, bench, full)


def _sampled(run: Run) -> bool:
    return not isinstance(run.outcome, str) and bool(run.outcome.detailed_instructions)


def _can_run_whole(request: Request, runner: SampledRunner) -> bool:
    return _sampled(runner.finished(request)) or runner.refusal(request) is not None


def _whole(trial: _Trial, runner: SampledRunner) -> Fields:
    with blaming("the full run"):
        return trial.analyse(runner.plain) | _totals(runner.plain.finished(trial.request))


def _refusal(request: Request, runner: SampledRunner) -> str | None:
    """Why a job that has also run whole, or its baseline, gets no estimate."""
    pair = (request, request.undefended())
    if not all(_can_run_whole(each, runner) for each in pair):
        return None
    for each in pair:
        if refusal := runner.refusal(each):
            return refusal
        with blaming("the full run"):
            profiled, whole = (
                _totals(one.finished(each))["total_instructions"] for one in (runner, runner.plain)
            )
        if refusal := other_work(profiled, whole, "whole"):
            return refusal
    return None


def _totals(run: Run) -> Fields:
    regions = [region for region in run.result().regions if region.id == REGION]
    instructions = sum(region.instructions for region in regions)
    cycles = sum(region.cycles or 0 for region in regions)
    return {"total_instructions": instructions, "cycles": cycles, "cpi": cycles / instructions}


def _shared_fields(found: Exec | ProgramMeasurement) -> Fields:
    return found.model_dump(include=set(Simpoint.model_fields) - {"workload", "arguments"})


def _workload_trials(study: sampled.SampledBench, full: bool) -> list[_Trial]:
    def trial(subject: Subject) -> _Trial:
        first, blank = subject.trial(subject.point, Variant()), subject.blank
        caveats = [*notes.padded(study.plan, subject.point), *subject.notes, _FIRST_LAYOUT]
        caveats += filter(None, [subject.point.mitigation.caveat])

        def analyse(runner: Runner) -> Fields:
            found, engine = first.measure(runner), study.plan.engine
            why = stand_ins.no_cost(subject.point, engine, found.sandbox, found.alias_barriers)
            if why and found.status == "ok":
                raise RunFailed(why)
            return _shared_fields(found)

        return _Trial(
            Simpoint(**blank.model_dump(include={"workload", "case", "mode", "runs"}), full=full),
            first.main,
            analyse,
            caveats,
        )

    return [trial(subject) for each in study.workloads for subject in study.subjects(each)]


def _program_trials(study: ExecStudy, full: bool) -> list[_Trial]:
    job, blank = study.job(), study.subject

    def measure(run: Run) -> Exec:
        result = run.result()
        return programs.measure(blank, read_exec(result.folder), result)

    def outcome(found: Exec, request: Request, runner: Runner) -> tuple[object, ...]:
        folder = runner.finished(request).folder
        kept = [*(output_file(folder, stream) for stream in STREAMS), *folder.glob(written.ARCHIVE)]
        output = cache.digest(*kept)
        return found.exit_status, found.stdout_bytes, found.stderr_bytes, output

    def analyse(request: Request, runner: Runner) -> Fields:
        found = measure(runner.finished(request))
        with blaming("the baseline under none"):
            baseline = measure(runner.finished(request.undefended()))
        if found.cycles is None or not baseline.cycles:
            raise RunFailed("the program did not run on the out-of-order core")
        fields: Fields = _shared_fields(found) | {"overhead": found.cycles / baseline.cycles - 1}
        failure = f"exit_status: the program ended with {found.exit_status}"
        remarks = [failure] if found.exit_status else []
        remarks += programs.surroundings_notes(found, runner.finished(request).folder)
        if outcome(found, request, runner) != outcome(baseline, request.undefended(), runner):
            remarks.append("overhead: none is given, since the output or status differs under none")
            fields["overhead"] = None
        return fields | {"approximations": remarks}

    given = blank.model_dump(include={"arguments", *ProgramFields.model_fields})
    subject = Simpoint(workload=blank.program, full=full, **given)
    requests = [Request(blank.program, point, job) for point in study.plan.points]
    return [_Trial(subject, r, functools.partial(analyse, r), study.caveats) for r in requests]
