"""The search for gadgets."""

from wrongpath.commands.audit.options import Options
from wrongpath.commands.audit.study import prepare
from wrongpath.commands.audit.view import VIEW
from wrongpath.commands.command import Command

COMMANDS = [
    Command(
        name="audit",
        help="Force every misprediction and store bypass in a program, and report what can leak, "
        "by default under each mitigation.",
        options=Options,
        prepare=prepare,
        view=VIEW,
        rank=9,
    )
]
