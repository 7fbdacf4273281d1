"""Storing records and figures in few enough bytes for a repository."""

import gzip
import io
import json
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from wrongpath.model.record import Record
from wrongpath.support import files

MAX_PLAIN_BYTES = 1 << 20


def store_records(records: Sequence[Record], folder: Path) -> None:
    """In place of the folder's. They lose the verifier's logs, which quote programs' sources."""
    kept = (each | {"log": None} if "log" in each else each for each in records)
    lines = (json.dumps(record, separators=(",", ":")) for record in kept)
    text = ("[\n" + ",\n".join(lines) + "\n]\n").encode()
    plain, packed = folder / "records.json", folder / "records.json.gz"
    if len(text) > MAX_PLAIN_BYTES:
        files.write_atomically(packed, gzip.compress(text, mtime=0))
        plain.unlink(missing_ok=True)
    else:
        files.write_atomically(plain, text)
        packed.unlink(missing_ok=True)


def store_figure(png: bytes, path: Path) -> None:
    """It keeps its size, and gets a palette of 256 colours."""
    colours = Image.open(io.BytesIO(png)).convert("RGB")
    path.parent.mkdir(parents=True, exist_ok=True)
    colours.quantize(method=Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
