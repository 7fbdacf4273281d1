"""`validate`."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

from wrongpath.cli.app import DEFAULT_OUT, Json, app
from wrongpath.cli.options import taking
from wrongpath.lab import record_store
from wrongpath.model.experiment import Experiment, Gem5, KernelSource
from wrongpath.model.options import Argument, Flag, commas
from wrongpath.model.values import File, Many, Name, Seconds, Switch, Word
from wrongpath.studies.validate import hardware, overlap, study, suite
from wrongpath.studies.validate.programs import study as programs
from wrongpath.studies.validate.programs.suite import HELD_OUT, PROGRAMS, SEEN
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
    programs: Annotated[
        Switch, Flag("--programs", None, "Compare 24 of Debian's programs instead.")
    ] = False
    seen_only: Annotated[
        Switch,
        Flag("--seen-only", None, "Leave out the programs that are held out from work on a model."),
    ] = False
    gem5: Gem5 = ()
    kernel_source: KernelSource = None


@app.command("validate")
@taking(_Options)
def _validate(options: _Options, json: Json = False) -> None:
    """Time the same code on this host and on the engines, and give their errors."""
    _check_one_suite(options)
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
    elif options.programs:
        shown = SEEN if options.seen_only else PROGRAMS
        _show_programs(programs.compare(experiments, seconds, out, shown), json)
    else:
        _show_loops(study.compare_loops(experiments, seconds, out), json)


def _check_one_suite(options: _Options) -> None:
    given = [f"--{name}" for name in ("windows", "programs") if getattr(options, name)]
    if len(given) > 1:
        raise BadInput(f"{' and '.join(given)} are comparisons of their own; give one at a time")
    if options.seen_only and not options.programs:
        raise BadInput("--seen-only has no effect without --programs")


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


def _show_programs(comparisons: Iterable[programs.Comparison], json: bool) -> None:
    if json:
        rows = [_program(each, name) for each in comparisons for name in each.cycles]
        sys.stdout.write(record_store.to_json(rows))
        return
    for each in comparisons:
        print(f"{'Program':20}{'Host, cycles':>14}{'Spread':>8}{each.engine:>14}{'Error':>8}")
        for held_out, half in ((False, "seen"), (True, "held-out")):
            for name in (name for name in each.cycles if (name in HELD_OUT) == held_out):
                host = f"{each.host[name].cycles:14,.0f}{each.host[name].spread:8.1%}"
                print(f"{name:20}{host}{each.cycles[name]:14,}{each.error(name):+8.1%}")
            if sizes := each.sizes_of_errors(held_out=held_out):
                print(
                    f"The {half} programs: {fmean(sizes):.1%} on average, {max(sizes):.1%} at worst"
                )


def _program(comparison: programs.Comparison, name: str) -> dict[str, Any]:
    return {
        "engine": comparison.engine,
        "program": name,
        "held_out": name in HELD_OUT,
        "host": comparison.host[name].cycles,
        "spread": comparison.host[name].spread,
        "cycles": comparison.cycles[name],
        "error": comparison.error(name),
    }


def _show_windows(found: Mapping[str, Mapping[str, float]], json: bool) -> None:
    rows = {each: {name: found[name][each] for name in found} for each in overlap.FILLERS}
    if json:
        sys.stdout.write(record_store.to_json([{"filler": k, **row} for k, row in rows.items()]))
        return
    print(f"{'Filler':12}", *(f"{name:>10}" for name in found), sep="")
    for filler, row in rows.items():
        print(f"{filler:12}", *(f"{count:10}" for count in row.values()), sep="")
