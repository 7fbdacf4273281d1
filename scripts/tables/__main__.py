"""Fills the marked tables of the pages in results/ from the stored records.

`<!-- table beebox.micro builtin skylake -->` stands for `micro("builtin", "skylake")` of beebox.py.
"""

import argparse
import importlib
import re
from pathlib import Path

from cells import RESULTS

_BLOCK = re.compile(r"(<!-- table (\w+)\.(\w+)(.*?) -->\n).*?(<!-- end -->)", re.S)


def _filled(block: re.Match[str]) -> str:
    start, module, function, arguments, end = block.groups()
    table: str = getattr(importlib.import_module(module), function)(*arguments.split())
    return f"{start}{table}{end}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, default=sorted(RESULTS.glob("*.md")))
    for page in parser.parse_args().pages:
        page.write_text(_BLOCK.sub(_filled, page.read_text()))
