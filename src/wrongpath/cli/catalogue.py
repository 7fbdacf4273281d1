"""`list`."""

import sys
from typing import Annotated

import typer

from wrongpath.catalogue import listing
from wrongpath.cli.app import Json, app
from wrongpath.lab import record_store
from wrongpath.report import terminal


@app.command("list")
def _list(
    kind: Annotated[
        str | None,
        typer.Argument(
            metavar="[KIND]",
            help="machines, mitigations, pocs, workloads, servers, attachments or keys. "
            "Default: all but keys.",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """List the machines, mitigations, PoCs, workloads, servers, attachments or machine keys."""
    listed = listing.entries(kind)
    if json:
        rows = [{"kind": name, **row} for name, group in listed.items() for row in group]
        sys.stdout.write(record_store.to_json(rows))
    else:
        for name, group in listed.items():
            terminal.show_rows(name, group)
