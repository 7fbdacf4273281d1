"""Finding the commands in their folders, and running one."""

import importlib
import pkgutil
from pathlib import Path
from typing import Any

from wrongpath.commands.command import Command, Study
from wrongpath.lab import journal
from wrongpath.lab.record_store import RECORDS_FILE, RecordStore
from wrongpath.lab.runner import Executor, Runner
from wrongpath.model.experiment import Experiment
from wrongpath.model.options import checked
from wrongpath.model.record import Record
from wrongpath.support import progress, tape


def _found() -> dict[str, Command]:
    folders = (each.name for each in pkgutil.iter_modules([Path(__file__).parent]) if each.ispkg)
    modules = [importlib.import_module(f"{__package__}.{name}") for name in folders]
    commands = [command for module in modules for command in module.COMMANDS]
    return {command.name: command for command in sorted(commands, key=lambda each: each.rank)}


COMMANDS = _found()
VIEWS = {command.view.kind.COMMAND: command.view for command in COMMANDS.values()}
STORE = RecordStore({name: view.kind for name, view in VIEWS.items()})


def prepare(name: str, experiment: Experiment, /, *options: Any, **named: Any) -> Study:
    """Check an experiment, and the options of a command as the API takes them."""
    command, experiment = COMMANDS[name], checked(experiment)
    if experiment.out is not None:
        STORE.check_folder(Path(experiment.out))
    return command.prepare(experiment, checked(command.options(*options, **named)))


def measure(study: Study, executor: Executor | None = None) -> list[Record]:
    """The records, which are also saved, with a journal, if the experiment names a folder."""
    if (out := study.plan.experiment.out) is None:
        return study.run(Runner(study.plan, executor))
    writer = journal.Writer(study, study.plan, executor)
    with tape.using(writer):
        records = study.run(writer.runner)
    folders = {run.key: run.folder for run in writer.runner.runs if run.folder.is_dir()}
    STORE.save(records, folders, Path(out))
    writer.save(STORE, records, Path(out))
    progress.note(f"records: {Path(out) / RECORDS_FILE}")
    return records


def run(name: str, experiment: Experiment, /, *options: Any, **named: Any) -> list[Record]:
    """`prepare` and `measure`."""
    return measure(prepare(name, experiment, *options, **named))
