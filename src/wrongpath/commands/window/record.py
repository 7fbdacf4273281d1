"""The record of `window`."""

from wrongpath.model.record import Measurement


class Window(Measurement):
    COMMAND = "window"
    NAMED = ("trigger",)
    ASKED = ("padding",)

    trigger: str
    """`pht`, a mispredicted branch, or `stl`, a load that bypasses a store"""
    padding: str = "nop"
    """what follows the trigger: `nop`, `alu`, `dependent`, `load` or `store`"""
    window_instructions: int | None = None
    """dispatched on the wrong path before the squash; 0 if there was no squash"""
    window_uops: int | None = None
    """the same, in micro-ops"""
    window_cycles: int | None = None
    """from the trigger's dispatch to the squash; mostly the probe's own `chain_misses`"""
    chain_misses: int | None = None
    """the cache misses, one after the other, with which the probe delays its trigger"""
    limited_by: str | None = None
    """`resolution`, `rob`, `iq`, `lq`, `sq`, `registers` or `barrier`"""
    attacker_instructions: int | None = None
    """the longest padding, plus the gadget, that still leaked; null if none did"""
