"""From a sweep file to checked studies, and running them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Protocol

from wrongpath.catalogue.machines import load_machine
from wrongpath.catalogue.mitigations import load_mitigation
from wrongpath.commands.audit import study as audit
from wrongpath.commands.audit.study import DEFAULT_GENERATED
from wrongpath.commands.bench import study as cost
from wrongpath.commands.bench.programs import study as bench
from wrongpath.commands.bench.servers.study import Traffic
from wrongpath.commands.inject import study as inject
from wrongpath.commands.inject.study import DEFAULT_COUNT
from wrongpath.commands.leak import study as leak
from wrongpath.commands.search.study import SearchStudy
from wrongpath.commands.verify import study as verify
from wrongpath.commands.window import study as window
from wrongpath.jobs.bare import Inputs
from wrongpath.lab import record_store
from wrongpath.lab.plan import Plan, check_distinct
from wrongpath.model import settings
from wrongpath.model.experiment import Executor, Experiment
from wrongpath.model.machine import machine_keys
from wrongpath.model.record import Record
from wrongpath.studies.sweep import file
from wrongpath.studies.sweep.forecast import Forecast, Tally
from wrongpath.support import cache, progress
from wrongpath.support.errors import BadInput, check_range, unknown

EXECUTORS = ("local", "slurm")
MAX_SETUPS = 50_000
"""Machines with their settings, times mitigations, times seeds, over all parts."""

_RUNS_PER_LEAK = 2
"""An attack that fails has a twin, and shares a control."""


class Study(Protocol):
    @property
    def plan(self) -> Plan: ...

    def run(self) -> list[Record]: ...


@dataclass(frozen=True, kw_only=True)
class How:
    """Each field is the command-line option of the same name."""

    executor: str = "local"
    jobs: int | None = None
    out: str | Path | None = None
    fresh: bool = False
    gem5: Sequence[str | Path] = ()


@dataclass(frozen=True)
class _Step:
    """One part on one machine."""

    label: str
    machine: str
    study: Study


def run(path: str | Path, how: How) -> list[Record]:
    """Each part's records are saved as it ends."""
    steps = _prepare(Path(path), how)
    records = []
    for number, step in enumerate(steps, 1):
        progress.note(f"part {number} of {len(steps)}: {step.label} on {step.machine}")
        records += step.study.run()
    if how.out is not None and len(steps) > 1:
        # Saved one by one, a part's records may have replaced those of another kernel or file.
        record_store.save(records, {}, Path(how.out))
    return records


@cache.untouched()
def forecast(path: str | Path, how: How) -> list[Forecast]:
    """This packs at most one job for each subject, and keeps nothing."""
    tally = Tally()
    found = []
    for step in _prepare(Path(path), replace(how, out=None), tally):
        runs, seconds, guessed = len(tally.seconds), sum(tally.seconds.values()), tally.guessed
        records = step.study.run()
        points = sum(record["command"] != "search" for record in records)
        factor: float = _RUNS_PER_LEAK if records[0]["command"] == "leak" else 1
        if isinstance(step.study, SearchStudy) and len(tally.seconds) > runs:
            factor *= step.study.most_points / points
            points = step.study.most_points
        found.append(
            Forecast(
                step.label,
                step.machine,
                points,
                math.ceil(factor * (len(tally.seconds) - runs)),
                round(factor * (sum(tally.seconds.values()) - seconds), 1),
                tally.guessed > guessed,
                tally.lacks_kernel,
            )
        )
    return found


def _prepare(path: Path, how: How, instead: Executor | None = None) -> list[_Step]:
    sweep = file.read(path)
    with sweep.typed.blaming(("slurm",)):
        described = _cluster(sweep.slurm) if sweep.slurm or how.executor == "slurm" else None
    cluster = described if how.executor == "slurm" else None
    if how.executor not in EXECUTORS:
        raise unknown("executor", how.executor, EXECUTORS)
    if cluster and how.jobs is not None:
        raise BadInput("--jobs is for this host; under [slurm], max_tasks_at_once limits a cluster")
    base = Experiment(
        jobs=how.jobs, out=how.out, fresh=how.fresh, gem5=how.gem5, executor=instead or cluster
    )
    shared = [(key,) for key in sweep.typed.data if key not in file.KINDS]
    steps: list[_Step] = []
    for part in sweep.parts:
        line = sweep.typed.line(part.location)
        label = part.kind + (f", line {line}" if line else "")
        with sweep.typed.blaming(part.location, *shared):
            for name, experiment in _experiments(part, base).items():
                steps.append(_Step(label, name, _study(part, experiment)))
                if sum(len(step.study.plan.points) for step in steps) > MAX_SETUPS:
                    raise BadInput(f"the sweep has over {MAX_SETUPS:,} settings of its machines")
    return steps


def _cluster(table: dict[str, str | int]) -> Executor:
    # Imported here, so that other commands do not wait for submitit.
    from wrongpath.studies.sweep.slurm import Slurm

    own: dict[str, Any] = {
        k: table[k] for k in ("runs_per_task", "max_tasks_at_once") if k in table
    }
    for key, value in own.items():
        check_range(key, value, 1, 100_000)
    for key in table.keys() & {"array", "output", "error", "ntasks", "nodes", "wrap", "export"}:
        raise BadInput(f"{key} is the lab's to set")
    return Slurm({key: value for key, value in table.items() if key not in own}, **own)


def _experiments(part: file.Part, base: Experiment) -> dict[str, Experiment]:
    """By machine. Each leaves out the mitigations that are for another machine's ISA."""
    given = {f.name: part.options[f.name] for f in fields(Experiment) if f.name in part.options}
    names = list(dict.fromkeys(part.options.get("machines", [Experiment.machine])))
    machines = list(map(load_machine, names))
    check_distinct("machine", [machine.name for machine in machines])
    isas = {machine.isa for machine in machines}
    found = {}
    for name, machine in zip(names, machines, strict=True):
        kept = []
        for each in given.get("mitigations", ()):
            runs_on = set(load_mitigation(each).isas)
            if machine.isa in runs_on or not runs_on & isas or part.kind == "crossover":
                kept.append(each)
            else:
                progress.note(f"left out: {each} on {machine.name}, which is {machine.isa}")
        if kept or "mitigations" not in given:
            options: dict[str, Any] = given | {"machine": name, "mitigations": kept or None}
            found[machine.name] = replace(base, **options)
    return found


def _study(part: file.Part, experiment: Experiment) -> Study:
    get = part.options.get
    inputs = Inputs(program=get("program"), packets=get("packets"), maps=get("maps"))
    workloads, mode = get("workloads"), get("mode", "warm")
    match part.kind:
        case "leak":
            return leak.prepare(experiment, get("pocs"))
        case "window":
            return window.prepare(experiment, get("triggers"), get("paddings"))
        case "verify":
            return verify.prepare(experiment, get("objects", ()), get("program"))
        case "audit":
            generated = get("generated", DEFAULT_GENERATED)
            return audit.prepare(experiment, workloads or (), inputs, generated, get("nesting", 0))
        case "inject":
            return inject.prepare(experiment, get("count", DEFAULT_COUNT))
        case "bench":
            traffic = Traffic(
                attach=get("attach"), size=get("size"), connections=get("connections")
            )
            return cost.prepare(
                experiment,
                workloads,
                mode,
                get("runs"),
                get("split", True),
                None,
                inputs,
                traffic,
                get("layouts"),
            )
    key, along = _along(part, experiment)
    if part.kind == "smallest":
        along = replace(along, mitigations=along.mitigations or ["none"])
        return SearchStudy("smallest", leak.prepare(along, get("pocs")), key)
    if len(set(along.mitigations or ())) != 2:
        raise BadInput("a crossover takes exactly two mitigations")
    costs = bench.prepare(along, workloads, mode, get("runs"), False, inputs, get("layouts"))
    if not costs.plan.engine.timed:
        raise BadInput(f"the engine {along.engine} counts no cycles, so it finds no crossover")
    return SearchStudy("crossover", costs, key)


def _along(part: file.Part, experiment: Experiment) -> tuple[str, Experiment]:
    """The key of a search, and the experiment in which that is varied over its values."""
    key = part.options.get("key", file.SEARCHED[part.kind])
    if "values" not in part.options:
        raise BadInput(f'[[{part.kind}]] needs the values of {key} to search, such as "16..512"')
    values = settings.parse_values(key, part.options["values"])
    if machine_keys()[key].annotation is not int:
        raise BadInput(f"{key} is no number, so it cannot be searched")
    fixed = {name: value for name, value in experiment.set.items() if name != key}
    return key, replace(experiment, set=fixed, vary={**experiment.vary, key: values})
