"""The command line."""

import io
import signal
import sys

from wrongpath import progress
from wrongpath.cli.commands import app
from wrongpath.errors import WrongpathError


def main() -> None:
    """Exit with 0 if all was measured, 1 if a run failed, and 2 on bad input."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="wrongpath")
    except WrongpathError as error:
        progress.note(f"error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        progress.note(f"error: {error}")
        sys.exit(1)
