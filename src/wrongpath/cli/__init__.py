"""The command line."""

import errno
import importlib
import io
import pkgutil
import shlex
import signal
import sys

from wrongpath.cli.app import app as application
from wrongpath.support import invocation, progress
from wrongpath.support.errors import WrongpathError

__all__ = ["application", "main"]

# Importing a module adds its commands. Those that measure come first in --help.
for _name in ("measuring", "sweep", *(each.name for each in pkgutil.iter_modules(__path__))):
    importlib.import_module(f"{__name__}.{_name}")


def main() -> None:
    """Exit with 0 if all was measured, 1 if a run failed, and 2 on bad input."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with invocation.noting(shlex.join(["wrongpath", *sys.argv[1:]])):
            application(prog_name="wrongpath")
    except WrongpathError as error:
        progress.note(f"error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        hint = "; what has finished is kept: make room, and run the command again" * is_full
        progress.note(f"error: {error}{hint}")
        sys.exit(1)
