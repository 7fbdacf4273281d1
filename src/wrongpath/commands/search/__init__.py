"""Searches along one machine key, which are parts of sweep files."""

from wrongpath.commands.command import Command
from wrongpath.commands.search.options import Crossover, Smallest
from wrongpath.commands.search.preparing import crossover, smallest
from wrongpath.commands.search.view import VIEW

COMMANDS = [
    Command(
        name="smallest",
        help="Find the least value of a machine key at which a PoC leaks.",
        options=Smallest,
        prepare=smallest,
        view=VIEW,
        rank=8,
        only_in_sweeps=True,
        runs_per_point=2,
    ),
    Command(
        name="crossover",
        help="Find the value of a machine key at which the costs of two mitigations cross.",
        options=Crossover,
        prepare=crossover,
        view=VIEW,
        rank=8,
        only_in_sweeps=True,
    ),
]
