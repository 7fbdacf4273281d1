"""`bench`: what a mitigation costs each workload, beside `none`."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wrongpath.catalogue.machines import load_machine
from wrongpath.catalogue.mitigations import PARTS
from wrongpath.catalogue.workloads import Workload, list_workloads, load_workload
from wrongpath.commands.bench import costing, notes
from wrongpath.commands.bench.costing import Subject, Trial, Variant
from wrongpath.commands.bench.options import Programs
from wrongpath.commands.bench.programs.analysis import Timing, measure
from wrongpath.commands.bench.programs.job import (
    DEFAULT_RUNS,
    MAX_EVICT_BYTES,
    MAX_RUNS,
    bench_job,
    check_bench,
    check_mode,
    read_bench,
)
from wrongpath.commands.bench.record import ProgramCost
from wrongpath.guest.case import Case
from wrongpath.jobs import bare
from wrongpath.jobs.cases import workload_case
from wrongpath.jobs.programs import build_workload, workload_allocates
from wrongpath.lab.plan import Plan, Point, check_distinct, make_plan
from wrongpath.lab.run_store import Run
from wrongpath.lab.runner import Request, Runner
from wrongpath.model.experiment import Experiment
from wrongpath.model.machine import Machine
from wrongpath.model.record import Record
from wrongpath.support import progress
from wrongpath.support.errors import BadInput, about, blaming, check_range

EVICTION_FACTOR = 3
"""Cold mode reads this many times the caches' capacity: scattered pages fill the sets unevenly."""


@dataclass(frozen=True)
class BenchStudy:
    """A checked `bench` command."""

    plan: Plan
    workloads: Sequence[Workload]
    mode: str
    runs: int
    split: bool
    layouts: int

    def run(self, runner: Runner) -> list[Record]:
        subjects = [each for workload in self.workloads for each in self.subjects(workload)]
        return costing.measure_all(subjects, self.layouts, runner)

    def subjects(self, workload: Workload) -> list[Subject]:
        """One for each point. Points share their jobs, and the host's part of each check."""
        plan, source = self.plan, self.plan.experiment.kernel_source

        @functools.cache
        def job(seed: int, padding: int, evict_bytes: int, variant: Variant) -> Path:
            return plan.job_store.get(
                bench_job,
                *(plan.isa, workload, seed, self.runs, self.mode, padding),
                evict_bytes=evict_bytes,
                kernel_source=source,
                first_omitted_part=PARTS.index(variant.omitted) + 1 if variant.omitted else 0,
                layout=variant.layout,
                back_to_back=variant.back_to_back,
            )

        @functools.cache
        def expected(seed: int) -> tuple[Case, bool]:
            case = workload_case(workload, seed, source)
            # A reference vouches that the program does the same each time, whatever it reads.
            if workload.reference is not None:
                return case, False
            return case, build_workload(plan.isa, workload, case, source).varies

        @functools.cache
        def allocation_notes(seed: int) -> list[str]:
            case, _ = expected(seed)
            return notes.allocation(workload_allocates(plan.isa, workload, case, source))

        def trial(point: Point, variant: Variant) -> Trial:
            sizes = point.seed, plan.padding_cycles(point), self._evict_bytes(point)

            def request(at: Point, which: Variant) -> Request:
                return Request(which.label(f"bench {workload.label}"), at, job(*sizes, which))

            main = request(point, variant)
            baseline = request(point.undefended(), Variant(variant.layout))

            def found(runner: Runner) -> ProgramCost:
                timing = _timing(runner.finished(main))
                with blaming("the baseline under none"):
                    undefended = _timing(runner.finished(baseline))
                case, varies = expected(point.seed)
                whole = measure(workload, case, timing, undefended, varies=varies)
                if whole.sandbox and whole.overhead is not None:
                    whole.approximations.extend(allocation_notes(point.seed))
                return self._finished(whole, main, runner)

            return Trial(main, [baseline], found)

        blank = ProgramCost(
            workload=workload.name,
            case=workload.case,
            origin=workload.origin,
            mode=self.mode,
            runs=self.runs,
            inputs=workload.bare.inputs if workload.bare else None,
            capture=workload.capture,
        )
        caveats = notes.bench(plan, self.mode, workload.kind)
        caveats += workload.capture.notes() if workload.capture else []
        caveats += notes.unused_frames(workload, self.runs)
        splits, is_loop = self.split and plan.engine.timed, self.mode != "syscall"
        return [
            Subject(blank, point, trial, caveats, point.mitigation.parts if splits else (), is_loop)
            for point in plan.points
        ]

    def _finished(self, found: ProgramCost, main: Request, runner: Runner) -> ProgramCost:
        """A study that samples adds its error here."""
        return found

    def _evict_bytes(self, point: Point) -> int:
        """The baseline runs the same job, and its caches may be the larger ones."""
        if self.mode != "cold":
            return 0
        return max(_evict_bytes(each.machine) for each in (point, point.undefended()))


def prepare(experiment: Experiment, options: Programs, *, split: bool = False) -> BenchStudy:
    """This compiles the C files, to learn their programs."""
    mode = options.mode
    with about("mode"):
        check_mode(mode)
    chosen = _workloads(experiment, options)
    runs = _default_runs(mode, chosen[0]) if options.runs is None else options.runs
    with about("runs"):
        check_range("--runs", runs, 1, MAX_RUNS)
    times = "a cold run" if mode == "cold" else None
    plan = make_plan(experiment, every_mitigation=True, subjects=len(chosen), times=times)
    if mode == "cold":
        for point in plan.points:
            _check_eviction(point.machine)
            _check_eviction(point.undefended().machine)
    for workload in chosen:
        for seed in experiment.seeds:
            check_bench(workload, seed, mode, runs, experiment.kernel_source)
    layouts = costing.choose_layouts(options.layouts, mode, plan)
    return BenchStudy(plan, chosen, mode, runs, split, layouts)


@about("workloads")
def _workloads(experiment: Experiment, options: Programs) -> list[Workload]:
    if options.workloads is None:
        named = _default_workloads(options.mode)
    else:
        isa = load_machine(experiment.machine).isa
        opener = functools.partial(
            bare.open_workload, inputs=options, isa=isa, kernel_source=experiment.kernel_source
        )
        named = [load_workload(name, opener) for name in dict.fromkeys(options.workloads)]
    chosen = [case for workload in named for case in workload.each_case(options.mode)]
    check_distinct("workload", [workload.label for workload in chosen])
    for workload in chosen:
        bare.check_used(options, workload)
    return chosen


def _default_runs(mode: str, workload: Workload) -> int:
    """Each frame of a capture runs equally often, except in cold runs, which are slow."""
    frames = len(workload.bare.frames) if workload.bare and mode != "cold" else 0
    runs = DEFAULT_RUNS[mode]
    return math.ceil(runs / frames) * frames if frames else runs


def _default_workloads(mode: str) -> list[Workload]:
    kept = []
    for workload in list_workloads():
        if not workload.by_default:
            progress.note(f"left out: {workload.name} runs only if it is named")
        elif fault := workload.lacks(mode):
            progress.note(f"left out: {fault}")
        else:
            kept.append(workload)
    return kept


def _evict_bytes(machine: Machine) -> int:
    return (
        EVICTION_FACTOR * (machine.l1d.size_kib + machine.l2.size_kib + machine.l3.size_kib) << 10
    )


def _check_eviction(machine: Machine) -> None:
    needed = _evict_bytes(machine)
    reads = (
        f"--mode cold reads {EVICTION_FACTOR} times the caches' capacity, "
        f"here {needed / 2**20:.1f} MiB"
    )
    if needed > MAX_EVICT_BYTES:
        raise BadInput(f"{reads}, but can read at most {MAX_EVICT_BYTES >> 20} MiB")
    if 2 * needed > machine.memory.size_mib << 20:
        raise BadInput(f"{reads}, so memory.size_mib must be at least twice that")


def _timing(run: Run) -> Timing:
    result = run.result()
    return Timing(read_bench(result.folder), result)
