"""`replay`: simulate and analyse a bundle's studies again, in a cache of their own."""

import functools
import json
import operator
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, get_type_hints

from pydantic import NonNegativeInt, TypeAdapter

from wrongpath.commands.command import Study
from wrongpath.commands.registry import COMMANDS, STORE
from wrongpath.engines.choice import open_engine
from wrongpath.lab import journal
from wrongpath.lab.frozen import Thawer
from wrongpath.lab.journal import Journal
from wrongpath.lab.plan import Plan
from wrongpath.lab.record_merging import Merger
from wrongpath.lab.record_store import RECORDS_FILE
from wrongpath.lab.runner import Runner, portable
from wrongpath.model.experiment import Gem5, Jobs
from wrongpath.model.options import Flag, checked
from wrongpath.model.record import Record
from wrongpath.model.values import File, Seconds, Switch
from wrongpath.studies.bundle import archive
from wrongpath.studies.bundle.comparison import Difference, differences, label, printable
from wrongpath.studies.bundle.packing import PARTS_FILE
from wrongpath.studies.results.check import question
from wrongpath.support import cache, files, progress, tape, tools
from wrongpath.support.errors import BadInput, WrongpathError

_INDEX_FILES = (RECORDS_FILE, PARTS_FILE)
_OF_THE_LAB = ("wrongpath", "commit")
_CONFINED = "builtin"
"""Its guest can write only a few files, and only into its run's folder."""


@dataclass(frozen=True, kw_only=True)
class How:
    """What a bundle leaves to whoever replays it."""

    out: Annotated[
        File | None,
        Flag("--out", "DIR", "Keep the new records, and each run's files, in this new folder."),
    ] = None
    jobs: Jobs = None
    timeout: Annotated[
        Seconds | None, Flag("--timeout", "SECONDS", "Give up on a run. Default: the study's.")
    ] = None
    gem5: Gem5 = ()
    trust: Annotated[
        Switch,
        Flag(
            "--trust",
            None,
            "Also replay runs on gem5 and QEMU, from which a bundle could reach your files.",
        ),
    ] = False


@dataclass(frozen=True)
class Outcome:
    records: list[Record]
    """The new ones, in the order of the bundle's."""
    stored: int
    """How many the bundle has."""
    differences: list[Difference]
    notes: list[str]
    """On each engine that is another build than the bundle's."""


@dataclass(frozen=True)
class _Part:
    journal: Journal
    study: Study
    places: Sequence[int]


def replay(path: Path, how: How) -> Outcome:
    """All of the bundle is checked before anything runs."""
    how = checked(how)
    if how.out is not None:
        files.check_writable(Path(how.out))
        if (Path(how.out) / RECORDS_FILE).exists():
            raise BadInput(f"{how.out} has records, which a replay could replace; name a new --out")
    with tempfile.TemporaryDirectory(prefix="wrongpath-replay-") as name:
        scratch = Path(name).resolve()
        with progress.step(f"checking {path}"):
            archive.unpack(path, scratch)
        with cache.private(scratch / "cache"):
            out = Path(how.out or scratch / "out")
            thawer = Thawer(functools.partial(_for_this_host, replace(how, out=out)))
            stored, parts = _read(path, scratch, thawer)
            if how.gem5 and all(part.study.plan.engine.name != "gem5" for part in parts):
                raise BadInput(f"--gem5 has no effect, since {path} has no runs on gem5")
            return _run(stored, parts, thawer, None if how.out is None else out)


def _for_this_host(how: How, plan: Plan) -> Plan:
    """The bundle names no program and no place on this host."""
    name = plan.experiment.engine
    if name != _CONFINED and not how.trust:
        raise BadInput(
            f"the bundle has runs on {name!r:.20}, which is no sandbox: a guest, a checkpoint or a "
            "parameter could read and write your files. If you trust its author, add --trust"
        )
    gem5 = how.gem5 if name == "gem5" else ()
    return replace(
        plan,
        experiment=replace(plan.experiment, out=how.out, jobs=how.jobs, fresh=False, gem5=gem5),
        engine=open_engine(name, plan.isa, gem5),
        jobs=how.jobs or tools.cpu_count(),
        limits=replace(plan.limits, timeout_seconds=how.timeout or plan.limits.timeout_seconds),
    )


def _read(path: Path, scratch: Path, thawer: Thawer) -> tuple[list[Record], list[_Part]]:
    """The records come without the fields that they lacked when they were packed."""
    kinds = (get_type_hints(command.prepare).get("return") for command in COMMANDS.values())
    any_study = functools.reduce(operator.or_, filter(None, kinds))
    try:
        texts = (files.read_text(scratch / n, "its", journal.MAX_BYTES) for n in _INDEX_FILES)
        stored, listed = map(json.loads, texts)
        for number, record in enumerate(stored, 1):
            whole = STORE.checked(record, f"record {number}")
            record |= {name: whole[name] for name in record}
        places = TypeAdapter(list[list[NonNegativeInt]]).validate_python(listed)
        if not stored or {place for each in places for place in each} != set(range(len(stored))):
            raise ValueError("its records and its journals do not match")
        journals = [journal.read(scratch / f"journals/{n + 1}.json") for n in range(len(places))]
    except (BadInput, ValueError, TypeError, RecursionError) as error:
        cause = printable(str(error).replace(f"{scratch}/", ""))
        raise BadInput(f"{path} is damaged, or of a later version: {cause:.300}") from None
    try:
        studies = [thawer.thaw(each.study, any_study) for each in journals]
    except (ValueError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        lab = ", ".join(f"{k} {v}" for k, v in stored[0]["versions"].items() if k in _OF_THE_LAB)
        cause = f"{path} has a study that this version cannot read ({error!s:.300}); {lab} made it"
        raise BadInput(printable(cause)) from None
    return stored, list(map(_Part, journals, studies, places))


def _run(
    stored: Sequence[Record], parts: Sequence[_Part], thawer: Thawer, out: Path | None
) -> Outcome:
    made: dict[int, list[Record]] = defaultdict(list)
    causes: dict[int, str] = {}
    folders: dict[str, Path] = {}
    for number, part in enumerate(parts, 1):
        progress.note(f"part {number} of {len(parts)}: {printable(part.journal.command):.300}")
        runner, found, cause = Runner(part.study.plan), {}, "the replay made no such record"
        try:
            with tape.using(journal.Reader(part.journal, thawer)):
                found = {question(record): record for record in part.study.run(runner)}
        except OSError:
            raise
        except Exception as error:  # A study that no command has checked may break any rule.
            cause = portable(str(error)) if isinstance(error, WrongpathError) else repr(error)
        folders |= {run.key: run.folder for run in runner.runs if run.folder.is_dir()}
        for place in part.places:
            causes[place] = printable(cause)
            if record := found.get(question(STORE.checked(stored[place], "a record"))):
                made[place].append(record)
    # As the folder merged them.
    new = {place: Merger(STORE.kinds).distinct(made[place])[-1] for place in sorted(made)}
    if out is not None:
        STORE.save(list(new.values()), folders, out)
        progress.note(f"records: {out / RECORDS_FILE}")
    differing = []
    for place, record in enumerate(stored):
        lost = Difference(place + 1, label(record), "record", "there", f"missing: {causes[place]}")
        differing += differences(place + 1, record, new[place]) if place in new else [lost]
    notes = dict.fromkeys(note for place in new for note in _other_build(stored[place], new[place]))
    return Outcome(list(new.values()), len(stored), differing, list(notes))


def _other_build(stored: Record, replayed: Record) -> Iterator[str]:
    then, now = (
        f"{each['versions'].get('engine')} ({each['hashes'].get('engine', '')[:12]})"
        for each in (stored, replayed)
    )
    if then != now:
        yield printable(f"The bundle's engine was {then}; this is another build, {now}.")
