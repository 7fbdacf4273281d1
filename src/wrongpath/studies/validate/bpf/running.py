"""Running the programs under runner/, on the host and on an engine."""

import re
import statistics
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from wrongpath.catalogue.workloads import load_workload
from wrongpath.commands import registry
from wrongpath.jobs.cases import workload_case
from wrongpath.jobs.programs import build_workload
from wrongpath.model import x86_64
from wrongpath.model.experiment import Experiment
from wrongpath.studies.validate.hardware import BEST_RUNS
from wrongpath.support import tools
from wrongpath.support.errors import BadInput, RunFailed
from wrongpath.toolchain.build import with_plain_libbpf

WORKLOADS = ("tiny", "alu", "branch", "stack", "array", "hash", "packet")
MITIGATIONS = {"none": "trusted", "lpm": "untrusted"}
"""Each with what gives a program the same defences on a stock kernel."""

_SEED = 1
_ETHERNET = bytes(12) + b"\x88\xb5"
"""BPF_PROG_TEST_RUN takes this header off before a socket filter sees the packet."""
_HOST_BATCHES, _GUEST_BATCHES = 50, 3


class Timing(NamedTuple):
    ticks: float
    cycles: float
    native_bytes: int


@dataclass(frozen=True)
class Bench:
    runner: Path
    folder: Path
    results: dict[str, int | None]
    """What each program must return."""


def set_up(folder: Path, kernel_source: str | Path | None) -> Bench:
    results = {}
    for name in WORKLOADS:
        workload = load_workload(name)
        case = workload_case(workload, _SEED, kernel_source)
        built = build_workload(x86_64.ARCH, workload, case, kernel_source)
        (folder / f"{name}.o").write_bytes(built.content)
        (folder / f"{name}.packet").write_bytes(_ETHERNET + case.packets[0])
        for table, entries in case.maps.items():
            (folder / f"{name}.{table}").write_bytes(b"".join(map(b"".join, entries.items())))
        results[name] = case.retval
    runner = with_plain_libbpf(x86_64.ARCH, "runner", [Path(__file__).with_name("runner")])
    return Bench(runner, folder, results)


def on_host(bench: Bench, seconds: float) -> dict[str, dict[str, float]]:
    """Cycles by mitigation and workload: the median of the fastest few of as many runs as fit."""
    deadline = time.monotonic() + seconds
    runs: dict[str, list[dict[str, Timing]]] = {name: [] for name in MITIGATIONS}
    while not runs["none"] or time.monotonic() < deadline:
        for name, trust in MITIGATIONS.items():
            runs[name].append(_natively(bench, trust))
    plain, defended = (runs[name][0]["stack"].native_bytes for name in MITIGATIONS)
    if not 0 < plain < defended:
        raise BadInput(
            "this host gives a program the same code with its Spectre defences as without: "
            "it needs the JIT, mitigations that are not off, and a user with CAP_PERFMON"
        )

    def best(timings: list[Timing]) -> float:
        return round(statistics.median(each.cycles for each in sorted(timings)[:BEST_RUNS]), 2)

    return {
        name: {workload: best([each[workload] for each in found]) for workload in WORKLOADS}
        for name, found in runs.items()
    }


def _natively(bench: Bench, trust: str) -> dict[str, Timing]:
    try:
        printed = tools.run([bench.runner, trust, str(_HOST_BATCHES), *WORKLOADS], cwd=bench.folder)
    except RunFailed as error:
        raise BadInput(
            f"this host does not let you load and run BPF programs; that needs CAP_BPF\n{error}"
        ) from error
    return _timings(bench, printed)


def on_engine(bench: Bench, experiment: Experiment, mitigation: str) -> dict[str, float]:
    words = [MITIGATIONS[mitigation], str(_GUEST_BATCHES), *WORKLOADS]
    chosen = replace(experiment, mitigations=[mitigation])
    (record,) = registry.run(
        "exec", chosen, bench.runner, words, files=sorted(bench.folder.iterdir())
    )
    if record["status"] != "ok" or record["exit_status"] != 0:
        raise RunFailed(f"BPF on {experiment.engine}: {record['error'] or record['stderr']}")
    return {name: round(each.cycles, 2) for name, each in _timings(bench, record["stdout"]).items()}


def _timings(bench: Bench, printed: str) -> dict[str, Timing]:
    found = {}
    for name, ticks, addition, result, size in re.findall(r"^timed" + r" (\S+)" * 5, printed, re.M):
        if int(result) != bench.results[name]:
            raise RunFailed(f"{name} returned {result}, and should return {bench.results[name]}")
        found[name] = Timing(float(ticks), float(ticks) / float(addition), int(size))
    return found
