"""The user's gem5, stock or a fork, driven through the scripts in gem5-configs/."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wrongpath.engines.base import STAGE_FILE, Engine, Guest, Limits
from wrongpath.engines.supervise import LOG_FILE, supervise
from wrongpath.model.machine import Machine
from wrongpath.model.run_result import RESULT_FILE
from wrongpath.support import cache
from wrongpath.support.errors import BadInput, RunFailed
from wrongpath.support.paths import data_dir
from wrongpath.support.tools import tail

_ON_PATH = ("gem5.opt", "gem5.fast", "gem5")
_MACHINE_FILE = "machine.json"
_ASK_SECONDS = 120
_ENVIRONMENT = {"PYTHONDONTWRITEBYTECODE": "1"}
_UNIMPLEMENTED = re.compile(r"warn: \s*instruction '([^']+)' unimplemented")


@dataclass(frozen=True)
class _Binary:
    path: Path
    version: str
    isas: tuple[str, ...]


class Gem5Engine(Engine):
    name = "gem5"
    timed = True
    checkpoints = True
    pads_barriers = True
    forks = True
    missing_features = frozenset({"sb", "ssbs", "ssbd", "mte", "e0pd"})

    def __init__(
        self, isa: str, binaries: Sequence[str | Path] = (), params: Sequence[str] = ()
    ) -> None:
        """Take the first binary that has `isa`: of `binaries`, else WRONGPATH_GEM5, else PATH.

        `params` are assignments such as `system.cpu.trapLatency=20`.
        """
        self._isa = isa
        self._binary = _pick(_candidates(binaries), isa)
        self._parameters = tuple(params)
        self._checked: dict[tuple[str, ...], list[str]] = {}

    def version(self) -> str:
        return f"gem5 {self._binary.version}"

    def digest(self) -> str:
        configs = data_dir("gem5-configs")
        scripts = [*sorted(configs.glob("*.py")), *sorted((configs / self._isa).rglob("*.py"))]
        return cache.digest(self._binary.path, *scripts, Path(__file__), *self._parameters)

    def check(self, machine: Machine, gem5_params: tuple[str, ...] = ()) -> list[str]:
        text, options = machine.model_dump_json(), _options(self._parameters + gem5_params)
        if (text, *options) not in self._checked:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / _MACHINE_FILE
                path.write_text(text)
                answer = _ask(self._binary.path, "check", f"--machine={path}", *options)
            self._checked[text, *options] = json.loads(answer)["approximations"]
        return self._checked[text, *options]

    def checkpoint_key(self, machine: Machine) -> str:
        sizes = (machine.core.clock_mhz, machine.memory.size_mib, machine.timer.counter_mhz)
        return json.dumps([machine.isa, *sizes, machine.has_pac])

    def boot(self, guest: Guest, out: Path, limits: Limits) -> None:
        arguments = [f"--bootargs={guest.boot_args} wrongpath.host=gem5"]
        self._simulate("boot", guest, out, limits, arguments)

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
        _note_skipped_instructions(out)

    def run_stage(
        self, guest: Guest, checkpoint: Path | None, job: Path, out: Path, limits: Limits
    ) -> None:
        arguments = [*_start(checkpoint, job), f"--stage={STAGE_FILE}"]
        self._simulate("run", guest, out, limits, arguments)
        _note_skipped_instructions(out)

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
        _note_skipped_instructions(out)

    def _simulate(
        self, command: str, guest: Guest, out: Path, limits: Limits, arguments: list[str]
    ) -> None:
        (out / _MACHINE_FILE).write_text(guest.machine.model_dump_json(indent=1) + "\n")
        argv = [
            *_gem5(self._binary.path),
            command,
            f"--machine={_MACHINE_FILE}",
            f"--kernel={guest.vmlinux.resolve()}",
            "--out=.",
            *arguments,
            *_options(self._parameters + guest.gem5_params),
        ]
        if limits.max_instructions is not None:
            argv.append(f"--max-instructions={limits.max_instructions}")
        try:
            supervise(argv, out, limits.timeout_seconds, env=_ENVIRONMENT)
        except RunFailed as error:
            log = out / LOG_FILE
            cause = abort_cause(log.read_text(errors="replace")) if log.is_file() else None
            if cause is None:
                raise
            raise RunFailed(cause) from error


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


def _start(checkpoint: Path | None, job: Path) -> list[str]:
    if checkpoint is None:
        raise RunFailed("a run on gem5 starts from a checkpoint")
    return [f"--checkpoint={checkpoint.resolve()}", f"--job={job.resolve()}"]


def _options(parameters: Sequence[str]) -> list[str]:
    return [f"--gem5-param={each}" for each in parameters]


def _gem5(binary: Path) -> list[str]:
    script = data_dir("gem5-configs") / "run.py"
    return [str(binary), "--quiet", "--listener-mode=off", "--outdir=.", str(script)]


def _ask(binary: Path, *arguments: str) -> str:
    """Run one of run.py's commands that simulate nothing, and return its last line of output."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            done = subprocess.run(
                [*_gem5(binary), *arguments],
                cwd=folder,
                env={**os.environ, **_ENVIRONMENT},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_ASK_SECONDS,
                check=False,
            )
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            raise BadInput(f"cannot run {binary}: {error}") from error
    if done.returncode == 0:
        return done.stdout.rstrip().rpartition("\n")[2]
    _, refused, reason = f"\n{done.stderr}".rpartition("\nerror: ")
    if done.returncode == 2 and refused:
        raise BadInput(reason.strip())
    raise BadInput(
        f"{binary} cannot run wrongpath's scripts, which need gem5 v24.0 or later:\n"
        + tail(done.stderr, 5)
    )


def _candidates(named: Sequence[str | Path]) -> list[Path]:
    names = [str(name) for name in named] or [
        name for name in os.environ.get("WRONGPATH_GEM5", "").split(os.pathsep) if name
    ]
    if not names:
        on_path = [Path(found).resolve() for name in _ON_PATH if (found := shutil.which(name))]
        if not on_path:
            raise BadInput(
                "gem5 was not found: name its binary with --gem5 or WRONGPATH_GEM5, or put "
                "gem5.opt on PATH; https://www.gem5.org/documentation/general_docs/building "
                "says how to build it"
            )
        return on_path
    paths = []
    for name in names:
        found = shutil.which(name) or shutil.which(Path(name).expanduser().absolute())
        if found is None:
            raise BadInput(f"the gem5 binary {name} does not exist, or is not an executable file")
        paths.append(Path(found).resolve())
    return paths


def _describe(path: Path) -> _Binary:
    try:
        fields = json.loads(_ask(path, "describe"))
        return _Binary(path, str(fields["version"]), tuple(fields["isas"]))
    except (ValueError, KeyError, TypeError):
        raise BadInput(f"{path} is not a gem5 binary") from None


def _pick(paths: list[Path], isa: str) -> _Binary:
    for path in paths:
        binary = _describe(path)
        if isa in binary.isas:
            return binary
    raise BadInput(f"no gem5 binary was built with {isa}; tried {', '.join(map(str, paths))}")
