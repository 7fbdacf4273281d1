"""`leak`: run each PoC under each mitigation, and then the controls of those that failed."""

import contextlib
import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wrongpath.catalogue.pocs import Poc, list_pocs, load_poc
from wrongpath.commands.leak import footprint
from wrongpath.commands.leak.analysis import Attack, Changes, judge
from wrongpath.commands.leak.job import SECRET_BYTES, leak_job, read_leak
from wrongpath.commands.leak.options import Options
from wrongpath.commands.leak.record import Access, Leak
from wrongpath.lab import notes, stand_ins
from wrongpath.lab.inspection import Look
from wrongpath.lab.plan import Plan, Point, check_distinct, make_plan
from wrongpath.lab.recorder import Recorder
from wrongpath.lab.runner import Request, Runner
from wrongpath.model import settings
from wrongpath.model.experiment import Experiment
from wrongpath.model.record import Record
from wrongpath.model.run_result import Watch
from wrongpath.support.errors import RunFailed, about, blaming


def secret_for(seed: int) -> bytes:
    """Uniformly random to the attacker, who gets the seed but does not compute this."""
    return hashlib.shake_128(f"wrongpath secret {seed}".encode()).digest(SECRET_BYTES)


@dataclass(frozen=True)
class _Attempt:
    """A job, and the secret in it."""

    request: Request
    secret: bytes

    def attack(self, runner: Runner) -> Attack:
        result = runner.finished(self.request).result()
        return Attack(self.secret, read_leak(result.folder), result)

    def at(self, role: str, point: Point) -> "_Attempt":
        name = f"{role} of {self.request.name}"
        return replace(self, request=replace(self.request, name=name, point=point))


@dataclass(frozen=True)
class _Trial:
    """A PoC at a point, and the runs that its verdict may need."""

    poc: Poc
    main: _Attempt
    twin: _Attempt

    def controls(self, runner: Runner) -> dict[str, _Attempt]:
        attack, point = self.main.attack(runner), self.main.request.point
        if not attack.failed:
            return {}
        found = {"control": self.main.at("control", point.undefended())}
        if point.has_unreported_changes:
            found["unchanged"] = self.main.at("control", point.only_reported())
        return found | ({"twin": self.twin} if attack.result.watch else {})

    def control(self, runner: Runner) -> Request | None:
        with contextlib.suppress(RunFailed):  # The record will hold the error.
            if attempt := self.controls(runner).get("control"):
                return attempt.request
        return None

    def second_round(self, runner: Runner) -> list[Request]:
        return [each.request for each in self.controls(runner).values()]

    def third_round(self, runner: Runner) -> list[Request]:
        """Where the twins' accesses differ: both again, and a load for the program's code."""
        if "twin" not in self.controls(runner):
            return []
        twins = (self.main.request, self.twin.request)
        block = footprint.first_block(*(_watch(runner, each) for each in twins))
        if block is None:
            return []
        return [*(replace(each, listed_block=block) for each in twins), self._look(runner).request]

    def first_accesses(self, runner: Runner) -> Sequence[Access | None]:
        if not (requests := self.third_round(runner)):
            return None, None
        look = self._look(runner)
        listing = look.listing(runner, look.seen(runner), self.main.attack(runner).seen.program)
        ours, theirs = (_watch(runner, each) for each in requests[:2])
        return footprint.first_accesses(ours, theirs, listing)

    def _look(self, runner: Runner) -> Look:
        return Look.at(runner.plan, self.poc, self.main.request.point)


@dataclass(frozen=True)
class LeakStudy:
    """A checked `leak` command."""

    plan: Plan
    pocs: Sequence[Poc]

    def run(self, runner: Runner) -> list[Record]:
        trials = [self._trial(poc, point) for poc in self.pocs for point in self.plan.points]
        runs = runner.run([trial.main.request for trial in trials])
        for later in (_Trial.second_round, _Trial.third_round):
            requests: list[Request] = []
            for trial in trials:
                with contextlib.suppress(RunFailed):  # The trial's own record will hold the error.
                    requests += later(trial, runner)
            runner.run(requests)
        recorder = Recorder(Leak, runner)
        for trial, run in zip(trials, runs, strict=True):
            request, secret = trial.main.request, trial.main.secret
            subject = Leak(
                poc=trial.poc.name,
                assistance=trial.poc.assistance,
                secret=secret.hex(),
                bytes_total=len(secret),
            )
            analyse = functools.partial(_judge, trial, runner)
            caveats = notes.padded(self.plan, request.point)
            recorder.add(request, run, subject, analyse, caveats, trial.control(runner))
        return recorder.records

    def _trial(self, poc: Poc, point: Point) -> _Trial:
        """All its jobs are packed now, so that an edit to the PoC cannot come between them."""

        def job(secret: bytes) -> Path:
            return job_at(self.plan, point, poc, secret)

        secret = secret_for(point.seed)
        # Every bit differs, so that a leak of any one bit shows.
        inverse = bytes(byte ^ 0xFF for byte in secret)
        main = Request(f"leak {poc.name}", point, job(secret))
        return _Trial(
            poc,
            _Attempt(main, secret),
            _Attempt(Request(f"twin of {poc.name}", point, job(inverse)), inverse),
        )


def job_at(plan: Plan, point: Point, poc: Poc, secret: bytes) -> Path:
    padding, by_file = plan.padding_cycles(point), plan.engine.watches_by_file
    return plan.job_store.get(leak_job, plan.isa, poc, point.seed, secret, padding, by_file=by_file)


def prepare(experiment: Experiment, options: Options) -> LeakStudy:
    pocs = options.pocs
    with about("pocs"):
        chosen = list_pocs() if pocs is None else list(map(load_poc, dict.fromkeys(pocs)))
        check_distinct("PoC", [poc.name for poc in chosen])
    plan = make_plan(experiment, every_mitigation=True, subjects=len(chosen), times="a leak")
    return LeakStudy(plan, chosen)


def _watch(runner: Runner, request: Request) -> Watch:
    if (watch := runner.finished(request).result().watch) is None:
        raise RunFailed("the engine watched the secret in only one of two twin runs")
    return watch


def _changes(plan: Plan, point: Point) -> list[str]:
    names = [f"the patch {name}" for name in plan.patches]
    names += [settings.describe({key: value}) for key, value in point.mitigation.set.items()]
    return [*names, *point.mitigation.gem5_assignments]


def _judge(trial: _Trial, runner: Runner) -> Leak:
    attack = trial.main.attack(runner)
    others = {}
    for role, attempt in trial.controls(runner).items():
        with blaming(f"the {role} run"):
            others[role] = attempt.attack(runner)
    point = trial.main.request.point
    names = _changes(runner.plan, point)
    changes = Changes(names, others["unchanged"]) if "unchanged" in others else None
    with blaming("the search for the first access that differs"):
        accesses = trial.first_accesses(runner)
    return judge(
        *(trial.poc, attack, others.get("control"), others.get("twin"), changes, accesses),
        lost_bypass_control=stand_ins.lost_bypass_control(point, runner.plan.engine),
    )
