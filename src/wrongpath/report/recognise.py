"""Knowing a report's files by their looks, where no ledger lists them."""

import contextlib
import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

from wrongpath.model.record import Context
from wrongpath.report import comparison, page
from wrongpath.report.view import Views

_LINK = re.compile(rb'<a href="([a-z0-9-]+\.(?:csv|png|pdf|svg))">')
_WRITING_SECONDS = 5
"""A report's files are written within this time. A file that is newer has been edited."""


def files_in(folder: Path, wanted: Iterable[str], views: Views) -> list[str]:
    """Those of the folder's page, and those of the `wanted` names, that are surely the lab's."""
    html = _read(folder / page.FILE)
    has_page = (
        html.startswith(b'<!DOCTYPE html>\n<html lang="en">\n')
        and b"<title>wrongpath report</title>" in html
        and html.endswith(b"</body>\n</html>\n")
    )
    linked = [name.decode() for name in _LINK.findall(html)] if has_page else []
    found = {
        name: (folder / name).stat().st_mtime
        for name in {*linked, *wanted, *_side_headers(views)}
        if _is_table(folder / name, views) or (has_page and _is_figure(folder / name))
    }
    if not has_page:
        return list(found)
    written = (folder / page.FILE).stat().st_mtime
    is_edited = written > max(found.values(), default=written) + _WRITING_SECONDS
    unedited = [name for name, time in found.items() if time <= written + _WRITING_SECONDS]
    return unedited + [page.FILE] * (not is_edited)


def _read(path: Path) -> bytes:
    with contextlib.suppress(OSError):
        if path.is_file() and not path.is_symlink():
            return path.read_bytes()
    return b""


def _is_figure(path: Path) -> bool:
    """Unlike matplotlib's own, the lab's figures hold no date and do not name their maker."""
    content = _read(path)
    match path.suffix:
        case ".png":
            return b"pHYs\x00\x00\x13\xfe" in content[:64] and b"tEXt" not in content[:128]
        case ".pdf":
            return b"/Producer (Matplotlib" in content and b"/CreationDate" not in content
        case ".svg":
            return b"</dc:format>\n   </cc:Work>" in content and b"<dc:date>" not in content
    return False


def _side_headers(views: Views) -> dict[str, list[str]]:
    sides = (side for view in views.values() for side in (view.side_tables or {}).items())
    return {name: list(side.header) for name, side in sides}


def _is_table(path: Path, views: Views) -> bool:
    """Whether it has the lab's columns and no others, in every row."""
    content = _read(path) if path.suffix == ".csv" else b""
    if not content or b"\r" in content:
        return False
    limit = csv.field_size_limit(len(content))
    try:
        header, *rows = csv.reader(io.StringIO(content.decode()))
    except (ValueError, csv.Error):
        return False
    finally:
        csv.field_size_limit(limit)
    if any(len(row) != len(header) for row in rows):
        return False
    if path.stem not in views:
        headers = _side_headers(views) | {comparison.FILE: list(comparison.FIELDS)}
        # Columns are only ever added, at the end.
        return len(header) > 4 and header == headers.get(path.name, [])[: len(header)]
    fields = {column.partition(".")[0] for column in header}
    known = {*Context.model_fields, *views[path.stem].kind.model_fields}
    return {"format", "command", "boot_args", "resolved_machine"} <= fields <= known
