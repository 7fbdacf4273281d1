"""A stamp on each checkpoint. gem5 itself would restore a foreign one, and go wrong later."""

import hashlib
import json
from pathlib import Path
from typing import Any

from arm64 import features
from machine import Machine, Refused

FORMAT = 1
_STAMP_FILE = "wrongpath.json"


def stamp(machine: Machine, kernel: Path, gem5_version: str) -> dict[str, Any]:
    """All that a restore must have in common with the boot."""
    keys = ("core.clock_mhz", "memory.size_mib", "timer.counter_mhz")
    return {
        "format": FORMAT,
        "gem5 version": gem5_version,
        "kernel": hashlib.sha256(kernel.read_bytes()).hexdigest(),
        **{key: machine.count(key) for key in keys},
        **features.chosen(machine),
    }


def write_stamp(checkpoint: Path, fields: dict[str, Any]) -> None:
    (checkpoint / _STAMP_FILE).write_text(json.dumps(fields, indent=1) + "\n")


def check_stamp(checkpoint: Path, fields: dict[str, Any]) -> None:
    try:
        found = dict(json.loads((checkpoint / _STAMP_FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise Refused(f"{checkpoint} is not a checkpoint that `boot` made on gem5") from None
    for key, value in fields.items():
        if found.get(key) != value:
            raise Refused(f"the checkpoint's {key} is {found.get(key)}, but this run's is {value}")
