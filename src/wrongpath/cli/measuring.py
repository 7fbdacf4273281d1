"""`demo`, and each command of the registry."""

import contextlib
from dataclasses import replace
from pathlib import Path

from wrongpath.cli import piped
from wrongpath.cli.app import DEFAULT_OUT, Json, app, draw_report, exit_on_failure, show
from wrongpath.cli.options import taking
from wrongpath.commands import registry
from wrongpath.commands.command import Command
from wrongpath.model.experiment import Experiment
from wrongpath.studies import demo


@app.command("demo")
@taking(Experiment)
def _demo(experiment: Experiment, json: Json = False) -> None:
    """Leaks, window against ROB size, cost against fence latency, and the report.

    Records and report go to --out, or to ./wrongpath-out.
    """
    out = Path(experiment.out or DEFAULT_OUT)
    records = demo.run(replace(experiment, out=out))
    show(records, json)
    draw_report(records, out, json)
    exit_on_failure(records)


def _add(command: Command) -> None:
    def run(options: object, experiment: Experiment, json: Json = False) -> None:
        out = Path(experiment.out or DEFAULT_OUT)
        if command.always_reports:
            experiment = replace(experiment, out=out)
        with_input = piped.passed_on if command.runs_program(options) else contextlib.nullcontext
        with with_input(options) as whole:
            records = registry.run(command.name, experiment, **vars(whole))
        show(records, json)
        if command.always_reports:
            draw_report(records, out, json)
        exit_on_failure(records)

    run.__doc__ = command.help
    app.command(command.name)(taking(command.options, Experiment)(run))


for _command in registry.COMMANDS.values():
    if not _command.only_in_sweeps:
        _add(_command)
