"""The run of a Linux program."""

from typing import Any

from wrongpath.analysis import common
from wrongpath.engines.base import RunResult
from wrongpath.guest import ExecObservation
from wrongpath.records import Exec


def measure(subject: Exec, seen: ExecObservation, result: RunResult) -> Exec:
    """Fill in `subject`, which says what ran."""
    fields: dict[str, Any] = common.guest_fields(seen.system) | {
        "exit_status": seen.exit_status if seen.signal is None else 128 + seen.signal,
        "signal": seen.signal,
        "stdout": seen.stdout.decode(errors="replace"),
        "stderr": seen.stderr.decode(errors="replace"),
        "stdout_bytes": seen.stdout_bytes,
        "stderr_bytes": seen.stderr_bytes,
        "approximations": [
            f"{name} holds only the first {len(kept):,} of {written:,} bytes"
            for name, kept, written in (
                ("stdout", seen.stdout, seen.stdout_bytes),
                ("stderr", seen.stderr, seen.stderr_bytes),
            )
            if len(kept) < written
        ],
    }
    if result.instructions is not None:
        (region,) = common.regions(result, seen.region)
        fields |= region.model_dump(include={"instructions", "cycles", "counters"})
    return subject.model_copy(update=fields)
