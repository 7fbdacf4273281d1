"""Sets machine keys from the hardware's times, in the same way for every engine."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from wrongpath.catalogue.machines import load_machine
from wrongpath.model.experiment import Experiment
from wrongpath.studies.validate import simulated, suite

TOLERANCE = 0.03
MAX_PROBES = 5


def calibrate(experiment: Experiment, program: Path, host: suite.Cycles) -> Experiment:
    """Each key stays within a factor of two of the machine file's value."""
    machine = load_machine(experiment.machine).model_dump()
    for pair in suite.PAIRS:
        if pair.key is None:
            continue
        section, name = pair.key.split(".")
        start = machine[section][name]
        time_at = functools.partial(_time, experiment, program, pair.seen, pair.key)
        value = nearest(time_at, host[pair.seen], start, range((start + 1) // 2, 2 * start + 1))
        experiment = _with(experiment, pair.key, value)
    return experiment


def _time(experiment: Experiment, program: Path, loop: str, key: str, value: int) -> float:
    return simulated.measure(_with(experiment, key, value), program, [loop])[loop]


def _with(experiment: Experiment, key: str, value: int) -> Experiment:
    return replace(experiment, set={**experiment.set, key: value})


def nearest(time_at: Callable[[int], float], target: float, start: int, allowed: range) -> int:
    """The value whose time is nearest the target, by secants. Without a real gain, `start`."""
    times = {start: time_at(start)}

    def error(value: int) -> float:
        return abs(times[value] / target - 1)

    guess = start + max(2, start // 4)
    while min(map(error, times)) > TOLERANCE and len(times) < MAX_PROBES:
        guess = min(max(guess, allowed[0]), allowed[-1])
        if guess in times:
            break
        times[guess] = time_at(guess)
        best, second = sorted(times, key=error)[:2]
        if abs(times[second] / times[best] - 1) < TOLERANCE / 3:
            # A capacity that is not the limit may become it if it shrinks.
            guess = start * 3 // 4
        else:
            slope = (times[second] - times[best]) / (second - best)
            guess = round(best + (target - times[best]) / slope)
    best = min(times, key=error)
    return best if error(best) < error(start) - TOLERANCE / 3 else start
