"""The programs of examples/hive, which time themselves in the guest."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from wrongpath.commands import registry
from wrongpath.model.experiment import Experiment
from wrongpath.model.record import Record
from wrongpath.studies.reproduce.runs import NotMeasured, Runs
from wrongpath.studies.sweep.study import How
from wrongpath.support import tools
from wrongpath.support.paths import data_dir

READ_SIZES = ("16", "64", "256", "1024", "4096", "16384")
_RUNS: dict[str, dict[str, Sequence[str]]] = {
    "null_call": {"none": (), "hive": ()},
    "operations": {"none": (), "hive": ()},
    "pread_loop": {"none": ("user", *READ_SIZES), "hive": ("bpf", *READ_SIZES)},
}
"""For each program and mitigation, the arguments."""


def run(machine: str, how: How) -> list[Record]:
    """A sweep file cannot hold these, since they must be compiled first."""
    gcc = tools.require("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu")
    includes = data_dir("kernels") / "common" / "include" / "uapi"
    records = []
    with tempfile.TemporaryDirectory() as folder:
        for name, runs in _RUNS.items():
            source, program = data_dir("examples") / "hive" / f"{name}.c", Path(folder, name)
            tools.run([gcc, "-O2", "-static", "-I", includes, source, "-o", program])
            for mitigation, arguments in runs.items():
                experiment = Experiment(
                    machine=machine,
                    mitigations=[mitigation],
                    jobs=how.jobs,
                    out=how.out,
                    fresh=how.fresh,
                )
                records += registry.run("exec", experiment, program, arguments)
    return records


def cycles(runs: Runs, program: str, mitigation: str, name: str) -> float:
    """The time that the program printed under that name."""
    arguments = list(_RUNS[program][mitigation])
    for each in runs.of_one_build("exec", program=program, mitigation=("none", "hive"), fast=False):
        if (each["mitigation"], each["arguments"]) != (mitigation, arguments):
            continue
        line = re.search(rf"^{re.escape(name)}: (\d+\.\d+) ns$", each["stdout"] or "", re.MULTILINE)
        if each["exit_status"] != 0 or not line:
            raise NotMeasured(f"{program} printed no time for {name} under {mitigation}.")
        return float(float(line[1]) * each["resolved_machine"]["core"]["clock_mhz"] / 1000)
    raise NotMeasured(f"It needs a record of exec with {' '.join([program, *arguments])}.")
