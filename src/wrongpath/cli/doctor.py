"""`doctor`."""

import sys
from typing import Annotated

import typer

from wrongpath.cli.app import Json, app
from wrongpath.lab import doctor, record_store
from wrongpath.report import terminal


@app.command("doctor")
def _doctor(
    gem5: Annotated[
        list[str] | None, typer.Option("--gem5", metavar="FILE", help="A gem5 binary to check.")
    ] = None,
    json: Json = False,
) -> None:
    """Check that the tools are installed, and say how to get those that are not."""
    findings = doctor.examine(gem5 or ())
    rows = [vars(finding) for finding in findings]
    if json:
        sys.stdout.write(record_store.to_json(rows))
    else:
        terminal.show_rows("What wrongpath needs", rows)
    if any(finding.state == "missing" for finding in findings):
        raise typer.Exit(1)
