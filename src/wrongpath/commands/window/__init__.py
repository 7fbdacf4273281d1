"""The speculation window."""

from wrongpath.commands.command import Command
from wrongpath.commands.window.options import Options
from wrongpath.commands.window.study import prepare
from wrongpath.commands.window.view import VIEW

COMMANDS = [
    Command(
        name="window",
        help="Measure the speculation window, and name what limits it.",
        options=Options,
        prepare=prepare,
        view=VIEW,
        rank=2,
    )
]
