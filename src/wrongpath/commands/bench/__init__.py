"""The cost of a mitigation, for programs and for servers."""

from wrongpath.commands.bench.options import Options
from wrongpath.commands.bench.study import prepare
from wrongpath.commands.bench.view import VIEW
from wrongpath.commands.command import Command

COMMANDS = [
    Command(
        name="bench",
        help="Measure what a mitigation costs BPF programs, or servers that run them, beside none. "
        "By default it takes each mitigation.",
        options=Options,
        prepare=prepare,
        view=VIEW,
        rank=3,
    )
]
