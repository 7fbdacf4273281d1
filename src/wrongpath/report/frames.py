"""Records as polars data frames, and back."""

import functools
import inspect
import json
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from wrongpath.model import settings
from wrongpath.model.machine import machine_keys
from wrongpath.model.record import Context, Kinds, Measurement, Record
from wrongpath.report.spreadsheet import defused
from wrongpath.support.errors import BadInput

_SPREAD = ("counters", "gem5_stats")
"""Each key of these has a column."""
_OPEN_TABLES = {
    "mitigation_settings",
    "resolved_machine",
    "versions",
    "hashes",
    "guest",
    "compilers",
    "packages",
}
_HISTOGRAM = "reload_histogram"
"""Its keys are times, which would become as many fields of a struct, so it is JSON text."""


class Frame(pl.DataFrame):
    """A data frame that can be written as CSV although it has lists and structs.

    polars' methods return plain frames. Here they return a Frame, so that it can be filtered first.
    """

    def __getattribute__(self, name: str) -> Any:
        found = super().__getattribute__(name)
        if name.startswith("_") or not inspect.ismethod(found):
            return found
        return functools.wraps(found)(lambda *args, **kwargs: _kept(found(*args, **kwargs)))

    def write_csv(self, *args: Any, **kwargs: Any) -> Any:
        """Lists and structs become JSON, and text that a spreadsheet would run gets a `'`."""
        texts = [
            pl.Series(name, list(map(_cell, self.get_column(name).to_list())), pl.String)
            for name, kind in self.schema.items()
            if kind.is_nested() or kind == pl.String
        ]
        return pl.DataFrame(self).with_columns(texts).write_csv(*args, **kwargs)


def _kept(result: Any) -> Any:
    return Frame(result) if type(result) is pl.DataFrame else result


def _cell(value: Any) -> str | None:
    if value is None:
        return None
    return defused(value) if isinstance(value, str) else json.dumps(value, default=str)


def frame(records: Sequence[Record]) -> Frame:
    """Records as a frame. Settings get a column each, by dotted key, and so do the counters."""
    return Frame([_row(record) for record in records], infer_schema_length=None)


def _row(record: Record) -> Record:
    row = {key: value for key, value in record.items() if key not in ("settings", *_SPREAD)}
    row |= record["settings"]
    for table in _SPREAD:
        row |= {f"{table}.{name}": value for name, value in (record.get(table) or {}).items()}
    if row.get(_HISTOGRAM) is not None:
        row[_HISTOGRAM] = json.dumps(row[_HISTOGRAM])
    return row


def records_in(rows: pl.DataFrame, kinds: Kinds) -> list[Record]:
    """Yet to be checked. A column that is no field of a row's kind is passed over."""
    required = [name for name, field in Context.model_fields.items() if field.is_required()]
    for name in required:
        if name not in (*rows.columns, "settings"):
            raise BadInput(
                f"the frame lacks the column {name}: filter its rows, and keep its columns"
            )
    if not isinstance(rows.schema["resolved_machine"], pl.Struct):
        raise BadInput("the frame's tables have become text, as in a CSV file; load its records")
    return [_record(row, kinds) for row in rows.iter_rows(named=True)]


def _record(row: Record, kinds: Kinds) -> Record:
    given = {key: value for key, value in row.items() if value is not None}
    fields = Context.model_fields | kinds.get(row.get("command", ""), Measurement).model_fields
    record = {key: value for key, value in row.items() if key in fields}
    for key in _OPEN_TABLES & given.keys():
        record[key] = _without_nulls(row[key])
    record["settings"] = {key: value for key, value in given.items() if _is_setting(key)}
    for table in _SPREAD:
        own = (key for key in given if key.startswith(f"{table}."))
        record[table] = {key.partition(".")[2]: given[key] for key in own}
    record["gem5_stats"] = record["gem5_stats"] or None
    if isinstance(record.get(_HISTOGRAM), str):
        record[_HISTOGRAM] = json.loads(record[_HISTOGRAM])
    return record


def _is_setting(column: str) -> bool:
    return column in machine_keys() or settings.is_gem5(column)


def _without_nulls(table: Mapping[str, Any]) -> dict[str, Any]:
    """A struct has the keys of every row."""
    return {
        key: _without_nulls(value) if isinstance(value, Mapping) else value
        for key, value in table.items()
        if value is not None
    }
