"""`cache`."""

import re
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import ByteSize

from wrongpath.cli.app import Json, app
from wrongpath.cli.options import taking
from wrongpath.lab import cache_usage, record_store
from wrongpath.lab.cache_usage import Entry
from wrongpath.model.options import Argument, Flag
from wrongpath.model.values import Switch, Text, Word
from wrongpath.report import terminal
from wrongpath.support import cache, grouping, progress
from wrongpath.support.errors import BadInput, unknown

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_BYTES = {"B": 1} | {
    prefix + suffix: base**power
    for suffix, base in (("iB", 1024), ("B", 1000))
    for power, prefix in enumerate("KMGT", 1)
}


@dataclass(frozen=True)
class _Options:
    action: Annotated[
        Word | None, Argument("[prune]", "Remove entries, least recently used first. Kernels stay.")
    ] = None
    older_than: Annotated[
        Text | None,
        Flag("--older-than", "AGE", "Prune what has not been used for so long: 12h, 30d or 2w."),
    ] = None
    max_size: Annotated[
        Text | None, Flag("--max-size", "SIZE", "Prune until the whole cache fits: 500MiB or 5GiB.")
    ] = None
    dry_run: Annotated[
        Switch, Flag("--dry-run", None, "Say what would be pruned, and remove nothing.")
    ] = False


@app.command("cache")
@taking(_Options)
def _cache(options: _Options, json: Json = False) -> None:
    """Show what the cache holds, or prune it by age or size."""
    has_limit = options.older_than is not None or options.max_size is not None
    if options.action is None:
        if has_limit or options.dry_run:
            raise BadInput("--older-than, --max-size and --dry-run are for `cache prune`")
        found = cache_usage.entries()
        _show(f"{cache.cache_dir()} holds {_total(found)}", found, json)
    elif options.action != "prune":
        raise unknown("action", options.action, ["prune"])
    elif not has_limit:
        raise BadInput("cache prune needs --older-than, --max-size or both")
    else:
        seconds = _amount("--older-than", options.older_than, _SECONDS)
        size = _amount("--max-size", options.max_size, _BYTES)
        _prune(seconds, size, options.dry_run, json)


def _prune(seconds: int | None, max_bytes: int | None, dry: bool, json: bool) -> None:
    pruned = cache_usage.prune(seconds, max_bytes, dry=dry)
    done = f"{'Would remove' if dry else 'Removed'} {_total(pruned.removed)}"
    _show(f"{done}, which leaves {_size(pruned.left_bytes)}", pruned.removed, json)
    if pruned.in_use:
        progress.note(f"kept for running commands: {_total(pruned.in_use)}")
    if max_bytes is not None and pruned.left_bytes > max_bytes:
        progress.note(
            "the cache stays above --max-size: kernels, what their builds need, and what a "
            "running command uses are never pruned"
        )


def _amount(option: str, text: str | None, units: Mapping[str, int]) -> int | None:
    """pydantic's ByteSize would read `5` as five bytes and `1,5GiB` as one, and all would go."""
    if text is None:
        return None
    if text == "0":
        return 0
    factors = {unit.lower(): factor for unit, factor in units.items()}
    match = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) *([a-z]+)", text.strip().lower())
    if match is None or match[2] not in factors:
        raise BadInput(f"{option} takes a number and a unit ({', '.join(units)}), not {text!r}")
    return round(float(match[1]) * factors[match[2]])


def _show(title: str, entries: Sequence[Entry], json: bool) -> None:
    by_kind = grouping.group(entries, lambda entry: entry.kind)
    groups = [by_kind[kind] for kind in cache_usage.KINDS if kind in by_kind]
    if json:
        sys.stdout.write(record_store.to_json([_facts(group) for group in groups]))
    elif groups:
        terminal.show_rows(title, [_row(group) for group in groups])
    else:
        print(title)


def _facts(group: Sequence[Entry]) -> dict[str, Any]:
    uses = [datetime.fromtimestamp(entry.last_use, UTC) for entry in group]
    return {
        "kind": group[0].kind,
        "entries": _count(group),
        "size_bytes": sum(entry.size_bytes for entry in group),
        "prunable_bytes": sum(entry.size_bytes for entry in group if not entry.is_for_kernels),
        "newest_use": max(uses).isoformat(timespec="seconds"),
        "oldest_use": min(uses).isoformat(timespec="seconds"),
    }


def _row(group: Sequence[Entry]) -> dict[str, str]:
    facts, uses = _facts(group), [entry.last_use for entry in group]
    ages = dict.fromkeys(_age(time.time() - use) for use in (max(uses), min(uses)))
    return {
        "kind": facts["kind"],
        "entries": f"{facts['entries']:,}",
        "size": _size(facts["size_bytes"]),
        "prunable": _size(facts["prunable_bytes"]),
        "last used": f"{' to '.join(ages)} ago",
        "what": cache_usage.KINDS[facts["kind"]],
    }


def _count(entries: Sequence[Entry]) -> int:
    return sum(entry.exists for entry in entries)


def _total(entries: Sequence[Entry]) -> str:
    size, count = sum(entry.size_bytes for entry in entries), _count(entries)
    return f"{_size(size)} in {count:,} {'entry' if count == 1 else 'entries'}"


def _size(size_bytes: int) -> str:
    return ByteSize(size_bytes).human_readable(separator=" ")


def _age(seconds: float) -> str:
    unit = next((unit for unit in ("d", "h", "min") if seconds >= _SECONDS[unit]), "s")
    return f"{max(seconds, 0) // _SECONDS[unit]:.0f} {unit}"
