"""The options that every measuring command shares."""

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from wrongpath.model.experiment import Experiment
from wrongpath.support import quantities
from wrongpath.support.errors import BadInput


@dataclass(frozen=True)
class Shared:
    experiment: Experiment
    json: bool


def split(values: Sequence[str] | None, flag: str) -> list[str] | None:
    """The items of an option that takes commas and may be repeated."""
    if not values:
        return None
    items = [item.strip() for value in values for item in value.split(",")]
    if not all(items):
        raise BadInput(f"{flag} {','.join(values)!r} has an empty item")
    return items


def assignments(values: Sequence[str] | None, flag: str, form: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for value in values or ():
        key, equals, text = (part.strip() for part in value.partition("="))
        if not (key and equals and text):
            raise BadInput(f"{flag} takes {form}, not {value!r}")
        if key in found:
            raise BadInput(f"{flag} names {key} twice")
        found[key] = text
    return found


def _seeds(values: Sequence[str] | None) -> Sequence[int]:
    items = split(values, "--seed")
    if items is None:
        return Experiment.seeds
    for item in items:
        if not re.fullmatch(r"[0-9]{1,20}(\.\.[0-9]{1,20})?", item):
            raise BadInput(
                f"--seed takes whole numbers from 0 up, such as 1,2 or 1..5, not {item!r}"
            )
    return [seed for item in items for seed in quantities.numbers("--seed", item)]


def option(name: str, metavar: str | None, text: str, panel: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


_what = functools.partial(option, panel="What to measure")
_how = functools.partial(option, panel="How to run it")

Jobs = Annotated[
    int | None, _how("--jobs", "N", "Runs at a time. Default: one for each host core.")
]
Fresh = Annotated[bool, _how("--fresh", None, "Run finished points again.")]
Gem5 = Annotated[
    list[str] | None,
    _how("--gem5", "FILE", "A gem5 binary. May be repeated. Default: WRONGPATH_GEM5, or PATH."),
]
KernelSource = Annotated[
    Path | None,
    _how("--kernel-source", "PATH", "A Linux 6.12 tarball or tree. Default: Debian's."),
]
KernelPatches = Annotated[
    list[Path] | None,
    _how("--kernel-patch", "FILE", "A patch to apply after the lab's own. May be repeated."),
]


def shared(
    machine: Annotated[
        str, _what("--machine", "NAME|FILE", "The core; it fixes the ISA. Default: armv85.")
    ] = "armv85",
    mitigation: Annotated[
        list[str] | None,
        _what(
            "--mitigation",
            "A,B",
            "Default: all that can run for leak, bench, verify and inject, else none.",
        ),
    ] = None,
    fixed: Annotated[
        list[str] | None, _what("--set", "KEY=VALUE", "Change a machine key. May be repeated.")
    ] = None,
    vary: Annotated[
        list[str] | None,
        _what(
            "--vary",
            "KEY=V1,V2",
            "Sweep a machine key, also over a range like 1..8. Several make a product.",
        ),
    ] = None,
    seed: Annotated[
        list[str] | None, _what("--seed", "N,M", "Seeds for the secret and the inputs. Default: 1.")
    ] = None,
    knock_out: Annotated[
        bool, _what("--knock-out", None, "Turn off only the mitigation's enforcing step.")
    ] = False,
    barrier: Annotated[
        str | None,
        _what(
            "--barrier",
            "NAME",
            "The instruction for BPF's barriers: sb, dsb-isb or ssbb on arm64, lfence on x86-64.",
        ),
    ] = None,
    engine: Annotated[
        str, _how("--engine", "builtin|gem5|qemu", "The simulator. Default: builtin.")
    ] = "builtin",
    jobs: Jobs = None,
    out: Annotated[
        Path | None, _how("--out", "DIR", "Add the records, and each run's files, to this folder.")
    ] = None,
    json: Annotated[
        bool, _how("--json", None, "Print one JSON array of records, and nothing else.")
    ] = False,
    fresh: Fresh = False,
    gem5: Gem5 = None,
    gem5_param: Annotated[
        list[str] | None,
        _how("--gem5-param", "PATH=VALUE", "Pass a parameter through to gem5. May be repeated."),
    ] = None,
    kernel_source: KernelSource = None,
    kernel_patch: KernelPatches = None,
    timeout: Annotated[
        float | None,
        _how("--timeout", "SECONDS", "Give up on a run. Default: 10 minutes; on gem5, 4 hours."),
    ] = None,
    max_instructions: Annotated[
        int | None,
        _how("--max-instructions", "N", "Give up on a run after this many, not counting the boot."),
    ] = None,
) -> Shared:
    varied = assignments(vary, "--vary", "KEY=V1,V2")
    experiment = Experiment(
        machine=machine,
        mitigations=split(mitigation, "--mitigation"),
        engine=engine,
        set=assignments(fixed, "--set", "KEY=VALUE"),
        vary={key: split([text], f"--vary {key}") or () for key, text in varied.items()},
        seeds=_seeds(seed),
        knock_out=knock_out,
        barrier=barrier,
        jobs=jobs,
        out=out,
        fresh=fresh,
        gem5=gem5 or (),
        gem5_params=gem5_param or (),
        kernel_source=kernel_source,
        kernel_patches=kernel_patch or (),
        timeout=timeout,
        max_instructions=max_instructions,
    )
    return Shared(experiment, json)


def with_shared(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the parameters of `shared`, whose result it takes as its first argument."""
    common = inspect.signature(shared).parameters
    _, *own = inspect.signature(command).parameters.values()

    def wrapper(**values: Any) -> None:
        command(shared(**{name: values.pop(name) for name in common}), **values)

    wrapper.__doc__ = command.__doc__
    wrapper.__signature__ = inspect.Signature([*own, *common.values()])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in (*own, *common.values())}
    return wrapper
