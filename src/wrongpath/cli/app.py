"""The application that the commands join, and how each of them ends."""

import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from wrongpath.cli import tables
from wrongpath.cli.options import Shared
from wrongpath.lab import record_store
from wrongpath.model.record import Record, failed
from wrongpath.report import report_on_folder
from wrongpath.support import progress

DEFAULT_OUT = Path("wrongpath-out")

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Json = Annotated[bool, typer.Option("--json", help="Print one JSON array, and nothing else.")]
Files = Annotated[
    list[Path] | None,
    typer.Option(
        "--file", metavar="FILE", help="Copy a file into its working folder. May be repeated."
    ),
]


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


def show(records: Sequence[Record], options: Shared) -> None:
    if options.json:
        sys.stdout.write(record_store.to_json(records))
    else:
        tables.show(records)


def exit_on_failure(records: Sequence[Record]) -> None:
    failures = [record for record in records if failed(record)]
    for message in dict.fromkeys(record["error"] for record in failures):
        progress.note(f"error: {message}")
    if failures:
        raise typer.Exit(1)


def finish(records: Sequence[Record], options: Shared) -> None:
    show(records, options)
    exit_on_failure(records)


def draw_report(records: list[Record], out: Path) -> Path:
    with progress.step("drawing the report"):
        return report_on_folder(out, records)


def finish_with_report(records: list[Record], options: Shared) -> None:
    """For a command that always has a folder."""
    show(records, options)
    page = draw_report(records, Path(options.experiment.out or DEFAULT_OUT))
    print(f"report: {page}", file=sys.stderr if options.json else sys.stdout)
    exit_on_failure(records)
