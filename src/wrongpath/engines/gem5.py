"""The user's gem5, stock or a fork, driven through the scripts in gem5-configs/."""

import json
import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wrongpath.engines.base import STAGE_FILE, Engine, Guest, Limits, OwnBarrier
from wrongpath.engines.gem5_binary import ENVIRONMENT, ask, find_binary
from wrongpath.engines.supervise import LOG_FILE, supervise
from wrongpath.model.machine import Machine
from wrongpath.model.run_result import RESULT_FILE
from wrongpath.support import cache
from wrongpath.support.errors import RunFailed
from wrongpath.support.paths import data_dir
from wrongpath.support.tools import tail

_MACHINE_FILE = "machine.json"
# The boot runs on system.fast, which passes the caches by and does not wait for memory.
_AFTER_BOOT = re.compile(r"\s*system\.(cpu|l1i|l1d|l2|l3|l2bus|l3bus|membus|ram)\s*[.=\[]")
_UNIMPLEMENTED = re.compile(r"warn: \s*instruction '([^']+)' unimplemented")


class Gem5Engine(Engine):
    name = "gem5"
    timed = True
    checkpoints = True
    # Of stock gem5, so that what a fork changes in a barrier shows in its cost.
    own_barrier = OwnBarrier(alone_cycles=7, with_store_cycles=13)
    watches_by_file = True
    forks = True
    missing_features = frozenset({"sb", "ssbs", "ssbd", "mte", "e0pd"}) | {
        "bti",
        "dit",
        "dpb",
        "lse2",
        "specres",
        "sha3",
        "sm4",
    }

    def __init__(self, isa: str, binaries: Sequence[str | Path] = ()) -> None:
        """Take the first binary that has `isa`: of `binaries`, else WRONGPATH_GEM5, else PATH."""
        self._isa = isa
        self._binary = find_binary(binaries, isa)
        self._checked: dict[tuple[str, ...], list[str]] = {}
        self.serialises_register_reads = isa == "arm64" and self._binary.serialises_register_reads

    def version(self) -> str:
        return f"gem5 {self._binary.version}"

    def digest(self) -> str:
        configs = data_dir("gem5-configs")
        scripts = [*sorted(configs.glob("*.py")), *sorted((configs / self._isa).rglob("*.py"))]
        return cache.digest(self._binary.path, *scripts, Path(__file__))

    def check(self, machine: Machine, gem5_params: tuple[str, ...] = ()) -> list[str]:
        text, options = machine.model_dump_json(), _options(gem5_params)
        if (text, *options) not in self._checked:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / _MACHINE_FILE
                path.write_text(text)
                answer = ask(self._binary.path, "check", f"--machine={path}", *options)
            self._checked[text, *options] = json.loads(answer)["approximations"]
        return self._checked[text, *options]

    def checkpoint_key(self, machine: Machine, gem5_params: tuple[str, ...] = ()) -> str:
        sizes = (machine.core.clock_mhz, machine.memory.size_mib, machine.timer.counter_mhz)
        features = machine.features.model_dump(exclude=set(self.missing_features))
        return json.dumps([machine.isa, *sizes, features, *_at_boot(gem5_params)])

    def boot(self, guest: Guest, out: Path, limits: Limits) -> None:
        arguments = [f"--bootargs={guest.boot_args} wrongpath.host=gem5"]
        booted = replace(guest, gem5_params=_at_boot(guest.gem5_params))
        self._simulate("boot", booted, out, limits, arguments)

    def run(
        self,
        guest: Guest,
        checkpoint: Path | None,
        job: Path,
        out: Path,
        limits: Limits,
        *,
        fast: bool,
    ) -> None:
        self._simulate("run", guest, out, limits, _start(checkpoint, job) + ["--fast"] * fast)

    def run_stage(
        self, guest: Guest, checkpoint: Path | None, job: Path, out: Path, limits: Limits
    ) -> None:
        arguments = [*_start(checkpoint, job), f"--stage={STAGE_FILE}"]
        self._simulate("run", guest, out, limits, arguments)

    def run_traced(
        self,
        guest: Guest,
        checkpoint: Path | None,
        job: Path,
        out: Path,
        limits: Limits,
        region: int,
    ) -> None:
        self._simulate("run", guest, out, limits, [*_start(checkpoint, job), f"--trace={region}"])

    def run_listing(
        self,
        guest: Guest,
        checkpoint: Path | None,
        job: Path,
        out: Path,
        limits: Limits,
        block: int,
    ) -> None:
        self._simulate("run", guest, out, limits, [*_start(checkpoint, job), f"--accesses={block}"])

    def _simulate(
        self, command: str, guest: Guest, out: Path, limits: Limits, arguments: list[str]
    ) -> None:
        (out / _MACHINE_FILE).write_text(guest.machine.model_dump_json(indent=1) + "\n")
        argv = [
            *self._binary.command,
            command,
            f"--machine={_MACHINE_FILE}",
            f"--kernel={guest.vmlinux.resolve()}",
            "--out=.",
            *arguments,
            *_options(guest.gem5_params),
        ]
        if limits.max_instructions is not None:
            argv.append(f"--max-instructions={limits.max_instructions}")
        try:
            supervise(argv, out, limits.timeout_seconds, env=ENVIRONMENT)
        except RunFailed as error:
            log = out / LOG_FILE
            cause = abort_cause(log.read_text(errors="replace")) if log.is_file() else None
            if cause is None:
                raise
            raise RunFailed(cause) from error
        _note_skipped_instructions(out)


def abort_cause(log: str) -> str | None:
    """Why gem5 gave up, with the lines before. What follows in its log is only a backtrace."""
    lines = log.splitlines()
    for index, line in enumerate(lines):
        if any(mark in line for mark in (" panic: ", " fatal: ", "Assertion `")):
            if "instcount" in line:
                return (
                    "gem5 aborted at its cap of 1,500 instructions in flight; "
                    f"use a smaller core.rob_entries or the built-in engine:\n{line}"
                )
            if "Wrong type of listener" in line:
                return f"gem5 25.0.0.0 cannot profile for SimPoint; use a later release:\n{line}"
            return "gem5 aborted:\n" + tail("\n".join(lines[: index + 1]), 5)
    return None


def _note_skipped_instructions(out: Path) -> None:
    """gem5 skips an instruction that it lacks, and only its log says so."""
    names = set(_UNIMPLEMENTED.findall((out / LOG_FILE).read_text(errors="replace")))
    path = out / RESULT_FILE
    if names and path.is_file():
        result = json.loads(path.read_bytes())
        note = f"instructions: gem5 lacks {', '.join(sorted(names))}, and ran each as a NOP"
        result["approximations"].append(note)
        path.write_text(json.dumps(result, indent=1) + "\n")


def _at_boot(parameters: Sequence[str]) -> tuple[str, ...]:
    return tuple(each for each in parameters if not _AFTER_BOOT.match(each))


def _start(checkpoint: Path | None, job: Path) -> list[str]:
    if checkpoint is None:
        raise RunFailed("a run on gem5 starts from a checkpoint")
    return [f"--checkpoint={checkpoint.resolve()}", f"--job={job.resolve()}"]


def _options(parameters: Sequence[str]) -> list[str]:
    return [f"--gem5-param={each}" for each in parameters]
