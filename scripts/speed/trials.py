"""One timed run of each kind, on one engine. Each gives its figures by name."""

import json
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from memory import with_peak_mib

from wrongpath.catalogue.machines import load_machine
from wrongpath.catalogue.mitigations import load_mitigation
from wrongpath.catalogue.servers import find_server
from wrongpath.commands import registry
from wrongpath.engines.base import Guest, Limits
from wrongpath.engines.choice import open_engine
from wrongpath.engines.qemu import QemuEngine
from wrongpath.engines.supervise import COMMAND_FILE, supervise
from wrongpath.jobs.attachments import NOTHING
from wrongpath.kernel.build import build_kernel
from wrongpath.kernel.command_line import boot_args
from wrongpath.model.experiment import Experiment
from wrongpath.model.record import Record
from wrongpath.model.run_result import RESULT_FILE
from wrongpath.support import cache
from wrongpath.support.errors import RunFailed

Figures = dict[str, float]

SECONDS, MEMORY, RESTORE = "s", "peak MiB", "restore, s"
FUNCTIONAL, DETAILED = "functional MIPS", "out-of-order MIPS"
RATES = (FUNCTIONAL, DETAILED)


def _redis(experiment: Experiment) -> list[Record]:
    server = find_server("redis")
    assert server is not None
    # With an attachment, the run without it would be simulated too.
    return registry.run("bench", experiment, [server.name], attach=[NOTHING], runs=32, layouts=1)


JOBS: dict[str, Callable[[Experiment], list[Record]]] = {
    "pht": lambda experiment: registry.run("leak", experiment, ["pht"]),
    "katran": lambda experiment: registry.run(
        "bench", experiment, ["katran:v4-tcp-hit"], runs=1000, layouts=1
    ),
    "redis": _redis,
}


def _rates(folder: Path) -> Figures:
    """Of the simulation alone, in millions of instructions a second."""
    result = json.loads((folder / RESULT_FILE).read_bytes())
    detailed, seconds = result["detailed_instructions"], result["host_detailed_seconds"]
    functional = (result["instructions"] - detailed) / (result["host_seconds"] - seconds)
    return {FUNCTIONAL: functional / 1e6} | (
        {DETAILED: detailed / seconds / 1e6} if detailed else {}
    )


def _qemu_boot(guest: Guest) -> float:
    """Up to the kernel's line that it starts init, at full speed: without -icount."""
    argv = [*QemuEngine(guest.machine.isa).boot_command(guest), "-serial", "stdio"]
    start = time.monotonic()
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as qemu:
        booted = any(b"Run /init" in line for line in qemu.stdout or ())
        seconds = time.monotonic() - start
        qemu.kill()
    if not booted:
        raise RunFailed("QEMU did not reach init")
    return seconds


def boot(experiment: Experiment) -> Figures:
    """The whole process, which on the timed engines also writes the checkpoint."""
    machine = load_machine(experiment.machine)
    kernel = build_kernel(machine.isa)
    words = boot_args(load_mitigation("none"), machine.isa) + " loglevel=7"
    guest = Guest(machine, kernel.image, kernel.vmlinux, words)
    if experiment.engine == "qemu":
        seconds, mib = with_peak_mib(lambda: _qemu_boot(guest))
        return {SECONDS: seconds, MEMORY: mib}
    engine = open_engine(experiment.engine, machine.isa, experiment.gem5)
    with tempfile.TemporaryDirectory() as name:
        folder, start = Path(name), time.monotonic()
        _, mib = with_peak_mib(lambda: engine.boot(guest, folder, Limits()))
        seconds = time.monotonic() - start
        if not (folder / "checkpoint").exists():
            raise RunFailed(f"{engine.name} did not reach its checkpoint")
        return {SECONDS: seconds, MEMORY: mib} | _rates(folder)


def _restore_seconds(run: Path) -> float:
    """The run's whole process again, stopped at its first instruction."""
    argv = [*shlex.split((run / COMMAND_FILE).read_text()), "--max-instructions", "1"]
    with tempfile.TemporaryDirectory() as name:
        Path(name, "machine.json").write_bytes((run / "machine.json").read_bytes())
        return supervise(argv, Path(name), None)


def job(name: str, experiment: Experiment) -> Figures:
    alone = replace(experiment, mitigations=["none"], fresh=True, jobs=1)
    (record,), mib = with_peak_mib(lambda: JOBS[name](alone))
    if record["status"] != "ok":
        raise RunFailed(f"{name} on {experiment.engine}: {record['error']}")
    figures = {SECONDS: record["host_seconds"], MEMORY: mib}
    if experiment.engine == "qemu":
        return figures
    run = cache.entry_path("points", record["run"])
    return figures | _rates(run) | ({RESTORE: _restore_seconds(run)} if name == "pht" else {})
