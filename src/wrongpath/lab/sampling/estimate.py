"""A whole run's figures from those of its samples, and how far off they may be."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wrongpath.lab.analysis import common
from wrongpath.lab.sampling.method import Selection
from wrongpath.lab.sampling.sample import Sample
from wrongpath.model.run_result import Interval, Measured, Region, RunResult
from wrongpath.support.errors import RunFailed

_CONFIDENCE = 0.95
# With other timing than the profile's, a job can end a little before its last interval does.
_LEAST_SHARE_OF_INTERVAL = 0.9
_NOTABLE_SHARE = 0.01
PACE = 4
"""Instructions for each cycle, in the run that shows whether a job's work depends on time."""


@dataclass(frozen=True)
class TimeDependence:
    """How far a job's profile, taken at one instruction a cycle, may be from a run in detail."""

    instructions: int
    """In the profile."""
    paced_instructions: int
    idle_cycles: int

    @property
    def refusal(self) -> str | None:
        """Why its samples would not stand for the whole run."""
        # A sample has a sleep or has none, whatever its blocks are.
        if self.idle_cycles > _NOTABLE_SHARE * self.instructions / PACE:
            return _no_estimate(
                f"it sleeps for {self.idle_cycles:,} cycles, "
                f"beside its {self.instructions:,} instructions"
            )
        return other_work(self.instructions, self.paced_instructions, f"{PACE} times as fast")

    def share(self, cpi: float) -> float:
        """Of the cycles, which the margin must allow for."""
        other = abs(self.paced_instructions - self.instructions)
        return (other + self.idle_cycles / cpi) / self.instructions


@dataclass(frozen=True)
class Estimate:
    selection: Selection
    points: Sequence[Sample]
    checks: Sequence[Sample]
    cpi: float
    margin: float | None
    """As a share of the CPI."""
    result: RunResult
    """The profile's, with the cycles and counters that the samples imply."""


def estimate(
    region: int,
    profiled: RunResult,
    runs: Sequence[RunResult],
    intervals: Sequence[Interval],
    selection: Selection,
    results: Mapping[int, Measured],
    time: TimeDependence,
) -> Estimate:
    """`runs` are the later stages, and `results` their samples, by interval."""
    measured = {
        number: [each for each in result.regions if each.id == region]
        for number, result in results.items()
    }

    def sample(number: int, weight: float) -> Sample:
        interval, regions = intervals[number], measured[number]
        instructions = sum(each.instructions for each in regions)
        if instructions < _LEAST_SHARE_OF_INTERVAL * interval.instructions:
            raise RunFailed(
                f"interval {number} has {interval.instructions:,} instructions in the profile, but "
                f"the job ended after {instructions:,} of them: its work depends on time"
            )
        return Sample(
            interval=number,
            weight=weight,
            pc=_hex(interval.pc),
            start_pc=_hex(results[number].start_pc),
            drift=results[number].drift,
            instructions=instructions,
            cpi=_cpi(regions),
        )

    points = [sample(choice.interval, choice.weight) for choice in selection.choices]
    checks = [sample(number, 0.0) for number in selection.checks]
    cpi = math.fsum(point.weight * point.cpi for point in points)
    total = sum(each.instructions for each in profiled.regions if each.id == region)
    counters: Counter[str] = Counter()
    for point in points:
        for name, count in common.total_counters(measured[point.interval]).items():
            counters[name] += round(count * point.weight * total / point.instructions)

    detailed = sum(run.detailed_instructions or 0 for run in runs)
    tail = 1 - sum(interval.instructions for interval in intervals) / total
    # The functional stages may have run for another machine, which shares them.
    notes = [note for run in runs if run.samples for note in run.approximations]
    notes += [note for note in profiled.approximations if note.startswith("instructions:")]
    update = {
        "regions": _timed(profiled.regions, region, cpi, dict(counters), results.values()),
        "detailed_instructions": detailed,
        "host_seconds": profiled.host_seconds + sum(run.host_seconds for run in runs),
        "host_detailed_seconds": sum(run.host_detailed_seconds or 0 for run in runs),
        "approximations": [*dict.fromkeys(notes), *_notes([*points, *checks], tail)],
    }
    margin = _margin(cpi, [*points, *checks], selection)
    if margin is not None:
        furthest = max(abs(each.cpi / cpi - 1) for each in [*points, *checks])
        margin += tail * furthest + time.share(cpi)
    return Estimate(selection, points, checks, cpi, margin, profiled.model_copy(update=update))


def started_cold(found: Estimate) -> Estimate:
    """The checks start as cold as the points, so they cannot show the error of that."""
    note = "--cache-warm-up 0: no margin is given, since every sample starts with empty caches"
    notes = {"approximations": [*found.result.approximations, note]}
    return replace(found, margin=None, result=found.result.model_copy(update=notes))


def overhead_margin(overhead: float, defended: Estimate, baseline: Estimate) -> float | None:
    """With both estimates at the far ends of their margins."""
    if defended is baseline:
        return 0.0
    if defended.margin is None or baseline.margin is None or baseline.margin >= 1:
        return None
    return (1 + overhead) * ((1 + defended.margin) / (1 - baseline.margin) - 1)


def other_work(profiled: int, instructions: int, how: str) -> str | None:
    """The refusal of a job that has other instructions than in its profile, when run `how`."""
    difference = instructions / profiled - 1
    if abs(difference) <= _NOTABLE_SHARE:
        return None
    return _no_estimate(
        f"run {how}, its instructions differ from the profile's by {difference:+.1%}"
    )


def _no_estimate(evidence: str) -> str:
    return f"no estimate, since the job's work depends on time: {evidence}"


def _hex(pc: int | None) -> str | None:
    return None if pc is None else f"{pc:#x}"


def _cpi(regions: Sequence[Region]) -> float:
    return sum(each.cycles or 0 for each in regions) / sum(each.instructions for each in regions)


def _timed(
    regions: Sequence[Region],
    sampled: int,
    cpi: float,
    counters: dict[str, int],
    samples: Iterable[Measured],
) -> list[Region]:
    """Regions of another id, such as empty markers, get the CPI that they had within samples."""
    seen = [each for sample in samples for each in sample.regions if each.instructions]
    cpis = {id: _cpi([each for each in seen if each.id == id]) for id in {r.id for r in seen}}
    cpis[sampled] = cpi
    first = next(each for each in regions if each.id == sampled)
    return [
        Region(
            id=each.id,
            instructions=each.instructions,
            cycles=round(each.instructions * cpis.get(each.id, cpi)),
            counters=counters if each is first else {},
        )
        for each in regions
    ]


def _margin(cpi: float, samples: Sequence[Sample], selection: Selection) -> float | None:
    """How far the CPI lies from the far end of a confidence interval for the mean of all intervals.

    A drawn interval's difference from its stand-in, over its chance, is an unbiased estimate of
    the sum of all such differences, whatever the clusters are worth.
    """
    known, stand_ins = {sample.interval: sample.cpi for sample in samples}, selection.stand_ins
    if len(known) == len(stand_ins):
        return abs(statistics.fmean(known.values()) / cpi - 1)
    if len(selection.draws) < 2:
        return None
    corrections = [
        (known[draw.interval] - known[stand_ins[draw.interval]]) / draw.chance / len(stand_ins)
        for draw in selection.draws
    ]
    centre = statistics.fmean(known[each] for each in stand_ins) + statistics.fmean(corrections)
    error = statistics.stdev(corrections) / math.sqrt(len(corrections))
    return (abs(centre - cpi) + student_t(len(corrections) - 1) * error) / cpi


def student_t(freedom: int) -> float:
    """The two-sided bound. As an angle, atan(t / √freedom), t has the density cos^(freedom - 1)."""
    angles = np.linspace(0, math.pi / 2, 100_000)
    mass = np.cumsum(np.cos(angles) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(_CONFIDENCE * mass[-1], mass, angles))


def _notes(samples: Sequence[Sample], tail: float) -> list[str]:
    notes = []
    if any(sample.pc is None or sample.start_pc is None for sample in samples):
        notes.append("samples: the engine cannot tell at which PC they start")
    elif moved := sum(sample.pc != sample.start_pc for sample in samples):
        notes.append(
            f"samples: {moved} of {len(samples)} never met the profile's PC, and started elsewhere"
        )
    if late := [sample.drift for sample in samples if sample.drift]:
        notes.append(
            f"samples: {len(late)} of {len(samples)} waited up to {max(late):,} instructions for "
            "their PC, since timing changed the path during the warm-up"
        )
    if tail > _NOTABLE_SHARE:
        notes.append(
            f"intervals: the last {tail:.1%} of the run fill no interval, and get the mean CPI; "
            "a shorter --interval leaves less"
        )
    return notes
