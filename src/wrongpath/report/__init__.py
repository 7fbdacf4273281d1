"""The report: one HTML page that needs no network, its figures as PNG, PDF and SVG, and CSV."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from wrongpath.lab import record_store
from wrongpath.report import comparison, page, recognise, spreadsheet
from wrongpath.report.points import Point, by_command
from wrongpath.support import files, progress
from wrongpath.support.errors import BadInput
from wrongpath.support.ledger import Ledger

_Records = Sequence[dict[str, Any]]


def write_report(records: _Records, out_dir: Path, earlier: _Records | None = None) -> Path:
    """Write the report, which compares with any `earlier` records, and return its page."""
    if not all(isinstance(record, dict) for record in records):
        raise BadInput("each record must be a JSON object")
    with _writing(out_dir):
        return _write(records, out_dir, earlier)


def report_on_folder(folder: Path, latest: _Records) -> Path:
    """The report on all of a folder's records. The `latest` come first, so figures have them."""
    places = {record_store.identity(record): place for place, record in enumerate(latest)}
    with _writing(folder):
        records = record_store.saved_in(folder)
        records.sort(key=lambda record: places.get(record_store.identity(record), len(latest)))
        return _write(records, folder, None)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        with files.locked(folder):
            yield
    except OSError as error:
        raise BadInput(f"cannot write the report in {folder}: {error.strerror}") from error


def _write(records: _Records, folder: Path, earlier: _Records | None) -> Path:
    """This report takes the place of the folder's last, and of none of the user's files."""
    sections = by_command(records)
    compared = None if earlier is None else comparison.compare(records, earlier)
    charts = _named_apart(_charts(sections, compared))
    contents = spreadsheet.files(sections)
    if compared is not None:
        contents["comparison.csv"] = spreadsheet.as_csv(comparison.FIELDS, compared.rows())
    for chart in (chart for section in charts.values() for chart in section):
        contents[f"{chart.name}.png"] = chart.png
        contents[f"{chart.name}.pdf"] = chart.pdf
        contents[f"{chart.name}.svg"] = chart.svg
    ledger = Ledger(folder, "report", lambda: recognise.files_in(folder, contents))
    names = {name: _free_name(ledger, name, content) for name, content in contents.items()}
    html = page.render(sections, charts, compared, names).encode()
    page_name = _free_name(ledger, page.FILE, html)
    ledger.replace_all({names[name]: each for name, each in contents.items()} | {page_name: html})
    return folder / page_name


def _free_name(ledger: Ledger, name: str, content: bytes) -> str:
    if ledger.may_write(name, content):
        return name
    stem, _, suffix = name.rpartition(".")
    others = (f"{stem}.wrongpath{f'-{n}' * (n > 1)}.{suffix}" for n in itertools.count(1))
    other = next(each for each in others if ledger.may_write(each, content))
    progress.note(f"{name} is yours or has been edited, and stays; the report's is {other}")
    return other


def _named_apart(charts: dict[str, list[page.Chart]]) -> dict[str, list[page.Chart]]:
    """A figure that is named after a user's workload may come out with another's name."""
    taken: set[str] = set()

    def renamed(chart: page.Chart) -> page.Chart:
        names = (chart.name + f"-{n}" * (n > 1) for n in itertools.count(1))
        taken.add(name := next(each for each in names if each not in taken))
        return replace(chart, name=name)

    return {section: list(map(renamed, each)) for section, each in charts.items()}


def _charts(
    sections: dict[str, list[Point]], compared: comparison.Comparison | None
) -> dict[str, list[page.Chart]]:
    # Imported here, so that commands that draw nothing do not wait for matplotlib.
    from wrongpath.commands.bench import parts_figures
    from wrongpath.commands.bench.figures import against_fence_latency, for_each_workload
    from wrongpath.commands.inject.figures import matrix
    from wrongpath.commands.leak import figures as leak
    from wrongpath.commands.leak import overview
    from wrongpath.commands.leak.figures import reload_times
    from wrongpath.commands.trace import figures as pipeline
    from wrongpath.commands.window.figures import against_rob
    from wrongpath.report import canvas, changes, sensitivity

    makers = {
        "leak": (leak.matrix, reload_times),
        "inject": (matrix,),
        "window": (against_rob,),
        "bench": (
            against_fence_latency,
            parts_figures.split,
            parts_figures.checks,
            parts_figures.context,
        ),
    }
    with canvas.style():
        charts = {
            command: [chart for make in makers.get(command, ()) if (chart := make(points))]
            for command, points in sections.items()
        }
        if "bench" in charts:
            charts["bench"] += for_each_workload(sections["bench"])
        for command in charts.keys() & sensitivity.QUANTITIES:
            charts[command] += sensitivity.charts(command, sections[command])
        if "trace" in charts:
            charts["trace"] += pipeline.charts(sections["trace"])
        charts["overview"] = overview.charts(sections.get("leak", ()), sections.get("bench", ()))
        charts["comparison"] = changes.charts(compared) if compared else []
        return charts
