"""A small command. To try it, copy this folder into src/wrongpath/commands/."""

import functools
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from wrongpath.commands.command import Command
from wrongpath.jobs.inputs import Inputs, Names
from wrongpath.jobs.inspection import Subject
from wrongpath.lab import inspection
from wrongpath.lab.inspection import Look
from wrongpath.lab.plan import Plan, make_plan
from wrongpath.lab.recorder import Recorder
from wrongpath.lab.runner import Runner
from wrongpath.model.experiment import Experiment
from wrongpath.model.options import Flag
from wrongpath.model.record import Inspected, Record
from wrongpath.model.values import within
from wrongpath.report.columns import MITIGATION, PROGRAM, number
from wrongpath.report.view import Table, View, fields


@dataclass(frozen=True)
class Options:
    names: Names
    _: KW_ONLY
    per: Annotated[
        int, within(1, 1000), Flag("--per", "N", "For so many BPF instructions. Default: 100.")
    ] = 100


class Density(Inspected):
    COMMAND = "density"
    ASKED = ("per",)

    per: int
    """the option `--per`"""
    barriers: float | None = None
    """in the native code, for so many BPF instructions"""


@dataclass(frozen=True)
class DensityStudy:
    plan: Plan
    subjects: Sequence[Subject]
    per: int

    def run(self, runner: Runner) -> list[Record]:
        looks = [Look.at(self.plan, s, point) for s in self.subjects for point in self.plan.points]
        inspection.run_all(runner, looks)
        recorder = Recorder(Density, runner)
        for look in looks:
            blank = Density(**inspection.naming(look.subject), per=self.per)
            analyse = functools.partial(self._measure, look, runner)
            recorder.add(look.request, runner.finished(look.request), blank, analyse)
        return recorder.records

    def _measure(self, look: Look, runner: Runner) -> Density:
        found = look.fields(runner)
        if length := found.get("bpf_instructions"):
            found["barriers"] = self.per * (found["barriers_v1"] + found["barriers_v4"]) / length
        return Density(**found, per=self.per)


def prepare(experiment: Experiment, options: Options) -> DensityStudy:
    subjects = inspection.subjects(experiment, options.names, Inputs(), must_run=False)
    plan = make_plan(experiment, every_mitigation=False, subjects=len(subjects))
    return DensityStudy(plan, subjects, options.per)


_TABLE = Table(
    "Barrier density",
    [PROGRAM, MITIGATION],
    [number("barriers", "barriers", ".2f"), number("for BPF\ninstructions", "per")],
)

COMMANDS = [
    Command(
        name="density",
        help="Count the barriers that a mitigation puts into a program, beside its length.",
        options=Options,
        prepare=prepare,
        view=View(Density, "Barrier density", [_TABLE], fields("barriers")),
    )
]
