"""The record of a sweep's search."""

from typing import Literal

from wrongpath.model.capture import Capture
from wrongpath.model.record import Measurement


class Search(Measurement):
    COMMAND = "search"
    NAMED = ("subject",)
    ASKED = ("search", "against", "key", "low", "high", "mode", "runs", "inputs")

    search: Literal["smallest", "crossover"]
    """`smallest` or `crossover`. The context is that of the probe at `low`"""
    subject: str
    """the PoC, or the workload and its case"""
    against: str | None = None
    """in a crossover, the mitigation that `mitigation` is compared with"""
    mode: str | None = None
    """in a crossover, as in `bench`"""
    runs: int | None = None
    """the same"""
    layouts: int | None = None
    """the same"""
    inputs: str | None = None
    """the same"""
    capture: Capture | None = None
    """the same"""
    key: str
    """the machine key or gem5 parameter that was searched"""
    low: int
    """the least of its values"""
    high: int
    """the greatest"""
    measured: list[int]
    """those that were measured, each of which has a record of its own"""
    found: int | None = None
    """the first that leaks, or at which the other is cheaper; null if no probe clearly did"""
    previous: int | None = None
    """the value before it, which was measured too"""
    outcome_before: str | None = None
    """the verdict there, or which is cheaper"""
    outcome_from: str | None = None
    """the same at `found`"""
    reason: str | None = None
    """why nothing was found, or why the answer needs care"""
