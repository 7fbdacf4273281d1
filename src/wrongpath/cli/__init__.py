"""The command line."""

import errno
import io
import signal
import sys

from wrongpath.cli import commands, debugging, housekeeping, reproduce, sweep
from wrongpath.cli.app import app as application
from wrongpath.support import progress
from wrongpath.support.errors import WrongpathError

# Importing these modules adds their commands.
__all__ = ["application", "commands", "debugging", "housekeeping", "main", "reproduce", "sweep"]


def main() -> None:
    """Exit with 0 if all was measured, 1 if a run failed, and 2 on bad input."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        application(prog_name="wrongpath")
    except WrongpathError as error:
        progress.note(f"error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        hint = "; what has finished is kept: make room, and run the command again" * is_full
        progress.note(f"error: {error}{hint}")
        sys.exit(1)
