"""Times the built-in engine side by side with QEMU, and with gem5 if there is one.

The engines take turns, so that a host whose speed drifts slows them all. gem5 takes minutes, and
has one turn, in the middle. Run it on an idle host.
"""

import argparse
import functools
import os
import platform
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

import trials
from trials import Figures

from wrongpath.catalogue.machines import load_machine
from wrongpath.engines.choice import open_engine
from wrongpath.model.experiment import Experiment
from wrongpath.support.errors import BadInput, WrongpathError

MACHINES = ("armv85", "skylake")
ROB_SIZES = (64, 512)
Trial = Callable[[Experiment], Figures]


def in_turns(
    trial: Trial, rivals: Mapping[str, Experiment], repeats: int
) -> dict[str, list[Figures]]:
    """After one run of the first, which builds what they all need."""
    trial(next(iter(rivals.values())))
    figures: dict[str, list[Figures]] = {name: [] for name in rivals}
    for turn in range(repeats):
        for name, experiment in rivals.items():
            if name != "gem5" or turn == repeats // 2:
                figures[name].append(trial(experiment))
    return figures


def short(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def rows(label: str, figures: Mapping[str, Sequence[Figures]]) -> Iterator[str]:
    for measure in figures["builtin"][0]:
        ours = sorted(each[measure] for each in figures["builtin"])
        cells = [
            f"{label}, {measure}",
            f"{short(median(ours))} ({short(ours[0])} to {short(ours[-1])})",
        ]
        for rival in ("gem5", "qemu"):
            values = [each[measure] for each in figures.get(rival, ()) if measure in each]
            if not values:
                cells += ["", ""]
                continue
            ratio = median(values) / median(ours)
            cells += [short(median(values)), short(1 / ratio if measure in trials.RATES else ratio)]
        yield f"| {' | '.join(cells)} |"


def rob_slowdown(experiment: Experiment, job: str, repeats: int) -> float:
    sizes = {
        str(size): replace(experiment, set={"core.rob_entries": size, "core.scale_queues": True})
        for size in ROB_SIZES
    }
    small, large = in_turns(functools.partial(trials.job, job), sizes, repeats).values()
    return median(
        a[trials.DETAILED] / b[trials.DETAILED] for a, b in zip(small, large, strict=True)
    )


def host() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{names[0] if names else platform.machine()}, {os.cpu_count()} cores"


def find_engines(machine: str, gem5: Sequence[Path]) -> dict[str, str]:
    """Their versions. gem5 may be missing, unless it was named."""
    isa = load_machine(machine).isa
    versions = {name: open_engine(name, isa).version() for name in ("builtin", "qemu")}
    try:
        versions["gem5"] = open_engine("gem5", isa, gem5).version()
    except BadInput as error:
        if gem5:
            raise
        print(f"timing {machine} without gem5: {error}", file=sys.stderr)
    return versions


def benchmark(machine: str, versions: Mapping[str, str], gem5: Sequence[Path], repeats: int) -> str:
    engines = {
        name: Experiment(machine=machine, engine=name, gem5=gem5 if name == "gem5" else ())
        for name in versions
    }
    lines = [
        f"`{machine}`: medians of {repeats}, on {host()}; {'; '.join(versions.values())}.\n",
        "| Measure | Built-in (range) | gem5 | Ratio | QEMU | Ratio |",
        "|---|---|---|---|---|---|",
        *rows("boot", in_turns(trials.boot, engines, repeats)),
    ]
    for job in trials.JOBS:
        # QEMU has no caches to leak through.
        rivals = {name: each for name, each in engines.items() if (job, name) != ("pht", "qemu")}
        lines += rows(f"`{job}`", in_turns(functools.partial(trials.job, job), rivals, repeats))
    slowdowns = (
        f"{rob_slowdown(engines['builtin'], job, repeats):.2f} times as long on `{job}`"
        for job in ("pht", "katran")
    )
    small, large = ROB_SIZES
    lines.append(f"\nAgainst a ROB of {small}, one of {large} takes {', and '.join(slowdowns)}.\n")
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="turns to time (default: 5)")
    parser.add_argument("--gem5", type=Path, action="append", default=[], help="a gem5 binary")
    parser.add_argument(
        "--machine", action="append", help=f"a name or file (default: {' and '.join(MACHINES)})"
    )
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    try:
        # Every engine is looked for before any is timed.
        found = {name: find_engines(name, options.gem5) for name in options.machine or MACHINES}
        for machine, versions in found.items():
            print(benchmark(machine, versions, options.gem5, options.repeats), flush=True)
    except WrongpathError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, BadInput) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
