"""`validate`."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from wrongpath.cli.app import DEFAULT_OUT, Json, app
from wrongpath.cli.options import taking
from wrongpath.lab import record_store
from wrongpath.model.experiment import Experiment, Gem5, KernelSource
from wrongpath.model.options import Argument, Flag, commas
from wrongpath.model.values import File, Many, Name, Seconds, Switch, Word
from wrongpath.studies.validate import hardware, overlap, study, suite
from wrongpath.support.errors import BadInput, unknown

_ENGINES = ("builtin", "gem5")


@dataclass(frozen=True)
class _Options:
    # An option of typer's takes a fixed number of words.
    more_engines: Annotated[
        Many[Word], Argument("[ENGINE]...", "More engines, as in --engine builtin gem5.")
    ] = ()
    engines: Annotated[
        Many[Word], Flag("--engine", "A,B", "builtin, gem5 or both. Default: builtin.", read=commas)
    ] = ()
    machine: Annotated[
        Name | None,
        Flag("--machine", "NAME|FILE", "An x86-64 core. Default: the one like this host."),
    ] = None
    seconds: Annotated[
        Seconds, Flag("--seconds", "SECONDS", "For how long to time the host. Default: 60.")
    ] = 60
    out: Annotated[
        File,
        Flag(
            "--out",
            "DIR",
            "Where to write. A later run takes the host's figures from there. "
            "Default: ./wrongpath-out/validation.",
        ),
    ] = DEFAULT_OUT / "validation"
    windows: Annotated[
        Switch, Flag("--windows", None, "Compare how far each runs ahead of a cache miss instead.")
    ] = False
    gem5: Gem5 = ()
    kernel_source: KernelSource = None


@app.command("validate")
@taking(_Options)
def _validate(options: _Options, json: Json = False) -> None:
    """Time small loops on this host and on the engines, calibrate, and give their errors."""
    experiments = [
        Experiment(
            machine=options.machine or hardware.machine(),
            engine=engine,
            gem5=options.gem5 if engine == "gem5" else (),
            kernel_source=options.kernel_source,
        )
        for engine in _engines(options)
    ]
    seconds, out = options.seconds, Path(options.out)
    if options.windows:
        _show_windows(study.compare_windows(experiments, seconds, out), json)
    else:
        _show_loops(study.compare_loops(experiments, seconds, out), json)


def _engines(options: _Options) -> list[str]:
    if options.more_engines and not options.engines:
        raise BadInput(f"{options.more_engines[0]!r} stands alone; engines follow --engine")
    names = list(dict.fromkeys([*options.engines, *options.more_engines])) or ["builtin"]
    for name in names:
        if name not in _ENGINES:
            raise unknown("engine with timing", name, _ENGINES)
    if options.gem5 and "gem5" not in names:
        raise BadInput("--gem5 has no effect on the engine builtin; add --engine gem5")
    return names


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
