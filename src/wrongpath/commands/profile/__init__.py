"""Where the cycles go."""

from wrongpath.commands.command import Command
from wrongpath.commands.profile.options import Options
from wrongpath.commands.profile.study import prepare
from wrongpath.commands.profile.view import VIEW
from wrongpath.commands.simpoint.options import is_program

COMMANDS = [
    Command(
        name="profile",
        help="Show where the cycles of a workload, a server or a program go, beside none.\n\n"
        "The report and the folded stacks go to --out, or to ./wrongpath-out.",
        options=Options,
        prepare=prepare,
        view=VIEW,
        rank=7,
        always_reports=True,
        runs_program=lambda options: is_program(options.name),
    )
]
