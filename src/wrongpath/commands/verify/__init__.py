"""What the verifier accepts."""

from wrongpath.commands.command import Command
from wrongpath.commands.verify.options import Options
from wrongpath.commands.verify.study import prepare
from wrongpath.commands.verify.view import VIEW

COMMANDS = [
    Command(
        name="verify",
        help="Show what the verifier accepts and inserts for each program, by default under each "
        "mitigation.",
        options=Options,
        prepare=prepare,
        view=VIEW,
        rank=5,
    )
]
