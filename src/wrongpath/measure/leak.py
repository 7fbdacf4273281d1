"""`leak`: run each PoC under each mitigation, and then the controls of those that failed."""

import contextlib
import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wrongpath import guest
from wrongpath.analysis.leak import Attack, judge
from wrongpath.errors import RunFailed
from wrongpath.experiment import Experiment
from wrongpath.measure import notes
from wrongpath.measure.recorder import Recorder
from wrongpath.plan import Plan, Point, check_distinct, check_list, make_plan
from wrongpath.records import Leak, Record
from wrongpath.runner import Request, Runner, store_job


def secret_for(seed: int) -> bytes:
    """Uniformly random to the attacker, who gets the seed but does not compute this."""
    return hashlib.shake_128(f"wrongpath secret {seed}".encode()).digest(guest.SECRET_BYTES)


@dataclass(frozen=True)
class _Trial:
    """A PoC against a secret at a point."""

    plan: Plan
    poc: guest.Poc
    point: Point
    secret: bytes
    role: str = "leak"

    @functools.cached_property
    def request(self) -> Request:
        padding = self.plan.padding_cycles(self.point)
        job = guest.leak_job(self.plan.isa, self.poc, self.point.seed, self.secret, padding)
        return Request(f"{self.role} {self.poc.name}", self.point, store_job(job))

    @functools.cached_property
    def control(self) -> "_Trial":
        return _Trial(self.plan, self.poc, self.point.undefended(), self.secret, "control of")

    @functools.cached_property
    def twin(self) -> "_Trial":
        """Every bit of its secret differs, so that a leak of any one bit shows."""
        inverted = bytes(byte ^ 0xFF for byte in self.secret)
        return _Trial(self.plan, self.poc, self.point, inverted, "twin of")

    def attack(self, runner: Runner) -> Attack:
        try:
            result = runner.finished(self.request).result()
            return Attack(self.secret, guest.read_leak(result.folder), result)
        except RunFailed as error:
            if self.role == "leak":
                raise
            raise RunFailed(f"in the {self.request.name}, {self.point.label}: {error}") from error


@dataclass(frozen=True)
class LeakStudy:
    """A checked `leak` command."""

    plan: Plan
    pocs: Sequence[guest.Poc]

    def run(self) -> list[Record]:
        plan = self.plan
        trials = [
            _Trial(plan, poc, point, secret_for(point.seed))
            for poc in self.pocs
            for point in plan.points
        ]
        runner = Runner(plan)
        runs = runner.run([trial.request for trial in trials])
        runner.run([other.request for trial in trials for other in _controls(trial, runner)])
        recorder = Recorder("leak", runner)
        for trial, run in zip(trials, runs, strict=True):
            subject = Leak(
                poc=trial.poc.name, secret=trial.secret.hex(), bytes_total=len(trial.secret)
            )
            analyse = functools.partial(_judge, trial, runner)
            recorder.add(trial.request, run, subject, analyse, notes.padded(plan, trial.point))
        return recorder.finish()


def prepare(experiment: Experiment, pocs: Sequence[str | Path] | None = None) -> LeakStudy:
    check_list("pocs", pocs)
    chosen = guest.list_pocs() if pocs is None else list(map(guest.load_poc, dict.fromkeys(pocs)))
    check_distinct("PoC", [poc.name for poc in chosen])
    plan = make_plan(experiment, every_mitigation=True, subjects=len(chosen), times="a leak")
    return LeakStudy(plan, chosen)


def _controls(trial: _Trial, runner: Runner) -> list[_Trial]:
    with contextlib.suppress(RunFailed):  # The trial's own record will hold the error.
        attack = trial.attack(runner)
        if attack.failed:
            return [trial.control, trial.twin] if attack.result.watch else [trial.control]
    return []


def _judge(trial: _Trial, runner: Runner) -> Leak:
    attack = trial.attack(runner)
    control = trial.control.attack(runner) if attack.failed else None
    twin = trial.twin.attack(runner) if attack.failed and attack.result.watch else None
    return judge(trial.poc, attack, control, twin)
