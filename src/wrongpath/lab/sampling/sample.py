"""A sample, as records hold it."""

from wrongpath.model.record import Fields


class Sample(Fields):
    """One interval that ran in detail."""

    interval: int
    """its number, from 0"""
    weight: float
    """the share of the run that it stands for; 0 for a check"""
    pc: str | None
    """of its first instruction in the profile, in hex"""
    start_pc: str | None
    """of the first instruction that was measured"""
    drift: int
    """the instructions that it waited for `pc`, where timing changed the path in the warm-up"""
    instructions: int
    """those measured"""
    cpi: float
    """cycles for each of them"""
