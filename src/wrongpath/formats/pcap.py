"""The host's libpcap: it compiles and runs classic filters, and reads captures."""

import ctypes
import functools
import os
from collections.abc import Iterator
from pathlib import Path

from wrongpath.support import files, packages
from wrongpath.support.errors import BadInput, RunFailed
from wrongpath.support.files import read_limited

MAX_EXPRESSION_BYTES = 16 << 10
MAX_INSTRUCTIONS = 4096
"""Linux's limit for a classic filter."""
INSTRUCTION_BYTES = 8
MAX_CAPTURE_BYTES = 32 << 20
MAX_FRAMES = 8192
FRAME_BYTES = range(14, 2049)

_ETHERNET = 1
_END_OF_FILE = -2
_MESSAGE_BYTES = 256
_SNAPSHOT_BYTES = 262144
"""What tcpdump asks for, and so what a filter returns for a frame that it accepts."""
_NETMASK_UNKNOWN = 0xFFFFFFFF


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_uint), ("instructions", ctypes.c_void_p))


class _Header(ctypes.Structure):
    _fields_ = (("time", ctypes.c_long * 2), ("kept", ctypes.c_uint32), ("sent", ctypes.c_uint32))


def read_capture(path: Path) -> tuple[bytes, ...]:
    """The Ethernet frames of a pcap or pcapng file."""
    files.check_file(path, "the capture", MAX_CAPTURE_BYTES)
    library, message = _library(), ctypes.create_string_buffer(_MESSAGE_BYTES)
    # To libpcap, "-" is the standard input.
    handle = ctypes.c_void_p(library.pcap_open_offline(os.fsencode(path.absolute()), message))
    if not handle:
        cause = message.value.decode(errors="replace") if path.stat().st_size else "it is empty"
        raise BadInput(f"{path} is not a pcap or pcapng file: {cause}")
    try:
        if (link := library.pcap_datalink(handle)) != _ETHERNET:
            name = library.pcap_datalink_val_to_description(link) or f"number {link}".encode()
            raise BadInput(
                f"{path} has the link type {name.decode()}, and only Ethernet can be replayed; "
                "capture on one Ethernet or loopback device"
            )
        frames = tuple(_frames(path, handle))
    finally:
        library.pcap_close(handle)
    if not frames:
        raise BadInput(f"{path} holds no packet")
    return frames


def _frames(path: Path, handle: ctypes.c_void_p) -> Iterator[bytes]:
    library, header, data = _library(), ctypes.POINTER(_Header)(), ctypes.c_void_p()
    for number in range(1, MAX_FRAMES + 2):
        status = library.pcap_next_ex(handle, ctypes.byref(header), ctypes.byref(data))
        if status == _END_OF_FILE:
            return
        where = f"{path}: packet {number:,}"
        if status < 0:
            cause = library.pcap_geterr(handle).decode(errors="replace")
            raise BadInput(f"{where} cannot be read: {cause}")
        kept, sent = header.contents.kept, header.contents.sent
        if kept < sent:
            raise BadInput(f"{where} was cut to {kept} of its {sent} bytes; capture with -s 0")
        if kept not in FRAME_BYTES:
            low, high = FRAME_BYTES[0], FRAME_BYTES[-1]
            raise BadInput(f"{where} has {kept:,} bytes; a frame must have {low} to {high:,}")
        yield ctypes.string_at(data, kept)
    raise BadInput(f"{path} holds more than the limit of {MAX_FRAMES:,} packets")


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
    library.pcap_open_offline.restype = ctypes.c_void_p
    library.pcap_datalink_val_to_description.restype = ctypes.c_char_p
    library.pcap_geterr.restype = ctypes.c_char_p
    library.bpf_filter.restype = ctypes.c_uint
    return library
