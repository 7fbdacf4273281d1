"""SimPoint 3.2's files: block vectors (.bb), chosen intervals (.simpoints) and their .weights."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wrongpath.support import files
from wrongpath.support.errors import BadInput

MAX_INTERVALS = 100_000
MAX_POINTS = 1000
MAX_VECTORS_BYTES = 1 << 30
_MAX_LIST_BYTES = 1 << 20
# Published weights often have only three or four digits.
_WEIGHT_TOLERANCE = 0.005

_WHOLE = "[0-9]{1,15}"
_NUMBER = r"(?:[0-9]{1,30}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?"
_VECTOR = re.compile(rf"T(?:\s*:{_WHOLE}:{_NUMBER})++")


@dataclass(frozen=True)
class Vector:
    """The instructions that each block ran in one interval."""

    blocks: NDArray[np.int64]
    counts: NDArray[np.float64]


@dataclass(frozen=True)
class Choice:
    """The interval that stands for a cluster, and the cluster's share of the run."""

    interval: int
    cluster: int
    weight: float


def read_vectors(path: Path) -> list[Vector]:
    """A .bb file, which may be compressed with gzip, as gem5 leaves it."""
    vectors: list[Vector] = []
    text = files.read_text(path, "the file of block vectors", MAX_VECTORS_BYTES)
    for where, line in _lines(path, text):
        if not line.startswith("T"):
            # Other profilers add lines of their own, which SimPoint skips. Not so half a vector.
            if re.search(rf":{_WHOLE}:[0-9]", line) and not line.startswith(("F:", "M:", "S:")):
                raise BadInput(f"{where}: a vector must start with T, not {line[:30]!r}")
            continue
        if not _VECTOR.fullmatch(line):
            raise BadInput(f"{where}: expected T:BLOCK:COUNT :BLOCK:COUNT ..., not {line[:60]!r}")
        numbers = np.array(line[1:].replace(":", " ").split(), dtype=np.float64)
        vector = Vector(numbers[::2].astype(np.int64), numbers[1::2])
        if not vector.counts.any():
            raise BadInput(f"{where}: every count is 0")
        if len(vectors) == MAX_INTERVALS:
            raise BadInput(f"{path} has more than the limit of {MAX_INTERVALS:,} vectors")
        vectors.append(vector)
    if not vectors:
        raise BadInput(f"{path} holds no block vectors: no line starts with T")
    return vectors


def write_vectors(path: Path, vectors: Sequence[Vector]) -> None:
    with path.open("w") as file:
        for vector in vectors:
            pairs = zip(vector.blocks.tolist(), vector.counts.tolist(), strict=True)
            file.write("T" + "".join(f":{block}:{count:.15g} " for block, count in pairs) + "\n")


def read_choices(simpoints: Path, weights: Path) -> list[Choice]:
    """The two files are joined by their clusters. The weights are scaled to sum to exactly 1."""
    intervals = _by_cluster(simpoints, "INTERVAL", _WHOLE)
    shares = _by_cluster(weights, "WEIGHT", _NUMBER)
    for cluster in sorted(intervals.keys() ^ shares.keys()):
        has, lacks = (simpoints, weights) if cluster in intervals else (weights, simpoints)
        raise BadInput(f"{has} has cluster {cluster}, and {lacks} does not")
    if len(set(intervals.values())) < len(intervals):
        raise BadInput(f"{simpoints} names the same interval for two clusters")
    total = math.fsum(shares.values())
    if abs(total - 1) > _WEIGHT_TOLERANCE:
        raise BadInput(f"the weights in {weights} sum to {total:g}, not to 1")
    return [
        Choice(int(interval), cluster, shares[cluster] / total)
        for cluster, interval in sorted(intervals.items())
    ]


def write_choices(simpoints: Path, weights: Path, choices: Sequence[Choice]) -> None:
    simpoints.write_text("".join(f"{each.interval} {each.cluster}\n" for each in choices))
    weights.write_text("".join(f"{each.weight!r} {each.cluster}\n" for each in choices))


def _lines(path: Path, text: str) -> Iterator[tuple[str, str]]:
    """Each line that holds more than a comment, and where it is."""
    for number, line in enumerate(text.split("\n"), 1):
        if content := line.partition("#")[0].strip():
            yield f"{path}, line {number}", content


def _by_cluster(path: Path, name: str, pattern: str) -> dict[int, float]:
    found: dict[int, float] = {}
    text = files.read_text(path, f"the file of {name.lower()}s", _MAX_LIST_BYTES)
    for where, line in _lines(path, text):
        if not (match := re.fullmatch(rf"({pattern})\s+({_WHOLE})", line)):
            raise BadInput(f"{where}: expected {name} CLUSTER, not {line[:60]!r}")
        if int(match[2]) in found:
            raise BadInput(f"{where}: cluster {match[2]} comes twice")
        found[int(match[2])] = float(match[1])
    if not 1 <= len(found) <= MAX_POINTS:
        raise BadInput(f"{path} has {len(found):,} clusters; it must have 1 to {MAX_POINTS:,}")
    return found
