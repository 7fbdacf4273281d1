"""The code that runs from reset to the kernel's entry.

The CPU has no EL2 or EL3, so it resets at EL1 with its MMU off and interrupts masked. gem5 puts
the device tree's address in x0 and the kernel's entry in x3. Linux's boot protocol only adds that
x1 to x3 be zero. That is short enough to encode here, so that no cross compiler is needed.
"""

import struct

_ADDRESS = 0x10
_CODE = (
    0xAA0303E4,  # mov x4, x3
    0xAA1F03E1,  # mov x1, xzr
    0xAA1F03E2,  # mov x2, xzr
    0xAA1F03E3,  # mov x3, xzr
    0xD61F0080,  # br  x4
)

_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_IDENTITY = b"\x7fELF\x02\x01\x01"  # 64 bits, little-endian, version 1
_ET_EXEC, _EM_AARCH64, _PT_LOAD, _PF_RX = 2, 183, 1, 5


def elf() -> bytes:
    """The stub as an executable of one segment."""
    code = struct.pack(f"<{len(_CODE)}I", *_CODE)
    tables = (_HEADER.size, _SEGMENT.size, 1, 0, 0, 0)
    header = _HEADER.pack(
        _IDENTITY, _ET_EXEC, _EM_AARCH64, 1, _ADDRESS, _HEADER.size, 0, 0, *tables
    )
    offset = _HEADER.size + _SEGMENT.size
    segment = _SEGMENT.pack(_PT_LOAD, _PF_RX, offset, _ADDRESS, _ADDRESS, len(code), len(code), 4)
    return header + segment + code
