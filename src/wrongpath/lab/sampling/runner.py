"""Running jobs by samples: a profile, checkpoints, and a short detailed run for each interval."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wrongpath.engines.base import VECTORS_FILE
from wrongpath.formats.simpoint import MAX_INTERVALS, read_vectors
from wrongpath.lab.run_store import Run
from wrongpath.lab.runner import Request, Runner, Stage
from wrongpath.lab.sampling import estimate as sampled
from wrongpath.lab.sampling.estimate import PACE, Estimate, TimeDependence, started_cold
from wrongpath.lab.sampling.method import Method, Route, Selection
from wrongpath.model.run_result import Measured, Profile, RunResult
from wrongpath.support import progress
from wrongpath.support.errors import BadInput, RunFailed, blaming

REGION = 1
"""The id that every job gives to what it measures."""


@dataclass(frozen=True)
class _Course:
    """What is to be run of one profile."""

    profile: Profile
    selection: Selection
    routes: dict[int, Route]


class SampledRunner(Runner):
    """A runner whose results have a functional run's outputs, and cycles from samples.

    A job in which the region never opens, as after a rejection, has its profile as its result.
    """

    def __init__(self, plain: Runner, method: Method) -> None:
        super().__init__(plain.plan)
        self.method = method
        self.sampling = method.describe()
        self.plain = plain
        """Runs the stages, and whatever is to be run whole."""
        self._courses: dict[tuple[str, int], _Course] = {}
        self._estimates: dict[tuple[str, int], Estimate] = {}
        self._outcomes: dict[tuple[str, int], Run] = {}
        self._refusals: dict[tuple[str, int], str] = {}

    @property
    def runs(self) -> list[Run]:
        return self.plain.runs

    def run(self, requests: Sequence[Request]) -> list[Run]:
        pending = {self._identity(request): request for request in requests}
        pending = {key: request for key, request in pending.items() if key not in self._outcomes}
        self.plain.run([self._profiling(request) for request in pending.values()])
        for step in (
            self._pacing,
            self._admit,
            self._checkpointing,
            self._sampling,
            self._conclude,
        ):
            stages: list[Request] = []
            for key, request in pending.items():
                try:
                    stages += [] if key in self._outcomes else step(request)
                except RunFailed as error:
                    self._outcomes[key] = replace(self._profiled(request), outcome=str(error))
            self.plain.run(stages)
        return [self.finished(request) for request in requests]

    def finished(self, request: Request) -> Run:
        return self._outcomes[self._identity(request)]

    def estimate(self, request: Request) -> Estimate:
        """Of a request that has been through `run`."""
        self.finished(request).result()
        if self._identity(request) not in self._estimates:
            raise RunFailed("the job marked no region to sample")
        return self._estimates[self._identity(request)]

    def refusal(self, request: Request) -> str | None:
        """Why a job that ran well has no estimate."""
        return self._refusals.get(self._identity(request))

    def _identity(self, request: Request) -> tuple[str, int]:
        """The seed also drives the clustering, where it does not change the job."""
        return self._run_key(request), request.point.seed

    def _profiling(self, request: Request) -> Request:
        sizes = {"interval": self.method.options.interval, "max_intervals": MAX_INTERVALS}
        return _stage(request, "profile", "profile", sizes, stop="exit")

    def _profiled(self, request: Request) -> Run:
        return self.plain.finished(self._profiling(request))

    def _course(self, request: Request) -> _Course:
        run = self._profiled(request)
        key = (run.key, request.point.seed)
        if key not in self._courses:
            result = run.result()
            if result.profile is None or not result.profile.intervals:
                total = _instructions(result)
                raise RunFailed(
                    f"the job has {total:,} instructions, too few to sample: "
                    f"an interval has {self.method.options.interval:,}"
                )
            try:
                vectors = read_vectors(run.folder / VECTORS_FILE)
            except BadInput as error:
                raise RunFailed(f"{error}; a longer --interval gives a smaller profile") from None
            # gem5 ends a vector only at a branch, which the last interval may not reach.
            intervals = result.profile.intervals[: len(vectors)]
            if len(intervals) != len(vectors) or len(result.profile.intervals) > len(vectors) + 1:
                raise RunFailed("the engine's block vectors do not match its intervals")
            profile = Profile(switch=result.profile.switch, intervals=intervals)
            with progress.step(f"clustering {len(vectors):,} intervals of {request.name}"):
                selection = self.method.select(vectors, request.point)
            routes = {number: self.method.route(profile, number) for number in selection.intervals}
            self._courses[key] = _Course(profile, selection, routes)
        return self._courses[key]

    def _pacing(self, request: Request) -> list[Request]:
        profiled = self._profiled(request)
        if not any(region.id == REGION for region in profiled.result().regions):
            self._outcomes[self._identity(request)] = profiled
            return []
        pace = {"instructions_per_cycle": PACE}
        return [_stage(request, "at another pace", "pace", pace, stop="exit")]

    def _paced(self, request: Request) -> RunResult:
        with blaming("the run at another pace"):
            return self.plain.finished(*self._pacing(request)).result()

    def _time_dependence(self, request: Request) -> TimeDependence:
        profiled = self._profiled(request).result()
        idle = profiled.profile.idle_cycles if profiled.profile else 0
        return TimeDependence(_instructions(profiled), _instructions(self._paced(request)), idle)

    def _admit(self, request: Request) -> list[Request]:
        if refusal := self._time_dependence(request).refusal:
            self._refusals[self._identity(request)] = refusal
            raise RunFailed(f"{refusal}; run it whole")
        return []

    def _checkpointing(self, request: Request) -> list[Request]:
        places = sorted({route.checkpoint.at for route in self._course(request).routes.values()})
        return [_stage(request, "checkpoints", "checkpoints", {"at": places})]

    def _batches(self, request: Request) -> list[tuple[list[int], Request]]:
        """The runs that take samples, and the intervals that each takes."""
        course, saved = self._course(request), self.plain.finished(*self._checkpointing(request))
        with blaming("the run that saves the checkpoints"):
            found = {mark.at: mark.pc for mark in saved.result().checkpoints}
        groups: dict[int, list[int]] = defaultdict(list)
        for number, route in course.routes.items():
            groups[route.checkpoint.at if self.plan.engine.forks else number].append(number)
        batches = []
        for numbers in groups.values():
            start = course.routes[numbers[0]].checkpoint
            if start.at not in found or start.pc != found[start.at]:
                raise RunFailed(
                    f"after {start.at:,} instructions the guest was not where its profile was"
                )
            samples = [
                {
                    "detailed_at": course.routes[number].detailed_at - start.at,
                    "measure_at": course.profile.intervals[number].at - start.at,
                    "pc": course.profile.intervals[number].pc,
                    "instructions": course.profile.intervals[number].instructions,
                }
                for number in numbers
            ]
            inside, warm = start != course.profile.switch, self.method.options.cache_warm_up > 0
            fields = {"inside": inside, "warm": warm, "samples": samples}
            more = f" and {len(numbers) - 1} more" if len(numbers) > 1 else ""
            label = f"interval {numbers[0]}{more}"
            checkpoint = saved.folder / f"checkpoint-{start.at}"
            batches.append((numbers, _stage(request, label, "samples", fields, checkpoint)))
        return batches

    def _sampling(self, request: Request) -> list[Request]:
        return [stage for _, stage in self._batches(request)]

    def _conclude(self, request: Request) -> list[Request]:
        course, profiled = self._course(request), self._profiled(request)
        runs = [self._paced(request), self.plain.finished(*self._checkpointing(request)).result()]
        measured: dict[int, Measured] = {}
        for numbers, stage in self._batches(request):
            with blaming(f"the run of {stage.name}"):
                runs.append(self.plain.finished(stage).result())
                if len(runs[-1].samples) != len(numbers):
                    raise RunFailed("the job ended during the warm-up: its work depends on time")
            measured |= zip(numbers, runs[-1].samples, strict=True)
        found = sampled.estimate(
            REGION,
            profiled.result(),
            runs,
            course.profile.intervals,
            course.selection,
            measured,
            self._time_dependence(request),
        )
        if not self.method.options.cache_warm_up:
            found = started_cold(found)
        self._estimates[self._identity(request)] = found
        self._outcomes[self._identity(request)] = replace(profiled, outcome=found.result)
        return []


def _instructions(result: RunResult) -> int:
    return sum(region.instructions for region in result.regions if region.id == REGION)


def _stage(
    request: Request,
    label: str,
    name: str,
    fields: Mapping[str, object],
    checkpoint: Path | None = None,
    stop: str = "done",
) -> Request:
    orders = json.dumps({"stage": name, "region": REGION, **fields})
    return replace(request, name=f"{request.name}: {label}", stage=Stage(orders, stop, checkpoint))
