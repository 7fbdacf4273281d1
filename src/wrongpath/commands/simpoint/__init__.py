"""Sampled simulation."""

from wrongpath.commands.command import Command
from wrongpath.commands.simpoint.options import Options, names_program
from wrongpath.commands.simpoint.study import prepare
from wrongpath.commands.simpoint.view import VIEW

COMMANDS = [
    Command(
        name="simpoint",
        help="Estimate the CPI of a long run from a few intervals, by SimPoint's method.",
        options=Options,
        prepare=prepare,
        view=VIEW,
        rank=7,
        runs_program=names_program,
    )
]
