"""Fault injection."""

from wrongpath.commands.command import Command
from wrongpath.commands.inject.options import Options
from wrongpath.commands.inject.study import prepare
from wrongpath.commands.inject.view import VIEW

COMMANDS = [
    Command(
        name="inject",
        help="Aim out-of-bounds loads and stores at canaries, and count those that are contained, "
        "by default under each mitigation.",
        options=Options,
        prepare=prepare,
        view=VIEW,
        rank=6,
    )
]
