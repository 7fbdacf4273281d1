"""Records on disk: the folder that --out writes and that `report` reads."""

import filecmp
import json
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from wrongpath.model.record import FORMAT, Context, Record, failed
from wrongpath.records import MEASUREMENTS
from wrongpath.support import cache, files
from wrongpath.support.errors import BadInput

RECORDS_FILE = "records.json"
RUNS_FOLDER = "runs"
MAX_UNPACKED_BYTES = 4 << 30
"""Of a compressed file. A plain one, as `save` writes it, may have any size."""

# Two records that agree in these answer the same question, and the newer replaces the older.
_QUESTION = (
    *("command", "engine", "resolved_machine", "settings", "gem5_params", "kernel_patches"),
    *("mitigation", "mitigation_settings", "mitigation_gem5_params"),
    *("knock_out", "barrier", "seed"),
    *("poc", "trigger", "padding", "workload", "case", "mode", "runs"),
    *("inputs", "attachment", "size_bytes", "connections"),
    *("object", "program", "arguments", "fast"),
    *("region", "aim", "count"),
    *("sampling", "full"),
    *("generated", "nesting", "barrier_at"),
    *("search", "subject", "against", "key", "low", "high"),
)
# What takes runs of its own, which a command may leave out.
_EXTRAS = (
    *("program_cycles_per_run", "management_cycles_per_run", "context_cycles_per_run"),
    *("tagging_cycles_per_run", "checks_cycles_per_run", "check_switches_cycles_per_run"),
    *("alternative", "alternative_cycles_per_run", "alternative_overhead"),
)
_PATCHED_BASELINE = (
    "--kernel-patch: in this record of 0.1.0 the control and the baseline had the patch too, so it "
    "does not show what the patch stops or costs"
)


def to_json(records: Sequence[Record]) -> str:
    """One JSON array, with a record on each line."""
    lines = (json.dumps(record, allow_nan=False) for record in records)
    return "[\n" + ",\n".join(lines) + "\n]\n"


def check_writable(folder: Path) -> None:
    """Refuse a folder that can be neither written nor made. This makes nothing."""
    try:
        nearest = next(p for p in (folder, *folder.absolute().parents) if os.path.lexists(p))
        if not nearest.is_dir():
            raise BadInput(f"cannot write to {folder}: {nearest} is not a folder")
        folder.exists()
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot write to {folder}: {error}") from error
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise BadInput(f"cannot write to {folder}: no permission in {nearest}")


def check_folder(folder: Path) -> None:
    """Refuse a folder that `save` could not add to."""
    check_writable(folder)
    saved_in(folder)


def save(records: Sequence[Record], run_folders: Mapping[str, Path], folder: Path) -> None:
    """Add records to those in `folder`, and copy their runs' files beside them."""
    with files.locked(folder):
        merged = _by_question(_not_outdated(saved_in(folder), records))
        for question, new in _by_question(records).items():
            merged[question] = _updated(merged.get(question, {}), new)
        kept = [record for builds in merged.values() for record in builds.values()]
        files.write_atomically(folder / RECORDS_FILE, to_json(kept).encode())
        for key, source in run_folders.items():
            _copy_run(source, folder / RUNS_FOLDER / key)


def _not_outdated(saved: Sequence[Record], new: Sequence[Record]) -> list[Record]:
    """A record of 0.1.0 gives way to a new one of its point.

    Their questions differ all the same: machines had fewer keys then, and a cost had one layout.
    """

    def point(record: Record) -> str:
        return _question(record | {"resolved_machine": record["machine"], "layouts": None})

    def is_old(record: Record) -> bool:
        return "barriers" not in record["resolved_machine"]

    newer = {point(record): record for record in new if not is_old(record)}
    return [
        old
        for old in saved
        if not (is_old(old) and point(old) in newer) or _is_poorer(newer[point(old)], old)
    ]


def _by_question(records: Sequence[Record]) -> dict[str, dict[str, Record]]:
    """One command may ask the same of two kernels, or of two files of one name."""
    found: dict[str, dict[str, Record]] = {}
    for record in records:
        builds, build = found.setdefault(_question(record), {}), _build(record)
        builds[build] = _richer(builds.get(build), record)
    return found


def _updated(old: Mapping[str, Record], new: Mapping[str, Record]) -> dict[str, Record]:
    """One question's records, by build. That of another build stays if it is the richer."""
    fresh = {build: _richer(old.get(build), record) for build, record in new.items()}
    kept = {
        build: record
        for build, record in old.items()
        if build not in fresh and all(_is_poorer(each, record) for each in fresh.values())
    }
    return kept | fresh


def _richer(old: Record | None, new: Record) -> Record:
    """One record from two of the same job on the same build, which runs the same each time."""
    if old is None or not _is_poorer(new, old):
        return new
    if failed(new):
        return old
    is_same = old.get("cycles_per_run") == new.get("cycles_per_run")
    return new | _lacking(new, old) if is_same else new


def _is_poorer(new: Record, old: Record) -> bool:
    return not failed(old) if failed(new) else bool(_lacking(new, old))


def _lacking(new: Record, old: Record) -> Record:
    return {key: old[key] for key in _EXTRAS if new.get(key) is None and old.get(key) is not None}


def _copy_run(source: Path, target: Path) -> None:
    """A run that finished is not replaced by the same again, nor by one that failed."""
    seals = [folder / cache.SEAL_FILE for folder in (source, target)]
    if seals[1].is_file() and (
        not seals[0].is_file() or filecmp.cmp(seals[0], seals[1], shallow=False)
    ):
        return
    partial = target.with_name(f"{target.name}.partial")
    try:
        shutil.rmtree(partial, ignore_errors=True)
        shutil.copytree(source, partial, ignore=shutil.ignore_patterns("checkpoint-*"))
        shutil.rmtree(target, ignore_errors=True)
        partial.rename(target)
    except shutil.Error as error:
        raise OSError(f"cannot copy a run's files to {target}: {error.args[0][0][2]}") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def load(sources: Sequence[Path]) -> list[Record]:
    """Read files of records, and every records.json and records.json.gz in or under the folders."""
    merged: dict[str, Record] = {}
    for source in sources:
        is_folder = os.path.isdir(source)  # noqa: PTH112 (never raises)
        found = _files_under(source) if is_folder else [source]
        if not found:
            raise BadInput(f"{source} holds no {RECORDS_FILE}; --out writes one")
        for path in found:
            for record in _read(path):
                # Records of two builds stay apart here: only exact repeats fall away.
                key = identity(record)
                merged[key] = _richer(merged.get(key), record)
    if not merged:
        raise BadInput(f"there are no records in {', '.join(map(str, sources))}")
    return list(merged.values())


def _files_under(folder: Path) -> list[Path]:
    return sorted([*folder.rglob(RECORDS_FILE), *folder.rglob(f"{RECORDS_FILE}.gz")])


def _question(record: Record) -> str:
    # The job's hash covers what a program has besides its arguments: itself and its files.
    job = record["hashes"].get("job") if record.get("arguments") is not None else None
    layouts = record.get("layouts") or 1
    return json.dumps([job, layouts, *(record.get(field) for field in _QUESTION)], sort_keys=True)


def _build(record: Record) -> str:
    return json.dumps(record["hashes"], sort_keys=True)


def identity(record: Record) -> str:
    """A folder has one record for each of these."""
    return _question(record) + _build(record)


def saved_in(folder: Path) -> list[Record]:
    """The records of this folder alone, if it has any."""
    path = folder / RECORDS_FILE
    return _read(path) if path.exists() else []


def _not_a_number(word: str) -> None:
    raise ValueError(f"{word} is not a number")


def _read(path: Path) -> list[Record]:
    limit = MAX_UNPACKED_BYTES if path.suffix == ".gz" else sys.maxsize
    text = files.read_text(path, "the file of records", limit)
    try:
        records = json.loads(text, parse_constant=_not_a_number)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid JSON: {error}") from error
    if not isinstance(records, list):
        raise BadInput(f"{path} is not a JSON array of records")
    return [_checked(record, f"{path}, record {n}") for n, record in enumerate(records, 1)]


def _checked(record: Any, where: str) -> Record:
    if not isinstance(record, dict) or "format" not in record:
        raise BadInput(f"{where} is not a wrongpath record: it has no format")
    if record["format"] != FORMAT:
        raise BadInput(f"{where} has format {record['format']!r}; this version reads {FORMAT}")
    try:
        context = Context.model_validate(record, strict=True)
        measurement = MEASUREMENTS[context.command].model_validate(record, strict=True)
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadInput(f"{where}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    whole: Record = record | context.model_dump() | measurement.model_dump()
    if context.kernel_patches and "mitigation_settings" not in record:
        whole["approximations"].append(_PATCHED_BASELINE)
        if context.mitigation == "none" and "overhead" in whole:
            whole["overhead"] = None  # It was compared with itself.
    return whole
