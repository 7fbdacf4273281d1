"""Times small loops on this host and on the engines, calibrates, and prints each engine's errors.

--out keeps the host's times, and a later run takes them from there.
"""

import argparse
import functools
import json
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import calibration
import hardware
import overlap
import suite

from wrongpath.catalogue.machines import load_machine
from wrongpath.commands import registry
from wrongpath.model.experiment import Experiment
from wrongpath.support.errors import BadInput, RunFailed, WrongpathError

FORMAT = 1
# The first run warms the caches and the predictors.
SIMULATED_RUNS = 2
WINDOW_STEPS = 10 * len(overlap.FILLERS)


def simulate(experiment: Experiment, program: Path, names: Sequence[str]) -> suite.Cycles:
    words = ["simulated", str(SIMULATED_RUNS), suite.CLOCK, *names]
    (record,) = registry.run("exec", experiment, program, words)
    if record["status"] != "ok" or record["exit_status"]:
        raise RunFailed(f"the loops on {experiment.engine}: {record['error'] or record['stderr']}")
    return suite.in_cycles(suite.read_ticks(record["stdout"]))


def calibrate(experiment: Experiment, program: Path, host: suite.Cycles) -> Experiment:
    """Each key stays within a factor of two of the machine file's value."""
    machine = load_machine(experiment.machine).model_dump()
    for pair in suite.PAIRS:
        if pair.key is None:
            continue
        section, name = pair.key.split(".")
        start = machine[section][name]

        def time_at(value: int, key: str = pair.key, loop: str = pair.seen) -> float:
            changed = replace(experiment, set={**experiment.set, key: value})  # noqa: B023
            return simulate(changed, program, [loop])[loop]

        allowed = range((start + 1) // 2, 2 * start + 1)
        value = calibration.nearest(time_at, host[pair.seen], start, allowed)
        experiment = replace(experiment, set={**experiment.set, pair.key: value})
    return experiment


def stored(path: Path, key: str, names: Iterable[str]) -> dict[str, Any]:
    """An earlier run's file, whose `key` has a figure for each of these names."""
    try:
        saved: dict[str, Any] = json.loads(path.read_text())
        if saved["format"] == FORMAT and saved[key].keys() == set(names):
            return saved
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise BadInput(f"{path} does not hold the figures of these loops: remove it")


def measure_host(program: Path, seconds: float, out: Path) -> dict[str, Any]:
    path = out / "hardware.json"
    if not path.exists():
        print(f"Timing the loops on this host for {seconds:g} s", file=sys.stderr)
        cycles = hardware.measure(program, seconds)
        save(path, {"processor": hardware.name(), "seconds": seconds, "cycles": cycles})
    return stored(path, "cycles", suite.NAMES)


def save(path: Path, content: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    while path.exists() and not path.read_bytes().startswith(b'{\n "format": '):
        print(f"{path} is yours, and stays", file=sys.stderr)
        path = path.with_suffix(".wrongpath.json")
    path.write_text(json.dumps({"format": FORMAT} | content, indent=1) + "\n")


def validate(experiment: Experiment, program: Path, host: suite.Cycles, out: Path) -> None:
    calibrated = calibrate(experiment, program, host)
    before, after = (simulate(each, program, suite.NAMES) for each in (experiment, calibrated))
    content = {"machine": load_machine(experiment.machine).name, "settings": calibrated.set}
    times = {"as_given": before, "calibrated": after}
    pairs = [pair._asdict() for pair in suite.PAIRS]
    save(out / f"{experiment.engine}.json", content | times | {"pairs": pairs})

    def error(cycles: suite.Cycles, name: str) -> float:
        return cycles[name] / host[name] - 1

    print(f"{experiment.engine}, with", *(f"{key}={n}" for key, n in calibrated.set.items()))
    print(f"{'Loop':24}{'Host':>10}{'As given':>12}{'Calibrated':>12}")
    for name in suite.NAMES:
        errors = (f"{error(cycles, name):+12.0%}" for cycles in times.values())
        print(f"{name:24}{host[name]:10.2f}", *errors, sep="")
    means = (fmean(abs(error(c, pair.held_out)) for pair in suite.PAIRS) for c in times.values())
    print(f"{'Mean of the held-out loops':34}", *(f"{each:12.1%}" for each in means), sep="")


def windows(time: Callable[[Path], suite.Cycles]) -> dict[str, int]:
    with tempfile.TemporaryDirectory() as folder:
        return {each: overlap.longest(each, time, Path(folder)) for each in overlap.FILLERS}


def compare_windows(experiments: Sequence[Experiment], seconds: float, out: Path) -> None:
    path = out / "hardware-windows.json"
    if not path.exists():
        print(f"Timing the windows on this host for {seconds:g} s", file=sys.stderr)
        on_host = windows(functools.partial(hardware.measure, seconds=seconds / WINDOW_STEPS))
        save(path, {"processor": hardware.name(), "fillers": on_host})
    found = {"host": stored(path, "fillers", overlap.FILLERS)["fillers"]}
    for each in experiments:
        found[each.engine] = windows(functools.partial(simulate, each, names=overlap.LOOPS))
        content = {"machine": load_machine(each.machine).name, "fillers": found[each.engine]}
        save(out / f"{each.engine}-windows.json", content)
    print(f"{'Filler':12}", *(f"{name:>10}" for name in found), sep="")
    for filler in overlap.FILLERS:
        print(f"{filler:12}", *(f"{each[filler]:10}" for each in found.values()), sep="")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/validate", description=__doc__)
    parser.add_argument("--engine", choices=["builtin", "gem5"], nargs="+", default=["builtin"])
    parser.add_argument("--machine", help="a name or file (default: the one like this host)")
    parser.add_argument("--seconds", type=float, default=60, help="on the host (default: 60)")
    parser.add_argument("--out", type=Path, default=Path("wrongpath-out/validation"))
    parser.add_argument(
        "--windows", action="store_true", help="compare how far each runs ahead of a miss instead"
    )
    options = parser.parse_args()
    machine = options.machine or hardware.machine()
    if load_machine(machine).isa != "x86_64":
        raise BadInput(f"the loops are for x86-64, and {machine} is not")
    experiments = [Experiment(machine=machine, engine=engine) for engine in options.engine]
    if options.windows:
        compare_windows(experiments, options.seconds, options.out)
        return
    with tempfile.TemporaryDirectory() as folder:
        program = suite.build(Path(folder))
        host = measure_host(program, options.seconds, options.out)["cycles"]
        for experiment in experiments:
            validate(experiment, program, host, options.out)


if __name__ == "__main__":
    try:
        main()
    except (WrongpathError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, BadInput) else 1)
