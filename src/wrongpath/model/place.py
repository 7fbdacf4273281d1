"""An instruction, as records name it."""

from wrongpath.model.record import Fields


class Place(Fields):
    """An instruction. In a helper, the fields of BPF are those of the call, where that is known."""

    program: str | None = None
    """the function in the object; `gadget` for a PoC"""
    bpf_index: int | None = None
    """in that program as loaded; null in a prologue or an epilogue, and in a classic filter"""
    bpf: str | None = None
    """that instruction"""
    line: str | None = None
    """as `file.c:12`, if the object was compiled with `-g`"""
    source: str | None = None
    """that line's text"""
    helper: str | None = None
    """the kernel's symbol and an offset, if it is outside the program"""
    address: str | None = None
    """of the native instruction, in hex"""
    native: str | None = None
    """that instruction"""
