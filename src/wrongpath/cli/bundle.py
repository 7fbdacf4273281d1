"""`bundle` and `replay`."""

import functools
import sys
from pathlib import Path
from typing import Annotated

import typer

from wrongpath.cli.app import Json, app, show
from wrongpath.cli.options import taking
from wrongpath.studies.bundle import notices, packing, replaying
from wrongpath.support.grouping import group

MAX_PRINTED_FIELDS = 8

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that --out has filled.")]
Out = Annotated[Path, typer.Option("--out", metavar="FILE", help="The bundle to write.")]
File = Annotated[Path, typer.Argument(metavar="FILE", help="A bundle.")]


@app.command("bundle")
def _bundle(folder: Folder, out: Out) -> None:
    """Pack a study into one file, with all that it takes to run it again but the engine."""
    packed = packing.pack(folder, out)
    print(
        f"{out}: {_counted(packed.records, 'record')} of {_counted(packed.commands, 'command')}, "
        f"{packed.size_bytes / 2**20:.1f} MiB\n"
        f"It holds Linux and other programs under the GPL. Its {notices.SOURCES_FILE} says where "
        "their sources are."
    )


@app.command("replay")
@taking(replaying.How)
def _replay(how: replaying.How, file: File, json: Json = False) -> None:
    """Run a bundle's study again, print its records, and say which differ from the bundle's."""
    outcome = replaying.replay(file, how)
    show(outcome.records, json)
    say = functools.partial(print, file=sys.stderr if json else sys.stdout)
    differing = group(outcome.differences, lambda each: each.record)
    for number, fields in differing.items():
        say(f"DIFFERS record {number}: {fields[0].label}")
        for each in fields[:MAX_PRINTED_FIELDS]:
            say(f"    {each.field}: was {each.stored}, is {each.replayed}")
        if more := len(fields[MAX_PRINTED_FIELDS:]):
            say(f"    and {_counted(more, 'more field')}")
    for note in outcome.notes:
        say(note)
    say(
        f"{_counted(outcome.stored, 'record')}: {outcome.stored - len(differing):,} the same as in "
        f"the bundle, {len(differing):,} different"
    )
    if differing:
        raise typer.Exit(1)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
