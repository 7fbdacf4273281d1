"""A checked way of sampling: which intervals of a profile to run, and from where."""

import bisect
import math
import random
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wrongpath.formats.simpoint import Choice, Vector, read_choices, read_vectors
from wrongpath.lab.plan import Plan, Point
from wrongpath.lab.sampling import cluster, original
from wrongpath.lab.sampling.options import DEFAULT_MAX_K, Sampling
from wrongpath.model.run_result import Mark, Profile
from wrongpath.support import cache
from wrongpath.support.errors import BadInput, RunFailed


@dataclass(frozen=True)
class Draw:
    """An interval that was picked at random, and the chance that it had."""

    interval: int
    chance: float


@dataclass(frozen=True)
class Selection:
    """The intervals to run in detail."""

    vectors: Sequence[Vector]
    choices: Sequence[Choice]
    draws: Sequence[Draw]
    """From the others. One may come twice."""
    stand_ins: Sequence[int]
    """For each interval, the chosen one that is most like it."""
    chosen_by: str

    @property
    def checks(self) -> list[int]:
        return sorted({draw.interval for draw in self.draws})

    @property
    def intervals(self) -> list[int]:
        return sorted([*(choice.interval for choice in self.choices), *self.checks])


@dataclass(frozen=True)
class Route:
    """The way to one interval, in instructions since the boot's checkpoint."""

    checkpoint: Mark
    detailed_at: int


@dataclass(frozen=True)
class Method:
    options: Sampling
    program: Path | None
    vectors: Sequence[Vector] | None
    choices: Sequence[Choice] | None
    mitigation: str
    """The one that the user's files describe. An automatic baseline runs other instructions."""
    digest: str | None
    """Of the user's files and program."""

    @property
    def max_k(self) -> int:
        return self.options.max_k or DEFAULT_MAX_K

    @property
    def is_of_one_job(self) -> bool:
        return self.vectors is not None or self.choices is not None

    def describe(self) -> dict[str, int | str | None]:
        """For the records."""
        sizes = ("interval", "warm_up", "cache_warm_up", "checks")
        own = {"max_k": None if self.choices else self.max_k, "inputs": self.digest}
        return {name: getattr(self.options, name) for name in sizes} | own

    def select(self, own: Sequence[Vector], point: Point) -> Selection:
        """`own` are the profile's vectors."""
        described = point.mitigation.name == self.mitigation
        vectors = self.vectors if described and self.vectors else own
        if len(vectors) != len(own):
            raise BadInput(
                f"{self.options.bb} has {len(vectors):,} vectors, and this run {len(own):,} "
                f"intervals of {self.options.interval:,}: it is the profile of another run"
            )
        places = cluster.project(vectors, point.seed)
        if described and self.choices:
            choices, chosen_by = self.choices, "files"
        elif self.program:
            choices = original.choose(self.program, vectors, self.max_k, point.seed)
            chosen_by = "program"
        else:
            choices, chosen_by = cluster.choose(places, self.max_k, point.seed), "wrongpath"
        chosen = [choice.interval for choice in choices]
        if max(chosen) >= len(own):
            raise BadInput(
                f"{self.options.simpoints or self.program} names interval {max(chosen):,}, and "
                f"this run has only {len(own):,} of {self.options.interval:,} instructions"
            )
        stand_ins = [chosen[label] for label in cluster.nearest(places, places[chosen])]
        for interval in chosen:
            stand_ins[interval] = interval
        gaps = np.linalg.norm(places - places[stand_ins], axis=1)
        others = {n: float(gaps[n]) for n, stand_in in enumerate(stand_ins) if stand_in != n}
        draws = draw(others, self.options.checks, point.seed)
        return Selection(vectors, choices, draws, stand_ins, chosen_by)

    def route(self, profile: Profile, interval: int) -> Route:
        """Nothing is warmed before the guest's own switch, where a whole run starts cold too."""
        if profile.switch is None:
            raise RunFailed("the guest never asked for the out-of-order core")
        detailed_at = max(profile.intervals[interval].at - self.options.warm_up, profile.switch.at)
        warm_at = max(detailed_at - self.options.cache_warm_up, profile.switch.at)
        # Samples share checkpoints, which lie one warm-up apart: so each gets one or two of them.
        step = max(1, self.options.cache_warm_up // self.options.interval)
        marks = [profile.switch, *profile.intervals[step::step]]
        latest = marks[bisect.bisect_right(marks, warm_at, key=lambda mark: mark.at) - 1]
        return Route(latest, detailed_at)


def draw(gaps: Mapping[int, float], count: int, seed: int) -> list[Draw]:
    """Of the intervals with these distances from their stand-ins; all, if they are so few.

    Half of the chance follows the distance, or the rare intervals that no point resembles, such as
    a program's start, would hardly ever be drawn.
    """
    if len(gaps) <= count:
        return [Draw(interval, 1 / len(gaps)) for interval in gaps]
    mean = statistics.fmean(gaps.values()) or 1.0
    total = math.fsum(gap + mean for gap in gaps.values())
    pool = [Draw(interval, (gap + mean) / total) for interval, gap in gaps.items()]
    return random.Random(seed).choices(pool, [each.chance for each in pool], k=count)


def check(options: Sampling, plan: Plan) -> Method:
    """Refuse what can be refused before a profile is taken, and read the user's files."""
    if not plan.engine.timed:
        raise BadInput(
            f"{plan.engine.name} counts no cycles, so there is nothing to sample; "
            "use --engine builtin or --engine gem5"
        )
    if options.checks == 1:
        raise BadInput("--checks must be 0, or at least 2: one sample has no spread")
    if (options.simpoints is None) != (options.weights is None):
        raise BadInput("--simpoints and --weights go together")
    if options.simpoints is not None and (options.max_k or options.simpoint_program):
        raise BadInput("--simpoints leaves nothing to choose for --max-k or --simpoint-program")
    named = [Path(p) for p in (options.bb, options.simpoints, options.weights) if p is not None]
    if named and len({_stream(plan, point) for point in plan.points}) > 1:
        raise BadInput(
            "a SimPoint file describes one stream of instructions, so it needs one mitigation, "
            "one seed, and machines with the same features, clock, RAM and barrier padding"
        )
    program = None if options.simpoint_program is None else original.find(options.simpoint_program)
    vectors = None if options.bb is None else read_vectors(Path(options.bb))
    choices = None
    if options.simpoints is not None and options.weights is not None:
        choices = read_choices(Path(options.simpoints), Path(options.weights))
    named += [program] if program else []
    digest = cache.digest(*named) if named else None
    return Method(options, program, vectors, choices, plan.points[0].mitigation.name, digest)


def _stream(plan: Plan, point: Point) -> tuple[object, ...]:
    """What decides which instructions a job runs."""
    return (point.boot_args, point.seed, plan.checkpoint_key(point), plan.padding_cycles(point))
