"""QEMU, the functional oracle. It runs the same kernel and jobs, and counts no cycles."""

import functools
import json
from pathlib import Path

from wrongpath import cache, tools
from wrongpath.engines.base import CONSOLE_FILE, RESULT_FILE, Guest, Limits
from wrongpath.engines.supervise import crash_line, supervise
from wrongpath.errors import BadInput, RunFailed
from wrongpath.guest import qemu as transport
from wrongpath.machine import Machine

_INITRD_FILE = "initrd"
_PROGRAMS = {"arm64": ("qemu-system-aarch64", "qemu-system-arm")}

# QEMU has no switch for SB or SSBS, so (features.sb, features.ssbs) picks among its CPU models.
_CPUS = {
    (True, True): ("max,sve=off,pauth=off", "max, with features beyond ARMv8.5"),
    (False, True): ("neoverse-n1", "neoverse-n1, an ARMv8.2 core"),
    (False, False): ("cortex-a72", "cortex-a72, an ARMv8.0 core without LSE or PAN"),
}


class QemuEngine:
    name = "qemu"
    timed = False
    checkpoints = False
    pads_barriers = False
    missing_features: frozenset[str] = frozenset()

    def __init__(self, isa: str) -> None:
        try:
            self._binary = tools.require(*_PROGRAMS[isa])
        except RunFailed as error:
            raise BadInput(str(error)) from None

    def version(self) -> str:
        return _version(self._binary)

    def digest(self) -> str:
        return cache.digest(self._binary, Path(__file__), Path(transport.__file__))

    def check(self, machine: Machine) -> None:
        _cpu(machine)

    def checkpoint_key(self, machine: Machine) -> str:
        return ""

    def boot(self, guest: Guest, out: Path, limits: Limits) -> None:
        raise RunFailed("QEMU takes no checkpoints: each run boots by itself")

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
        initrd, console = out / _INITRD_FILE, out / CONSOLE_FILE
        initrd.write_bytes(transport.initrd(job.read_bytes()))
        console.write_bytes(b"")
        try:
            seconds = supervise(self._command(guest), out, limits.timeout_seconds)
        finally:
            initrd.unlink()
            stop, text = transport.collect(console.read_bytes(), out)
            console.write_text(text)

        approximations = [
            "QEMU models no timing: of the machine it takes only memory.size_mib, "
            "timer.counter_mhz and the features",
            f"features: QEMU's CPU is {_cpu(guest.machine)[1]}",
        ]
        if limits.max_instructions is not None:
            approximations.append("QEMU counts no instructions, so only the timeout limits a run")
        crash = crash_line(text.encode())
        ending = {"exit": "the guest exited", "fail": "the guest failed"}
        result = {
            "format": 1,
            "stop": "fail" if crash else stop or "halted",
            "detail": crash or ending.get(stop or "", "QEMU ended before the guest had finished"),
            "host_seconds": seconds,
            "approximations": approximations,
        }
        (out / RESULT_FILE).write_text(json.dumps(result, indent=1) + "\n")

    def _command(self, guest: Guest) -> list[str | Path]:
        machine = guest.machine
        return [
            self._binary,
            *("-nodefaults", "-no-user-config", "-no-reboot"),
            *("-machine", "virt,gic-version=2,dtb-randomness=off"),
            *("-cpu", f"{_cpu(machine)[0]},cntfrq={machine.timer.counter_mhz * 10**6}"),
            *("-m", f"{machine.memory.size_mib}M"),
            # Time follows the instruction count and randomness a seed, so that runs repeat.
            *("-icount", "shift=0,sleep=off", "-seed", "1", "-rtc", "base=2000-01-01,clock=vm"),
            *("-display", "none", "-nic", "none", "-serial", f"file:{CONSOLE_FILE}"),
            *("-kernel", guest.image.resolve(), "-initrd", _INITRD_FILE),
            *("-append", f"{guest.boot_args} wrongpath.host=qemu panic=-1"),
        ]


def _cpu(machine: Machine) -> tuple[str, str]:
    """QEMU's -cpu option for the machine, and the same in words."""
    found = _CPUS.get((machine.features.sb, machine.features.ssbs))
    if found is None:
        raise BadInput(
            "QEMU has no CPU with SB but without SSBS: "
            "set features.sb=false as well, or use the built-in engine"
        )
    return found


@functools.cache
def _version(binary: Path) -> str:
    return tools.run([binary, "--version"]).partition("\n")[0].replace(" emulator version", "")
