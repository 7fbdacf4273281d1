"""The host's libpcap: it compiles and runs classic filters, and names link types."""

import ctypes
import functools
from pathlib import Path

from wrongpath.support import packages
from wrongpath.support.errors import BadInput, RunFailed
from wrongpath.support.files import read_limited

MAX_EXPRESSION_BYTES = 16 << 10
MAX_INSTRUCTIONS = 4096
"""Linux's limit for a classic filter."""
INSTRUCTION_BYTES = 8

_ETHERNET = 1
_SNAPSHOT_BYTES = 262144
"""What tcpdump asks for, and so what a filter returns for a frame that it accepts."""
_NETMASK_UNKNOWN = 0xFFFFFFFF


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_uint), ("instructions", ctypes.c_void_p))


def link_name(link_type: int) -> str:
    name: bytes | None = _library().pcap_datalink_val_to_description(link_type)
    return name.decode() if name else f"number {link_type}"


def read_filter(path: Path) -> bytes:
    """The instructions for the pcap expression in this file, where `#` starts a comment."""
    text = read_limited(path, "filter", MAX_EXPRESSION_BYTES)
    expression = b" ".join(line.partition(b"#")[0] for line in text.splitlines()).strip()
    if not expression or b"\0" in expression:
        raise BadInput(f"{path} holds no pcap expression")
    try:
        code = _compile(expression)
    except ValueError as error:
        raise BadInput(f"{path} does not compile: {error}") from error
    if (length := len(code) // INSTRUCTION_BYTES) > MAX_INSTRUCTIONS:
        raise BadInput(f"{path} gives {length:,} instructions; Linux takes {MAX_INSTRUCTIONS:,}")
    return code


def run_filter(code: bytes, frame: bytes) -> int:
    """What libpcap's own interpreter returns."""
    return int(_library().bpf_filter(code, frame, len(frame), len(frame)))


@functools.cache
def _compile(expression: bytes) -> bytes:
    library, program = _library(), _Program()
    handle = ctypes.c_void_p(library.pcap_open_dead(_ETHERNET, _SNAPSHOT_BYTES))
    try:
        mask, optimise = ctypes.c_uint32(_NETMASK_UNKNOWN), 1
        if library.pcap_compile(handle, ctypes.byref(program), expression, optimise, mask):
            raise ValueError(library.pcap_geterr(handle).decode(errors="replace"))
        return ctypes.string_at(program.instructions, program.length * INSTRUCTION_BYTES)
    finally:
        library.pcap_freecode(ctypes.byref(program))
        library.pcap_close(handle)


@functools.cache
def _library() -> ctypes.CDLL:
    packages.provide()
    try:
        library = ctypes.CDLL("libpcap.so.0.8")
    except OSError as error:
        raise RunFailed("libpcap is not installed: apt-get install libpcap0.8") from error
    library.pcap_open_dead.restype = ctypes.c_void_p
    library.pcap_datalink_val_to_description.restype = ctypes.c_char_p
    library.pcap_geterr.restype = ctypes.c_char_p
    library.bpf_filter.restype = ctypes.c_uint
    return library
