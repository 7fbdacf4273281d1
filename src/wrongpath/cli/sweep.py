"""`sweep`, and what its --dry-run prints."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from wrongpath.cli import piped
from wrongpath.cli.app import DEFAULT_OUT, Json, app, draw_report, exit_on_failure, show
from wrongpath.cli.options import taking
from wrongpath.commands.search.record import Search
from wrongpath.lab import record_store
from wrongpath.report import terminal
from wrongpath.studies.sweep import study
from wrongpath.studies.sweep.forecast import Forecast, duration
from wrongpath.studies.sweep.study import How
from wrongpath.support import tools

MAX_PRINTED_RECORDS = 300

File = Annotated[Path, typer.Argument(metavar="FILE.toml", help="The study.")]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Count the points and estimate the time; simulate none.")
]


@app.command("sweep")
@taking(How)
def _sweep(how: How, file: File, dry_run: DryRun = False, json: Json = False) -> None:
    """Run a whole study from a file, and write its report. Run again, it does only what is left."""
    out = Path(how.out or DEFAULT_OUT)
    if dry_run:
        _show_forecast(study.forecast(file, how), how, json)
        return
    if study.runs_programs(file):
        piped.refuse("a sweep file's programs read the file that their key `stdin` names")
    records = study.run(file, replace(how, out=out))
    is_all = json or len(records) <= MAX_PRINTED_RECORDS
    show([each for each in records if is_all or each["command"] == Search.COMMAND], json)
    draw_report(records, out, json, f"{len(records):,} records; ")
    exit_on_failure(records)


def _show_forecast(parts: Sequence[Forecast], how: How, as_json: bool) -> None:
    if as_json:
        sys.stdout.write(record_store.to_json([vars(part) for part in parts]))
        return
    rows = [
        {
            "part": part.part,
            "machine": part.machine,
            "points": f"{part.points:,}",
            "runs left": f"{part.runs_left:,}",
            "CPU time": duration(part.cpu_seconds),
        }
        for part in parts
    ]
    terminal.show_rows("The study", rows)
    seconds, jobs = sum(part.cpu_seconds for part in parts), how.jobs or tools.cpu_count()
    time = f"{duration(seconds / jobs)} on {jobs} core{'s' * (jobs > 1)}"
    print(
        f"{sum(part.points for part in parts):,} points: about "
        + (time if how.executor == "local" else f"{duration(seconds)} of CPU time")
    )
    if any(part.guessed for part in parts):
        print("Some kinds of run are new to this cache, and their time is a rough guess.")
    if any(part.lacks_kernel for part in parts):
        print("A kernel must be built first, which is not counted and takes several minutes.")
