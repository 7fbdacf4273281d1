"""Listings."""

from wrongpath.commands.command import Command
from wrongpath.commands.disasm.options import Options
from wrongpath.commands.disasm.study import prepare
from wrongpath.commands.disasm.view import VIEW

COMMANDS = [
    Command(
        name="disasm",
        help="Show BPF beside its native code, and mark what the mitigation has added.",
        options=Options,
        prepare=prepare,
        view=VIEW,
        rank=11,
    )
]
