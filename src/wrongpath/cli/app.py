"""The application that the commands join, and how each of them ends."""

import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from wrongpath.commands import reporting
from wrongpath.lab.record_store import to_json
from wrongpath.model.record import Record, failed
from wrongpath.support import progress

DEFAULT_OUT = Path("wrongpath-out")

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Json = Annotated[bool, typer.Option("--json", help="Print one JSON array, and nothing else.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"wrongpath {version('wrongpath')}")
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Measure BPF Spectre mitigations in a simulated guest: leakage, window and cost."""


def show(records: Sequence[Record], as_json: bool) -> None:
    if as_json:
        sys.stdout.write(to_json(records))
    else:
        reporting.show(records)


def draw_report(records: Sequence[Record], out: Path, as_json: bool, preface: str = "") -> None:
    with progress.step("drawing the report"):
        page = reporting.report_on_folder(out, records)
    print(f"{preface}report: {page}", file=sys.stderr if as_json else sys.stdout)


def exit_on_failure(records: Sequence[Record]) -> None:
    failures = [record for record in records if failed(record)]
    for message in dict.fromkeys(record["error"] for record in failures):
        progress.note(f"error: {message}")
    if failures:
        raise typer.Exit(1)
