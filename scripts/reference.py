"""Rewrites the generated tables of docs/reference.md from the code.

Run it as `.venv/bin/python scripts/reference.py`. A test fails while the page is out of date.
"""

import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel

from wrongpath.catalogue.machines import list_machines
from wrongpath.cli import application, catalogue, options
from wrongpath.commands.audit.record import Coverage, Finding
from wrongpath.commands.bench.record import Site
from wrongpath.commands.leak.record import Access
from wrongpath.commands.simpoint.record import Sample
from wrongpath.commands.trace.record import Event, PipelineRow
from wrongpath.model.place import Place
from wrongpath.model.record import Context, Inspected, Measurement, ProgramMeasurement
from wrongpath.records import MEASUREMENTS

PAGE = Path(__file__).resolve().parent.parent / "docs" / "reference.md"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    cells = [[str(cell).replace("|", "\\|") for cell in line] for line in lines]
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def parameters(function: Callable[..., Any], skip: Iterable[str] = ()) -> list[tuple[str, str]]:
    rows = []
    for name, parameter in inspect.signature(function).parameters.items():
        if name not in skip:
            info = get_args(parameter.annotation)[1]
            flag = info.default if isinstance(info.default, str) else None
            rows.append((f"`{' '.join(filter(None, [flag, info.metavar]))}`", info.help))
    return rows


def commands() -> str:
    shared = inspect.signature(options.shared).parameters.keys()
    sections = []
    for command in application.registered_commands:
        assert command.callback is not None
        measures = shared <= inspect.signature(command.callback).parameters.keys()
        text = " ".join((command.callback.__doc__ or "").split())
        text += " Takes the shared options." if measures else ""
        rows = parameters(command.callback, list(shared) if measures else [])
        own = "\n" + table(["Argument", "Meaning"], rows) if rows else ""
        sections.append(f"### `{command.name}`\n\n{text}\n{own}")
    return "\n".join(sections)


def keys() -> str:
    machines = [machine.name for machine in list_machines()]
    rows = [
        (
            f"`{key['name']}`",
            *("-" if key[name] is None else str(key[name]).lower() for name in machines),
            key["values"],
            key["description"],
        )
        for key in catalogue.key_rows()
    ]
    return table(["Key", *machines, "Values", "Meaning"], rows)


def fields() -> str:
    groups: dict[str, list[type[BaseModel]]] = {
        "Every record": [Context, Measurement],
        "Every record of a BPF program": [ProgramMeasurement],
        **{f"`{command}` only": [model] for command, model in MEASUREMENTS.items()},
        "`first_difference` and `twin_access`": [Access],
        "Each of `barrier_sites`, for one run": [Site],
        "`audit`, `trace` and `disasm`": [Inspected],
        "Each of `findings`": [Finding],
        "`coverage`": [Coverage],
        "Each of `events`": [Event],
        "Each of `pipeline`": [PipelineRow],
        "A place": [Place],
        "Each of `points` and `checks`": [Sample],
    }
    sections = []
    for title, models in groups.items():
        rows = [
            (f"`{name}`", model.model_fields[name].description)
            for model in models
            for name in inspect.get_annotations(model)
        ]
        sections.append(f"### {title}\n\n{table(['Field', 'Meaning'], rows)}")
    return "\n".join(sections)


def updated(page: str) -> str:
    blocks = {
        "commands": commands(),
        "options": table(["Option", "Meaning"], parameters(options.shared)),
        "keys": keys(),
        "fields": fields(),
    }
    for name, block in blocks.items():
        before, opening, _, closing, after = re.split(
            rf"(<!-- generated {name} -->\n)(.*?)(<!-- end -->\n)", page, flags=re.DOTALL
        )
        page = f"{before}{opening}\n{block}\n{closing}{after}"
    return page


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text()))
