"""`shell`: the lab's kernel on QEMU, with a shell on this terminal and a socket for gdb."""

import os
import shlex
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from wrongpath.commands.execute.inputs import Files, check_ram, working_folder
from wrongpath.commands.execute.job import shell_job
from wrongpath.engines.base import Guest
from wrongpath.engines.qemu import QemuEngine
from wrongpath.engines.supervise import tied_to_parent
from wrongpath.kernel.build import build_kernel, with_debug_data
from wrongpath.lab.plan import make_plan
from wrongpath.model.experiment import Experiment
from wrongpath.support import progress
from wrongpath.support.errors import BadInput, RunFailed

_MAX_SOCKET_BYTES = 107


def run(experiment: Experiment, files: Files, gdb: Path | None) -> None:
    plan = make_plan(replace(experiment, engine="qemu"), every_mitigation=False)
    if len(plan.points) != 1:
        raise BadInput("a shell has one mitigation and one machine")
    for key in experiment.set:
        if not key.startswith(("features.", "memory.size_mib")):
            raise BadInput(f"{key} has no effect on QEMU, which takes memory.size_mib and features")
    if gdb is not None:
        _check_socket(gdb)
    check_ram(plan, working_folder(files).ram_bytes)
    (point,) = plan.points
    console = next(word for word in point.boot_args.split() if word.startswith("console="))
    job = shell_job(plan.isa, f"/dev/{console.removeprefix('console=')}", files)
    kernel = build_kernel(plan.isa, source=experiment.kernel_source, patches=plan.patches)
    guest = Guest(point.machine, kernel.image, kernel.vmlinux, point.boot_args)
    argv = [*QemuEngine(plan.isa).boot_command(guest), "-serial", "mon:stdio"]
    progress.note("QEMU models no speculation. To leave: exit, or Ctrl-A and then X")
    if gdb is not None:
        # A comma is doubled in QEMU's options.
        path = str(gdb).replace(",", ",,")
        argv += ["-chardev", f"socket,id=gdb,server=on,wait=off,path={path}", "-gdb", "chardev:gdb"]
        symbols = with_debug_data(plan.isa, experiment.kernel_source, kernel) or kernel.vmlinux
        command = ["gdb-multiarch", str(symbols), f"--directory={symbols.parent}"]
        command += ["-ex", f"target remote {gdb.absolute()}"]
        progress.note(f"to debug: {shlex.join(command)}")
    with tempfile.NamedTemporaryFile() as initrd:
        initrd.write(job)
        initrd.flush()
        status = subprocess.call(tied_to_parent([*argv, "-initrd", initrd.name]))
    if status:
        raise RunFailed(f"QEMU failed with status {status}")


def _check_socket(path: Path) -> None:
    if len(os.fsencode(path.absolute())) > _MAX_SOCKET_BYTES:
        raise BadInput(f"the path of a socket has {_MAX_SOCKET_BYTES} bytes at most: {path}")
    # QEMU would replace it.
    if os.path.lexists(path):
        raise BadInput(f"{path} exists; --gdb names a socket that is yet to be made")
    if not path.absolute().parent.is_dir():
        raise BadInput(f"cannot make the socket {path}: there is no such folder")
