"""shrink.py FOLDER stores the records and the figures under it in fewer bytes.

Records lose only their blanks. A figure keeps its size, and gets a palette of 256 colours.
"""

import json
import sys
from pathlib import Path

from PIL import Image


def shrink_records(path: Path) -> None:
    lines = (json.dumps(record, separators=(",", ":")) for record in json.loads(path.read_text()))
    path.write_text("[\n" + ",\n".join(lines) + "\n]\n")


def shrink_figure(path: Path) -> None:
    with Image.open(path) as image:
        if image.mode == "P":
            return
        colours = image.convert("RGB")
    colours.quantize(method=Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def shrink(folder: Path) -> None:
    for path in folder.rglob("records.json"):
        shrink_records(path)
    for path in folder.rglob("*.png"):
        shrink_figure(path)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        print("usage: scripts/shrink.py FOLDER", file=sys.stderr)
        sys.exit(2)
    shrink(Path(sys.argv[1]))
