"""Comparing the engines with the host: the loops' times, or how far each runs ahead of a miss."""

import functools
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from wrongpath.catalogue.machines import load_machine
from wrongpath.model.experiment import Experiment
from wrongpath.model.settings import Value
from wrongpath.studies.validate import calibration, hardware, overlap, simulated, stored, suite
from wrongpath.studies.validate.checks import check
from wrongpath.support import progress

HOST = "host"
_WINDOW_STEPS = 10 * len(overlap.FILLERS)


@dataclass(frozen=True)
class Comparison:
    """One engine's times beside the host's."""

    engine: str
    settings: Mapping[str, Value]
    """What calibration has set."""
    host: suite.Cycles
    as_given: suite.Cycles
    calibrated: suite.Cycles

    def error(self, cycles: suite.Cycles, loop: str) -> float:
        return cycles[loop] / self.host[loop] - 1

    def held_out_error(self, cycles: suite.Cycles) -> float:
        return fmean(abs(self.error(cycles, pair.held_out)) for pair in suite.PAIRS)


def time_loops_once(program: Path, seconds: float, path: Path) -> None:
    """On the host, unless the file has their figures."""
    if stored.is_yet_to_be_timed(path):
        processor = hardware.name()
        with progress.step(f"Timing the loops on this host for {seconds:g} s"):
            cycles = hardware.measure(program, seconds)
        stored.write(path, {"processor": processor, "seconds": seconds, "cycles": cycles})


def compare_loops(
    experiments: Sequence[Experiment], seconds: float, out: Path
) -> Iterator[Comparison]:
    """Each as soon as it is done, since gem5 takes half an hour."""
    check(experiments, seconds, out, "the loops")
    with tempfile.TemporaryDirectory() as folder:
        program = suite.build(Path(folder))
        path = out / "hardware.json"
        time_loops_once(program, seconds, path)
        host = stored.read(path, "cycles", suite.NAMES)
        for experiment in experiments:
            yield _compare(experiment, program, host, out)


def compare_windows(
    experiments: Sequence[Experiment], seconds: float, out: Path
) -> dict[str, Mapping[str, float]]:
    """The most fillers of each kind across which two misses overlap, by host or engine."""
    check(experiments, seconds, out, "the loops")
    path = out / "hardware-windows.json"
    if stored.is_yet_to_be_timed(path):
        processor = hardware.name()
        with progress.step(f"Timing the windows on this host for {seconds:g} s"):
            on_host = _windows(functools.partial(hardware.measure, seconds=seconds / _WINDOW_STEPS))
        stored.write(path, {"processor": processor, "fillers": on_host})
    found: dict[str, Mapping[str, float]] = {HOST: stored.read(path, "fillers", overlap.FILLERS)}
    for each in experiments:
        fillers = _windows(functools.partial(simulated.measure, each, names=overlap.LOOPS))
        content = {"machine": load_machine(each.machine).name, "fillers": fillers}
        stored.write(out / f"{each.engine}-windows.json", content)
        found[each.engine] = fillers
    return found


def _compare(experiment: Experiment, program: Path, host: suite.Cycles, out: Path) -> Comparison:
    calibrated = calibration.calibrate(experiment, program, host)
    before, after = (simulated.measure(e, program, suite.NAMES) for e in (experiment, calibrated))
    content = {
        "machine": load_machine(experiment.machine).name,
        "settings": calibrated.set,
        "as_given": before,
        "calibrated": after,
        "pairs": [pair._asdict() for pair in suite.PAIRS],
    }
    stored.write(out / f"{experiment.engine}.json", content)
    return Comparison(experiment.engine, calibrated.set, host, before, after)


def _windows(time: Callable[[Path], suite.Cycles]) -> dict[str, int]:
    with tempfile.TemporaryDirectory() as folder:
        return {each: overlap.longest(each, time, Path(folder)) for each in overlap.FILLERS}
