"""The commands that look inside one program."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from wrongpath.cli import inputs
from wrongpath.cli.app import DEFAULT_OUT, Files, app, finish, finish_with_report
from wrongpath.cli.options import KernelPatches, KernelSource, Shared, assignments, with_shared
from wrongpath.commands.audit import study as audit
from wrongpath.commands.audit.study import DEFAULT_GENERATED, MAX_NESTING
from wrongpath.commands.disasm import study as disasm
from wrongpath.commands.trace import study as trace
from wrongpath.jobs.bare import Inputs
from wrongpath.model.experiment import Experiment
from wrongpath.studies import shell

_NAME = "NAME[:CASE]|FILE.o|FILE.c"
Names = Annotated[
    list[str],
    typer.Argument(metavar=f"{_NAME}...", help="PoCs or workloads, by name, folder or file."),
]


@app.command("audit")
@with_shared
def _audit(
    options: Shared,
    names: Names,
    generated: Annotated[
        int,
        typer.Option(
            "--generated",
            metavar="N",
            help=f"Inputs to generate besides the given ones. Default: {DEFAULT_GENERATED}.",
            show_default=False,
        ),
    ] = DEFAULT_GENERATED,
    nesting: Annotated[
        int,
        typer.Option(
            "--nesting",
            metavar="N",
            help=f"Further mispredictions on a wrong path, up to {MAX_NESTING}. Default: 0.",
            show_default=False,
        ),
    ] = 0,
    program: inputs.Program = None,
    packets: inputs.Packets = None,
    maps: inputs.Maps = None,
) -> None:
    """Force every misprediction and store bypass in a program, and report what can leak."""
    files = Inputs(program=program, packets=packets, maps=maps)
    finish(audit.prepare(options.experiment, names, files, generated, nesting).run(), options)


@app.command("trace")
@with_shared
def _trace(
    options: Shared,
    name: Annotated[str, typer.Argument(metavar=_NAME, help="A PoC, or a workload with barriers.")],
    barrier_at: Annotated[
        int | None,
        typer.Option(
            "--barrier-at",
            metavar="INDEX",
            help="The barrier at this BPF instruction. "
            "Default: a PoC's wrong path, or else the slowest barrier.",
        ),
    ] = None,
    program: inputs.Program = None,
    packets: inputs.Packets = None,
    maps: inputs.Maps = None,
) -> None:
    """Follow one leak or one barrier through the pipeline.

    The report and a file for Konata go to --out, or to ./wrongpath-out.
    """
    experiment = replace(options.experiment, out=options.experiment.out or DEFAULT_OUT)
    files = Inputs(program=program, packets=packets, maps=maps)
    finish_with_report(trace.prepare(experiment, name, files, barrier_at).run(), options)


@app.command("disasm")
@with_shared
def _disasm(
    options: Shared, names: Names, program: inputs.Program = None, maps: inputs.Maps = None
) -> None:
    """Show BPF beside its native code, and mark what the mitigation has added."""
    files = Inputs(program=program, maps=maps)
    finish(disasm.prepare(options.experiment, names, files).run(), options)


@app.command("shell")
def _shell(
    machine: Annotated[
        str,
        typer.Option("--machine", metavar="NAME|FILE", help="It fixes the ISA and the features."),
    ] = "armv85",
    mitigation: Annotated[
        str, typer.Option("--mitigation", metavar="NAME", help="The kernel boots with it.")
    ] = "none",
    fixed: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change memory.size_mib or a feature."),
    ] = None,
    file: Files = None,
    gdb: Annotated[
        Path | None, typer.Option("--gdb", metavar="SOCKET", help="Make this Unix socket for gdb.")
    ] = None,
    kernel_source: KernelSource = None,
    kernel_patch: KernelPatches = None,
) -> None:
    """Boot the lab's kernel on QEMU, with a root shell that has BusyBox and bpftool."""
    experiment = Experiment(
        machine=machine,
        mitigations=[mitigation],
        set=assignments(fixed, "--set", "KEY=VALUE"),
        kernel_source=kernel_source,
        kernel_patches=kernel_patch or (),
    )
    shell.run(experiment, file or (), gdb)
