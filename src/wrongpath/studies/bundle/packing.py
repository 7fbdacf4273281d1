"""`bundle`: from a folder of records, and the cache, to one file."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wrongpath.commands.registry import STORE
from wrongpath.lab import journal
from wrongpath.lab.journal import Journal
from wrongpath.lab.record_store import RECORDS_FILE, to_json
from wrongpath.model.record import Record
from wrongpath.studies.bundle import archive, notices
from wrongpath.studies.bundle.comparison import label
from wrongpath.support import cache, progress
from wrongpath.support.errors import BadInput
from wrongpath.support.paths import data_dir

PARTS_FILE = "parts.json"
"""For each journal, the places in records.json of the records that it is to make again."""

_IN_CACHE = re.compile(r"(jobs|kernels|inputs)/([0-9a-f]+)/\w[\w.-]*", re.ASCII)
_Member = tuple[str, bytes | Path]


@dataclass(frozen=True)
class Packed:
    records: int
    commands: int
    size_bytes: int


def pack(folder: Path, out: Path) -> Packed:
    """Refuses a folder with a record that the bundle could not replay."""
    if not folder.is_dir():
        raise BadInput(f"{folder} is no folder; name one that a command's --out has filled")
    archive.check_target(out)
    records = STORE.load([folder])
    parts = _parts(folder, records)
    journals = [each for each, _ in parts]
    commands = list(dict.fromkeys(each.command for each in journals))
    members = dict(_contents(journals, commands))
    has_sources = {each.kernels_folder for each in journals} == {cache.digest(data_dir("kernels"))}
    if has_sources:
        members |= _tree("sources/kernels", data_dir("kernels"))
    head: dict[str, bytes | Path] = {
        notices.README_FILE: notices.readme(commands, records).encode(),
        notices.SOURCES_FILE: notices.sources(records, has_sources).encode(),
        RECORDS_FILE: to_json(records).encode(),
        PARTS_FILE: json.dumps([places for _, places in parts]).encode(),
    }
    for number, each in enumerate(journals, 1):
        head[f"{journal.FOLDER}/{number}.json"] = json.dumps(dict(each)).encode()
    with progress.step(f"packing {out}"):
        archive.write(out, head | members)
    return Packed(len(records), len(commands), out.stat().st_size)


def _parts(folder: Path, records: Sequence[Record]) -> list[tuple[Journal, list[int]]]:
    """The journals that the records come from. One whose records were all replaced falls away."""
    journals = list(map(journal.read, journal.paths_under(folder)))
    makers = defaultdict(list)
    for number, each in enumerate(journals):
        for question, answer in each.records.items():
            makers[question].append((number, answer))
    places, orphans = defaultdict(list), []
    for place, record in enumerate(records):
        question, answer = journal.marks(STORE, record)
        if not makers[question]:
            orphans.append(record)
        # A record that is no one study's was merged from several.
        exact = [number for number, its in makers[question] if its == answer]
        for number in exact[-1:] or [number for number, _ in makers[question]]:
            places[number].append(place)
    if orphans:
        raise BadInput(
            f"{folder} has no journal of how {len(orphans):,} of its {len(records):,} records were "
            f"made, such as {label(orphans[0])}. Version 0.1.0 kept none, and nor does a replay. "
            "Run the commands again with a new --out, and bundle that; finished runs come from "
            "the cache"
        )
    return [(journals[number], places[number]) for number in sorted(places)]


def _contents(journals: Sequence[Journal], commands: Sequence[str]) -> list[_Member]:
    """Sorted, so that files of one kind lie within xz's window of each other."""
    found: list[_Member] = []
    for each in journals:
        if each.obstacle:
            raise BadInput(f"`{each.command}` cannot be replayed: {each.obstacle}")
        needed = {name: _cached(each, name) for name in [*each.needs, *each.files.values()]}
        found += [(f"cache/{n}", path) for n, path in needed.items() if not n.startswith("inputs/")]
        top = f"files/{commands.index(each.command) + 1}"
        found += [(f"{top}/{name}", needed[copy]) for name, copy in each.files.items()]
    keys = dict.fromkeys(key for each in journals for key in each.checkpoints if key.isalnum())
    boots = [path for key in keys if cache.is_whole(path := cache.entry_path("checkpoints", key))]
    if len(boots) < len(keys):
        progress.note(f"{len(keys) - len(boots)} checkpoints are not in the cache; a replay boots")
    for path in boots:
        found += _tree(f"cache/checkpoints/{path.name}", path)
    return sorted(found, key=lambda member: member[0].split("/")[:2])


def _cached(of: Journal, name: str) -> Path:
    if match := _IN_CACHE.fullmatch(name):
        path = cache.entry_path(match[1], match[2]) / Path(name).name
        if path.is_file() and cache.digest(path) == of.needs.get(name):
            return path
    raise BadInput(
        f"the cache in {cache.cache_dir()} no longer has {name} as the study used it. Run the "
        f"study's command again, and then bundle it: {of.command}"
    )


def _tree(top: str, folder: Path) -> Iterator[_Member]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            yield f"{top}/{path.relative_to(folder)}", path
