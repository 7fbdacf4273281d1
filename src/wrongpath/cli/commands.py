"""The commands that measure."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from wrongpath.cli import inputs, sampling
from wrongpath.cli.app import DEFAULT_OUT, Files, app, finish, finish_with_report
from wrongpath.cli.options import Shared, split, with_shared
from wrongpath.commands.bench import costing
from wrongpath.commands.bench import study as cost
from wrongpath.commands.execute import study as execute
from wrongpath.commands.inject import study as inject
from wrongpath.commands.inject.study import DEFAULT_COUNT, MAX_COUNT
from wrongpath.commands.leak import study as leak
from wrongpath.commands.verify import study as verify
from wrongpath.commands.window import study as window
from wrongpath.jobs.bare import Inputs
from wrongpath.lab.sampling.options import DEFAULT_RUNS, Sampling
from wrongpath.studies import demo


@app.command("demo")
@with_shared
def _demo(options: Shared) -> None:
    """Leaks, window against ROB size, cost against fence latency, and the report.

    Records and report go to --out, or to ./wrongpath-out.
    """
    out = Path(options.experiment.out or DEFAULT_OUT)
    parts = demo.prepare(replace(options.experiment, out=out))
    finish_with_report(parts.leaks.run() + parts.windows.run() + parts.costs.run(), options)


@app.command("leak")
@with_shared
def _leak(
    options: Shared,
    poc: Annotated[
        list[str] | None,
        typer.Option("--poc", metavar="A,B", help="PoCs, by name or folder. Default: all."),
    ] = None,
) -> None:
    """Attack a planted secret with each PoC under each mitigation."""
    finish(leak.prepare(options.experiment, split(poc, "--poc")).run(), options)


@app.command("window")
@with_shared
def _window(
    options: Shared,
    trigger: Annotated[
        list[str] | None,
        typer.Option("--trigger", metavar="pht,stl", help="What opens the window. Default: both."),
    ] = None,
    padding: Annotated[
        list[str] | None,
        typer.Option(
            "--padding",
            metavar="A,B",
            help="What fills the window: nop, alu, dependent, load or store. Default: nop.",
        ),
    ] = None,
) -> None:
    """Measure the speculation window, and name what limits it."""
    triggers, paddings = split(trigger, "--trigger"), split(padding, "--padding")
    finish(window.prepare(options.experiment, triggers, paddings).run(), options)


@app.command("bench")
@with_shared
def _bench(
    options: Shared,
    workloads: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME[:CASE]|FILE.o|FILE.c]...",
            help="Workloads or servers, by name, folder or file. Default: the quick workloads.",
        ),
    ] = None,
    mode: Annotated[
        str,
        typer.Option(
            "--mode",
            metavar="warm|cold|syscall",
            help="In a loop, with emptied caches, or as whole system calls. Default: warm.",
            show_default=False,
        ),
    ] = "warm",
    runs: Annotated[
        int | None,
        typer.Option("--runs", metavar="N", help="Measured runs. The default depends on the mode."),
    ] = None,
    layouts: Annotated[
        int | None,
        typer.Option(
            "--layouts",
            metavar="N",
            help="Layouts of memory to average over, which give the overhead's margin. "
            + "Default: {warm}, but {syscall} in cold and syscall mode.".format(
                **costing.DEFAULT_LAYOUTS
            ),
        ),
    ] = None,
    no_split: Annotated[
        bool,
        typer.Option("--no-split", help="Leave out the runs that split SafeBPF's cost into parts."),
    ] = False,
    sampled: Annotated[
        bool,
        typer.Option(
            "--sampled",
            help=f"Estimate the cycles as simpoint does, by default of {DEFAULT_RUNS:,} runs, "
            "and add that error to the margin. Implies --no-split.",
        ),
    ] = False,
    program: inputs.Program = None,
    packets: inputs.Packets = None,
    maps: inputs.Maps = None,
    attach: inputs.Attach = None,
    size: inputs.Size = None,
    connections: inputs.Connections = None,
) -> None:
    """Measure what each mitigation costs BPF programs, or servers that run them, beside none."""
    study = cost.prepare(
        options.experiment,
        workloads or None,
        mode,
        runs,
        not no_split,
        Sampling() if sampled else None,
        Inputs(program=program, packets=packets, maps=maps),
        inputs.traffic(attach, size, connections),
        layouts,
    )
    finish(study.run(), options)


@app.command("exec")
@with_shared
def _exec(
    options: Shared,
    program: Annotated[Path, typer.Argument(metavar="FILE", help="A static Linux program.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- ARGS]...", help="Its arguments.")
    ] = None,
    file: Files = None,
    fast: Annotated[
        bool, typer.Option("--fast", help="Use the functional core: no cycles.")
    ] = False,
) -> None:
    """Run any static Linux program in the guest."""
    study = execute.prepare(options.experiment, program, arguments or (), file or (), fast)
    finish(study.run(), options)


@app.command("simpoint")
@with_shared
def _simpoint(
    options: Shared,
    name: Annotated[
        str,
        typer.Argument(metavar="NAME[:CASE]|FILE", help="A BPF workload, or a static program."),
    ],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- ARGS]...", help="A program's arguments.")
    ] = None,
    file: Files = None,
    mode: Annotated[
        str | None,
        typer.Option("--mode", metavar="warm|syscall", help="A workload's mode. Default: warm."),
    ] = None,
    runs: Annotated[
        int | None,
        typer.Option("--runs", metavar="N", help=f"A workload's runs. Default: {DEFAULT_RUNS:,}."),
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Also run it all in detail, and give the samples' error.")
    ] = False,
    interval: sampling.Interval = Sampling.interval,
    warm_up: sampling.WarmUp = Sampling.warm_up,
    cache_warm_up: sampling.CacheWarmUp = Sampling.cache_warm_up,
    max_k: sampling.MaxK = None,
    checks: sampling.Checks = Sampling.checks,
    simpoint_program: sampling.Program = None,
    bb: sampling.Vectors = None,
    simpoints: sampling.Simpoints = None,
    weights: sampling.Weights = None,
) -> None:
    """Estimate the CPI of a long run from a few intervals, by SimPoint's method."""
    from wrongpath.commands.simpoint import study as simpoint

    how = Sampling(
        interval=interval,
        warm_up=warm_up,
        cache_warm_up=cache_warm_up,
        max_k=max_k,
        checks=checks,
        simpoint_program=simpoint_program,
        bb=bb,
        simpoints=simpoints,
        weights=weights,
    )
    study = simpoint.prepare(
        options.experiment, name, arguments or (), file or (), mode, runs, full, how
    )
    finish(study.run(), options)


@app.command("verify")
@with_shared
def _verify(
    options: Shared,
    objects: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME|FILE.o|FILE.c...",
            help="Workloads, BPF objects, C to be compiled, or corpus[:SUITE].",
        ),
    ],
    program: Annotated[
        str | None,
        typer.Option(
            "--program", metavar="NAME", help="Only this function of each object. Default: all."
        ),
    ] = None,
) -> None:
    """Show what the verifier accepts and inserts, for each program under each mitigation."""
    finish(verify.prepare(options.experiment, objects, program).run(), options)


@app.command("inject")
@with_shared
def _inject(
    options: Shared,
    count: Annotated[
        int,
        typer.Option(
            "--count",
            metavar="N",
            help=f"Injections under each mitigation, up to {MAX_COUNT:,}. "
            f"Default: {DEFAULT_COUNT:,}.",
            show_default=False,
        ),
    ] = DEFAULT_COUNT,
) -> None:
    """Aim out-of-bounds loads and stores at canaries, and count those that are contained."""
    finish(inject.prepare(options.experiment, count).run(), options)
