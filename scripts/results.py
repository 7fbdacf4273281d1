"""Runs results/ENGINE/MACHINE/PART/sweep.toml, stores the records beside it, and redraws the
figures and tables. Finished runs come from the cache. gem5 is found by WRONGPATH_GEM5 or PATH."""

import argparse
import signal
import sys
from pathlib import Path

from wrongpath.commands.registry import STORE
from wrongpath.studies.results import check, parts
from wrongpath.support import progress, tools
from wrongpath.support.errors import BadInput, RunFailed, WrongpathError

ROOT = Path(__file__).resolve().parents[1]
RESULTS, TABLES = ROOT / "results", ROOT / "scripts" / "tables"


def remake(words: list[str]) -> None:
    folders = parts.choose(RESULTS, words)
    parts.build_programs(RESULTS)
    for folder in folders:
        progress.note(f"== {folder.relative_to(ROOT)}")
        parts.remake(folder)
    with progress.step("Drawing the figures and tables"):
        names = [folder.name for folder in folders]
        tools.run([sys.executable, TABLES / "figures.py", RESULTS / "figures", *names])
        tools.run([sys.executable, TABLES])


def compare(words: list[str]) -> None:
    if words:
        raise BadInput(f"--check takes no {words[0]!r}: results/{check.SAMPLE_FILE} is its sample")
    stored = STORE.load([RESULTS / "builtin"])
    parts.build_programs(RESULTS)
    found = check.compare(parts.measure(RESULTS / check.SAMPLE_FILE), stored)
    print(check.summary(found))
    if moved := sum(bool(each.moved) for each in found):
        raise RunFailed(f"figures have moved in {moved} of {len(found)} records")
    print("No figure has moved.")


def main() -> None:
    engines, machines, names = parts.names(RESULTS)
    parser = argparse.ArgumentParser(
        "scripts/results",
        f"%(prog)s {'|'.join(engines)}... [{'|'.join(machines)}...] [PART...]\n"
        "       %(prog)s --check",
        __doc__,
        f"parts: {', '.join(names)}",
    )
    parser.add_argument("words", nargs="*", help="to name no machine or part is to name them all")
    parser.add_argument(
        "--check",
        action="store_true",
        help="rerun a sample of the built-in results, store nothing, and fail if a figure moved",
    )
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        (compare if options.check else remake)(options.words)
    except WrongpathError as error:
        parser.exit(error.exit_status, f"error: {error}\n")
    except OSError as error:
        parser.exit(1, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "interrupted\n")


if __name__ == "__main__":
    main()
