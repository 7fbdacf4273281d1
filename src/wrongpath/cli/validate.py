"""`validate`."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from wrongpath.cli.app import Json, app
from wrongpath.lab import record_store
from wrongpath.model.experiment import Experiment
from wrongpath.studies.validate import hardware, overlap, study, suite
from wrongpath.support.errors import BadInput, unknown

_ENGINES = ("builtin", "gem5")


# The extra arguments are for `--engine builtin gem5`: an option of typer's takes a fixed count.
@app.command("validate", context_settings={"allow_extra_args": True})
def _validate(
    context: typer.Context,
    engine: Annotated[
        list[str] | None,
        typer.Option(
            "--engine", metavar="NAME...", help="builtin, gem5 or both. Default: builtin."
        ),
    ] = None,
    machine: Annotated[
        str | None,
        typer.Option(
            "--machine",
            metavar="NAME|FILE",
            help="An x86-64 core. Default: the one like this host.",
        ),
    ] = None,
    seconds: Annotated[
        float, typer.Option("--seconds", metavar="S", help="For how long to time the host.")
    ] = 60,
    out: Annotated[
        Path,
        typer.Option(
            "--out",
            metavar="DIR",
            help="Where to write. A later run takes the host's figures from there.",
        ),
    ] = Path("wrongpath-out/validation"),
    windows: Annotated[
        bool, typer.Option("--windows", help="Compare how far each runs ahead of a miss instead.")
    ] = False,
    gem5: Annotated[
        list[str] | None,
        typer.Option(
            "--gem5", metavar="FILE", help="A gem5 binary. Default: WRONGPATH_GEM5, or PATH."
        ),
    ] = None,
    kernel_source: Annotated[
        Path | None,
        typer.Option(
            "--kernel-source",
            metavar="PATH",
            help="A Linux 6.12 tarball or tree. Default: Debian's.",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Time small loops on this host and on the engines, calibrate, and give their errors."""
    engines = _engines(engine or [], context.args)
    if gem5 and "gem5" not in engines:
        raise BadInput("--gem5 has no effect on the engine builtin; add --engine gem5")
    experiments = [
        Experiment(
            machine=hardware.machine() if machine is None else machine,
            engine=name,
            gem5=gem5 if gem5 and name == "gem5" else (),
            kernel_source=kernel_source,
        )
        for name in engines
    ]
    if windows:
        _show_windows(study.compare_windows(experiments, seconds, out), json)
    else:
        _show_loops(study.compare_loops(experiments, seconds, out), json)


def _engines(named: list[str], more: list[str]) -> list[str]:
    if more and not named:
        raise BadInput(f"validate takes no argument such as {more[0]!r}; engines follow --engine")
    names = [name for words in named + more for name in words.split(",")] or ["builtin"]
    for name in names:
        if name not in _ENGINES:
            raise unknown("engine with timing", name, _ENGINES)
    return list(dict.fromkeys(names))


def _show_loops(comparisons: Iterable[study.Comparison], json: bool) -> None:
    if json:
        sys.stdout.write(record_store.to_json([_facts(each) for each in comparisons]))
        return
    for each in comparisons:
        times = (each.as_given, each.calibrated)
        print(f"{each.engine}, with", *(f"{key}={value}" for key, value in each.settings.items()))
        print(f"{'Loop':24}{'Host':>10}{'As given':>12}{'Calibrated':>12}")
        for loop in suite.NAMES:
            errors = (f"{each.error(cycles, loop):+12.0%}" for cycles in times)
            print(f"{loop:24}{each.host[loop]:10.2f}", *errors, sep="")
        means = (f"{each.held_out_error(cycles):12.1%}" for cycles in times)
        print(f"{'Mean of the held-out loops':34}", *means, sep="", flush=True)


def _facts(comparison: study.Comparison) -> dict[str, Any]:
    return vars(comparison) | {
        "as_given_error": comparison.held_out_error(comparison.as_given),
        "calibrated_error": comparison.held_out_error(comparison.calibrated),
    }


def _show_windows(found: Mapping[str, Mapping[str, float]], json: bool) -> None:
    rows = {each: {name: found[name][each] for name in found} for each in overlap.FILLERS}
    if json:
        sys.stdout.write(record_store.to_json([{"filler": k, **row} for k, row in rows.items()]))
        return
    print(f"{'Filler':12}", *(f"{name:>10}" for name in found), sep="")
    for filler, row in rows.items():
        print(f"{filler:12}", *(f"{count:10}" for count in row.values()), sep="")
