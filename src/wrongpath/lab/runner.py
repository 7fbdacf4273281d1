"""Running jobs: build the kernel, boot once for each checkpoint, and keep every finished run."""

import contextvars
import copy
import itertools
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from wrongpath.engines.base import STAGE_FILE, Guest, Limits
from wrongpath.engines.choice import DEFAULT_TIMEOUT_SECONDS
from wrongpath.kernel.build import Kernel, build_kernel
from wrongpath.lab import run_store
from wrongpath.lab.plan import Plan, Point
from wrongpath.lab.run_store import Run
from wrongpath.support import cache, paths, processes, progress
from wrongpath.support.errors import RunFailed

T = TypeVar("T")

_KEY_DIGITS = 24
_BOOT_INSTRUCTIONS = 2_000_000_000


@dataclass(frozen=True)
class Stage:
    """A part of a sampled simulation."""

    orders: str
    """For the engine, as JSON."""
    stop: str
    """How it ends if all goes well."""
    checkpoint: Path | None = None
    """Where a sample starts. Without one, the stage is functional, and starts after the boot."""


@dataclass(frozen=True)
class Request:
    """A job to run at a point."""

    name: str
    point: Point
    job: Path
    fast: bool = False
    stage: Stage | None = None
    trace: int | None = None
    """The region whose pipeline is kept."""
    listed_block: int | None = None
    """The block of the footprint whose accesses are kept."""

    def undefended(self) -> "Request":
        """The same job without the thing under test."""
        return replace(self, point=self.point.undefended())


def portable(text: str) -> str:
    """`text` without the paths of this machine, which records must not hold."""
    roots = {cache.cache_dir(): "<cache>", paths.data_root(): "<wrongpath>", Path.home(): "~"}
    for root in sorted(roots, key=lambda path: -len(path.parts)):
        if len(root.parts) > 1:
            text = text.replace(f"{root}/", f"{roots[root]}/")
    return text


Executor = Callable[["Runner", Mapping[str, Request]], dict[str, Run]]
"""Takes over the requests that are not in the cache, and gives a run for each of their keys."""


class Runner:
    """Runs the requests of one plan, by default on this host. One that comes twice runs once."""

    def __init__(self, plan: Plan, executor: Executor | None = None) -> None:
        self.plan = plan
        self._executor = executor
        self.engine_version = plan.engine.version()
        self.engine_digest = plan.engine.digest()
        self.sampling: dict[str, int | str | None] | None = None
        """How its cycles are estimated, if they are."""
        self._kernels: dict[tuple[str, bool], Kernel] = {}
        self._boots: dict[str, Run] = {}
        self._runs: dict[str, Run] = {}

    def kernel(self, point: Point) -> Kernel:
        """A control's lacks the user's patches."""
        if (key := (point.kernel_variant, point.is_patched)) not in self._kernels:
            self._kernels[key] = build_kernel(
                self.plan.isa,
                source=self.plan.experiment.kernel_source,
                variant=point.kernel_variant,
                patches=self.plan.patches if point.is_patched else {},
                dry=self.plan.experiment.is_dry,
            )
        return self._kernels[key]

    @property
    def runs(self) -> list[Run]:
        """All that has been asked for so far."""
        return list(self._runs.values())

    def run(self, requests: Sequence[Request]) -> list[Run]:
        """Run in parallel whatever has not run yet. A run that fails does not stop the others."""
        keys = [self._run_key(request) for request in requests]
        pending = {k: r for k, r in zip(keys, requests, strict=True) if k not in self._runs}
        if not self.plan.experiment.fresh:
            found = {key: run for key in pending if (run := run_store.finished("points", key))}
            if found:
                progress.note(f"{len(found)} of {len(pending)} runs are in the cache")
            self._runs |= found
            pending = {key: request for key, request in pending.items() if key not in found}
        if pending:
            self._runs |= (self._executor or Runner.simulate)(self, pending)
        return [self._runs[key] for key in keys]

    def simulate(self, pending: Mapping[str, Request]) -> dict[str, Run]:
        """Boot and run on this host."""
        if self.plan.engine.checkpoints:
            self._boot_all(request.point for request in pending.values())
        numbers = itertools.count(1)
        runs = {}

        def run_one(key: str) -> None:
            request = pending[key]
            count = f"[{next(numbers)}/{len(pending)}]"
            with progress.step(f"{count} {request.name}, {request.point.label}"):
                runs[key] = self._run(key, request)

        _in_parallel(run_one, pending, self.plan.jobs)
        return runs

    def for_another_host(self) -> "Runner":
        """A copy that is small enough to send, has its kernels, and uses one core."""
        other = copy.copy(self)
        other.plan = replace(self.plan, points=(), jobs=1)
        other._boots, other._runs, other._executor = {}, {}, None
        return other

    def kind_of_run(self, request: Request) -> str:
        """What runs of about the same length have in common."""
        return f"{self.plan.engine.name} {self.plan.isa} {request.name}"

    def finished(self, request: Request) -> Run:
        """The run of a request that has been through `run`."""
        return self._runs[self._run_key(request)]

    def _boot_all(self, points: Iterable[Point]) -> None:
        needed = {self._boot_key(point): point for point in points}

        def boot_one(key: str) -> None:
            self._boots[key] = run_store.finished("checkpoints", key) or self._boot(
                key, needed[key]
            )

        _in_parallel(boot_one, [key for key in needed if key not in self._boots], self.plan.jobs)

    def _boot(self, key: str, point: Point) -> Run:
        engine = self.plan.engine
        seconds = max(self.plan.limits.timeout_seconds or 0, DEFAULT_TIMEOUT_SECONDS[engine.name])
        limits = Limits(seconds, _BOOT_INSTRUCTIONS)
        with progress.step(f"booting {point.mitigation.name} on {engine.name}"):
            return run_store.attempt(
                "checkpoints",
                key,
                "checkpoint",
                lambda out: engine.boot(self._guest(point), out, limits),
            )

    def _run(self, key: str, request: Request) -> Run:
        plan, stage, checkpoint = self.plan, request.stage, None
        if plan.engine.checkpoints:
            boot = self._boots[self._boot_key(request.point)]
            if isinstance(boot.outcome, str):
                return Run(key, boot.folder, f"the boot failed: {boot.outcome}")
            checkpoint = boot.folder / "checkpoint"

        def simulate(out: Path) -> None:
            guest = self._guest(request.point)
            if request.trace is not None:
                plan.engine.run_traced(
                    guest, checkpoint, request.job, out, plan.limits, request.trace
                )
                return
            if (block := request.listed_block) is not None:
                plan.engine.run_listing(guest, checkpoint, request.job, out, plan.limits, block)
                return
            if plan.attributes and not request.fast:
                plan.engine.run_attributed(guest, checkpoint, request.job, out, plan.limits)
                return
            if stage is None:
                began = time.monotonic()
                plan.engine.run(guest, checkpoint, request.job, out, plan.limits, fast=request.fast)
                run_store.note_seconds(self.kind_of_run(request), time.monotonic() - began)
                return
            (out / STAGE_FILE).write_text(stage.orders + "\n")
            start = stage.checkpoint or checkpoint
            plan.engine.run_stage(guest, start, request.job, out, plan.limits)

        stop = "exit" if stage is None else stage.stop
        return run_store.attempt("points", key, stop, simulate, fresh=plan.experiment.fresh)

    def _guest(self, point: Point) -> Guest:
        """For a simulation that is about to start, and will be kept under the engine's digest."""
        if self.plan.engine.digest() != self.engine_digest:
            raise RunFailed("the engine changed while this command was running; run it again")
        kernel, params = self.kernel(point), point.gem5_params
        return Guest(point.machine, kernel.image, kernel.vmlinux, point.boot_args, params)

    def _boot_key(self, point: Point) -> str:
        # gem5 stamps a checkpoint with vmlinux, which can change while the image stays the same.
        vmlinux = cache.digest(self.kernel(point).vmlinux)
        return self._key(point, self.plan.checkpoint_key(point), vmlinux)

    def _run_key(self, request: Request) -> str:
        labels: dict[str, bool | dict[str, bool]] = {"name": True, "description": True}
        machine = request.point.machine.model_dump_json(
            exclude=labels | {"core": {"scale_queues": True}}
        ) + "".join(f"\n{each}" for each in request.point.gem5_params)
        options = f"{request.fast} {self.plan.limits.max_instructions}"
        if request.trace is not None:
            options += f" trace {request.trace}"
        if request.listed_block is not None:
            options += f" accesses {request.listed_block}"
        if self.plan.attributes and not request.fast:
            options += " attributed"
        if (stage := request.stage) is not None:
            options += stage.orders
            if stage.checkpoint is None:
                # Every ROB size, cache and latency shares a profile and its checkpoints.
                machine = self.plan.checkpoint_key(request.point)
            else:
                options += f"{stage.checkpoint.parent.name}/{stage.checkpoint.name}"
        return self._key(request.point, machine, request.job.parent.name, options)

    def _key(self, point: Point, *more: str) -> str:
        engine = (self.plan.engine.name, self.engine_digest)
        return cache.digest(*engine, self.kernel(point).digest, point.boot_args, *more)[
            :_KEY_DIGITS
        ]


def _in_parallel(work: Callable[[T], None], items: Iterable[T], jobs: int) -> None:
    pool = ThreadPoolExecutor(jobs)
    try:
        futures = [pool.submit(contextvars.copy_context().run, work, item) for item in items]
        for future in as_completed(futures):
            future.result()
    except BaseException:
        processes.interrupted.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        processes.interrupted.clear()
