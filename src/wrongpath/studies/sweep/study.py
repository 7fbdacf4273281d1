"""From a sweep file to checked studies, and running them."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from wrongpath.catalogue.machines import load_machine
from wrongpath.catalogue.mitigations import load_mitigation
from wrongpath.commands import registry
from wrongpath.commands.command import Command, Study
from wrongpath.commands.search.options import Crossover
from wrongpath.commands.search.record import Search
from wrongpath.commands.search.study import SearchStudy
from wrongpath.lab.plan import check_distinct
from wrongpath.model.experiment import DryExperiment, Experiment, Fresh, Gem5, Jobs
from wrongpath.model.options import Flag, build, checked
from wrongpath.model.record import Record
from wrongpath.model.values import File, Word
from wrongpath.studies.sweep import file
from wrongpath.studies.sweep.forecast import Forecast, Tally
from wrongpath.support import cache, packages, progress
from wrongpath.support.errors import BadInput, about, unknown

EXECUTORS = ("local", "slurm")
MAX_SETUPS = 50_000
"""Machines with their settings, times mitigations, times seeds, over all parts."""


@dataclass(frozen=True, kw_only=True)
class How:
    """What a sweep file leaves to whoever runs it."""

    executor: Annotated[
        Word, Flag("--executor", "local|slurm", "Where to simulate. Default: local.")
    ] = "local"
    jobs: Jobs = None
    out: Annotated[
        File | None, Flag("--out", "DIR", "For records and report. Default: ./wrongpath-out.")
    ] = None
    fresh: Fresh = False
    gem5: Gem5 = ()


@dataclass(frozen=True)
class _Step:
    """One part on one machine."""

    label: str
    machine: str
    command: Command
    study: Study


def run(path: str | Path, how: How) -> list[Record]:
    """Each part's records are saved as it ends."""
    sweep = file.read(Path(path))
    steps = _prepare(sweep, how)
    records = []
    for number, step in enumerate(steps, 1):
        progress.note(f"part {number} of {len(steps)}: {step.label} on {step.machine}")
        records += registry.measure(step.study, sweep.slurm if how.executor == "slurm" else None)
    if how.out is not None and len(steps) > 1:
        # Saved one by one, a part's records may have replaced those of another kernel or file.
        registry.STORE.save(records, {}, Path(how.out))
    return records


def runs_programs(path: Path) -> bool:
    """Whether a part runs a program of the user's, which could read standard input."""
    parts = file.read(path).parts
    return any(registry.COMMANDS[part.kind].runs_program(part.options) for part in parts)


@cache.untouched()
def points(path: str | Path, how: How) -> list[Record]:
    """The records of `run`, with results only where the cache has them. It simulates nothing."""
    steps = _prepare(file.read(Path(path)), replace(how, out=None), is_dry=True)
    return [record for step in steps for record in registry.measure(step.study, Tally())]


@cache.untouched()
def forecast(path: str | Path, how: How) -> list[Forecast]:
    """This packs at most one job for each subject, and keeps nothing."""
    tally = Tally()
    found = []
    for step in _prepare(file.read(Path(path)), replace(how, out=None), is_dry=True):
        runs, seconds, guessed = len(tally.seconds), sum(tally.seconds.values()), tally.guessed
        count = sum(r["command"] != Search.COMMAND for r in registry.measure(step.study, tally))
        factor: float = step.command.runs_per_point
        if isinstance(step.study, SearchStudy) and len(tally.seconds) > runs:
            factor *= step.study.most_points / count
            count = step.study.most_points
        found.append(
            Forecast(
                step.label,
                step.machine,
                count,
                math.ceil(factor * (len(tally.seconds) - runs)),
                round(factor * (sum(tally.seconds.values()) - seconds), 1),
                tally.guessed > guessed,
                tally.lacks_kernel,
            )
        )
    return found


def _prepare(sweep: file.SweepFile, how: How, *, is_dry: bool = False) -> list[_Step]:
    how = checked(how)
    if how.executor not in EXECUTORS:
        raise unknown("executor", how.executor, EXECUTORS)
    if how.executor == "slurm" and how.jobs is not None:
        raise BadInput("--jobs is for this host; under [slurm], max_tasks_at_once limits a cluster")
    if how.out is not None:
        registry.STORE.check_folder(Path(how.out))
    packages.provide(*(group for part in sweep.parts for group in _packages(sweep, part)))
    steps: list[_Step] = []
    for part in sweep.parts:
        command, line = registry.COMMANDS[part.kind], sweep.typed.line(part.location)
        label = part.kind + (f", line {line}" if line else "")
        base = build(DryExperiment if is_dry else Experiment, part.values | vars(how))
        with sweep.typed.blaming(part.location, part.places):
            for name, experiment in _experiments(part, base).items():
                steps.append(_Step(label, name, command, command.prepare(experiment, part.options)))
                if sum(len(step.study.plan.points) for step in steps) > MAX_SETUPS:
                    raise BadInput(f"the sweep has over {MAX_SETUPS:,} settings of its machines")
    return steps


def _packages(sweep: file.SweepFile, part: file.Part) -> list[str]:
    """Those of all parts are asked for at once."""
    with sweep.typed.blaming(part.location, part.places), about("machine"):
        isas = [load_machine(name).isa for name in part.values.get("machine", [Experiment.machine])]
    source, engine = part.values.get("kernel_source"), part.values.get("engine", Experiment.engine)
    return [group for isa in isas for group in packages.for_guest(isa, source, engine)]


def _experiments(part: file.Part, base: Experiment) -> dict[str, Experiment]:
    """By machine. Each leaves out the mitigations that are for another machine's ISA."""
    names = list(dict.fromkeys(part.values.get("machine", [Experiment.machine])))
    with about("machine"):
        machines = list(map(load_machine, names))
        check_distinct("machine", [machine.name for machine in machines])
    with about("mitigations"):
        runs_on = {each: set(load_mitigation(each).isas) for each in base.mitigations or ()}
    isas, needs_all = {machine.isa for machine in machines}, isinstance(part.options, Crossover)
    found = {}
    for name, machine in zip(names, machines, strict=True):
        kept = []
        for each, own in runs_on.items():
            if machine.isa in own or not own & isas or needs_all:
                kept.append(each)
            else:
                progress.note(f"left out: {each} on {machine.name}, which is {machine.isa}")
        if kept or base.mitigations is None:
            found[machine.name] = replace(base, machine=name, mitigations=kept or None)
    return found
