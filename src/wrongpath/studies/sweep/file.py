"""The sweep file. Its keys are the options of the experiment and of each command."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from wrongpath.commands.registry import COMMANDS
from wrongpath.commands.search.options import Crossover, Smallest
from wrongpath.model.experiment import Experiment
from wrongpath.model.options import Argument, Flag, Option, build, options_of
from wrongpath.model.values import Count, Many, Name, Text
from wrongpath.studies.sweep import slurm_table
from wrongpath.studies.sweep.slurm import Slurm
from wrongpath.support import typed_file
from wrongpath.support.errors import BadInput, unknown
from wrongpath.support.typed_file import Location, TypedFile

FORMAT = 1
MAX_PARTS = 200


@dataclass(frozen=True)
class _Top:
    format: Annotated[Count, Argument("", "The version of this layout.")] = FORMAT
    description: Annotated[Text, Argument("", "What the study is for.")] = ""


def _for_files(option: Option) -> Option:
    """A file may name several machines."""
    if option.name != "machine":
        return option
    return replace(option, annotation=Many[Name], typed=Argument("", "", key="machines"))


SHARED = [
    _for_files(option)
    for option in options_of(Experiment)
    if isinstance(option.typed, Flag) and option.typed.in_files
]
"""At the top of the file they hold for every part that does not give its own."""


@dataclass(frozen=True)
class Part:
    kind: str
    location: Location
    values: dict[str, Any]
    """By the names of options: its own, over those of the file's top."""
    places: dict[str, Location]
    """Where each of those is given, and each machine key."""

    @property
    def options(self) -> Any:
        """Those of its command."""
        return build(COMMANDS[self.kind].options, self.values)


@dataclass(frozen=True)
class SweepFile:
    typed: TypedFile
    parts: list[Part]
    slurm: Slurm


def read(path: Path) -> SweepFile:
    file = typed_file.read(path, "the sweep file")
    tables = [*COMMANDS, "slurm"]
    plain = {key: value for key, value in file.data.items() if key not in tables}
    top = _part(file, "", (), plain, [*SHARED, *options_of(_Top)], also=tables)
    if (version := top.values.pop("format", FORMAT)) != FORMAT:
        raise file.error(("format",), f"this version reads format {FORMAT}, not {version}")
    top.values.pop("description", None)
    parts = []
    for kind, at, table in _tables(file):
        own = _part(file, kind, at, table, [*SHARED, *options_of(COMMANDS[kind].options)])
        _check_search(file, own)
        parts.append(_over(top, own))
    if not 1 <= len(parts) <= MAX_PARTS:
        kinds = ", ".join(f"[[{kind}]]" for kind in COMMANDS)
        raise BadInput(f"{path} has {len(parts)} parts; it takes 1 to {MAX_PARTS} of {kinds}")
    with file.blaming(("slurm",)):
        return SweepFile(file, parts, slurm_table.read(file.data.get("slurm", {})))


def _tables(file: TypedFile) -> Iterator[tuple[str, Location, dict[str, Any]]]:
    for kind, value in file.data.items():
        if kind not in COMMANDS:
            continue
        if isinstance(value, dict):
            yield kind, (kind,), value
        elif isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            yield from ((kind, (kind, number), each) for number, each in enumerate(value))
        else:
            raise file.error((kind,), f"{kind} must be a table, written [[{kind}]]")


def _spellings(option: Option) -> set[str]:
    """Its key, also in the singular, its name in the API, and its flag unless that negates."""
    flag = option.typed.name if isinstance(option.typed, Flag) else ""
    typed = [] if flag.startswith("--no-") else [flag.lstrip("-").replace("-", "_")]
    return {option.key, option.key.removesuffix("s"), option.name, *filter(None, typed)}


def _part(
    file: TypedFile,
    kind: str,
    at: Location,
    table: dict[str, Any],
    options: Sequence[Option],
    also: Sequence[str] = (),
) -> Part:
    known = {spelling: option for option in options for spelling in _spellings(option)}
    known |= {option.key: option for option in options}
    part = Part(kind, at, {}, {})
    for given, value in table.items():
        place = (*at, given)
        if (option := known.get(given)) is None:
            keys = [*(option.key for option in options), *also]
            raise file.error(place, str(unknown("key", given, keys)))
        if option.name in part.values:
            raise file.error(place, f"{option.key} is given twice, in two spellings")
        with file.blaming(place):
            part.values[option.name] = option.check(value, option.key, file.path.parent)
        part.places.update({option.name: place} | file.places(place))
    for option in options:
        if option.is_required and option.name not in part.values:
            raise file.error(at, f"[[{kind}]] needs the key {option.key}")
    return part


def _check_search(file: TypedFile, own: Part) -> None:
    if isinstance(search := own.options, Smallest | Crossover):
        for name in ("set", "vary"):
            if search.key in own.values.get(name, ()):
                cause = f"{search.key} is searched, so it cannot be under {name}"
                raise file.error(own.places[search.key], cause)


def _over(top: Part, own: Part) -> Part:
    """A part's machine keys join the file's, and win, whether they are set or varied."""
    mine = {*own.values.get("set", ()), *own.values.get("vary", ())}
    tables = {
        name: {key: value for key, value in top.values.get(name, {}).items() if key not in mine}
        | own.values.get(name, {})
        for name in ("set", "vary")
    }
    return replace(own, values=top.values | own.values | tables, places=top.places | own.places)
