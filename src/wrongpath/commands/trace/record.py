"""The record of `trace`."""

from typing import Literal

from wrongpath.model.capture import Capture
from wrongpath.model.place import Place
from wrongpath.model.record import Fields, Inspected

EventKind = Literal[
    "misprediction",
    "bypass",
    "store",
    "secret",
    "miss",
    "fill",
    "squash",
    "barrier",
    "drained",
    "resumed",
]


class Event(Fields):
    cycle: int
    """since the fetch of the episode's branch, load or barrier"""
    kind: EventKind
    """such as `misprediction`, `secret`, `miss`, `fill`, `squash` or `barrier`"""
    text: str
    """the same in words"""
    uop: int
    """counted from the same micro-op"""
    place: Place
    """its instruction"""


class PipelineRow(Fields):
    """One micro-op. The cycles count as those of an event; a stage that it missed is null."""

    uop: int
    """as in an event"""
    place: Place
    """its instruction"""
    fetch: int
    """the cycle of its fetch"""
    dispatch: int | None
    """into the ROB"""
    issue: int | None
    """when it began to execute"""
    done: int | None
    """when it had its result; a squashed load's line may come after its `end`"""
    end: int
    """when it committed or was squashed"""
    squashed: bool
    """which of the two"""


class Trace(Inspected):
    COMMAND = "trace"
    ASKED = ("inputs", "barrier_at")

    capture: Capture | None = None
    """as in `bench`"""
    barrier_at: int | None = None
    """the option `--barrier-at`"""
    episode: Literal["leak", "wrong-path", "barrier"] | None = None
    """`leak`, a wrong path that reads the secret; `wrong-path`; `barrier`; or null"""
    events: list[Event] | None = None
    """in order"""
    pipeline: list[PipelineRow] | None = None
    """the micro-ops round them"""
    traced_uops: int | None = None
    """all that the engine traced"""
    konata: str | None = None
    """the path in `--out` of the file for Konata, which has them all"""
    konata_uop: int | None = None
    """the number there of micro-op 0"""
    konata_cycle: int | None = None
    """the cycle that Konata shows for cycle 0; it counts from the file's first fetch"""
