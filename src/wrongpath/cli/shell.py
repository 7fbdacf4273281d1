"""`shell`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from wrongpath.cli.app import app
from wrongpath.cli.options import taking
from wrongpath.commands.execute.options import GuestFiles
from wrongpath.model.experiment import Experiment, KernelPatches, KernelSource, Machine
from wrongpath.model.options import Flag, assignments, build
from wrongpath.model.values import File, Fixed, Name
from wrongpath.studies import shell


@dataclass(frozen=True)
class _Options:
    machine: Machine = "armv85"
    mitigation: Annotated[
        Name, Flag("--mitigation", "NAME", "The kernel boots with it. Default: none.")
    ] = "none"
    set: Annotated[
        Fixed, Flag("--set", "KEY=VALUE", "Change memory.size_mib or a feature.", read=assignments)
    ] = field(default_factory=dict)
    files: GuestFiles = ()
    gdb: Annotated[File | None, Flag("--gdb", "SOCKET", "Make this Unix socket for gdb.")] = None
    kernel_source: KernelSource = None
    kernel_patches: KernelPatches = ()


@app.command("shell")
@taking(_Options)
def _shell(options: _Options) -> None:
    """Boot the lab's kernel on QEMU, with a root shell that has BusyBox and bpftool."""
    experiment = build(Experiment, vars(options) | {"mitigations": [options.mitigation]})
    shell.run(experiment, options.files, None if options.gdb is None else Path(options.gdb))
