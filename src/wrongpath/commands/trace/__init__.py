"""Pipeline traces."""

from wrongpath.commands.command import Command
from wrongpath.commands.trace.options import Options
from wrongpath.commands.trace.study import prepare
from wrongpath.commands.trace.view import VIEW

COMMANDS = [
    Command(
        name="trace",
        help="Follow one leak or one barrier through the pipeline.\n\n"
        "The report and a file for Konata go to --out, or to ./wrongpath-out.",
        options=Options,
        prepare=prepare,
        view=VIEW,
        rank=10,
        always_reports=True,
    )
]
