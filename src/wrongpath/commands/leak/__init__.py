"""Leak tests."""

from wrongpath.commands.command import Command
from wrongpath.commands.leak.options import Options
from wrongpath.commands.leak.study import prepare
from wrongpath.commands.leak.view import VIEW

COMMANDS = [
    Command(
        name="leak",
        help="Attack a planted secret with each PoC, by default under each mitigation.",
        options=Options,
        prepare=prepare,
        view=VIEW,
        rank=1,
        # An attack that fails has a twin, and shares a control.
        runs_per_point=2,
    )
]
