"""The packets of a pcap or pcapng file, one at a time.

libpcap refuses a pcapng file whose interfaces differ in link type or snapshot length, or whose
sections differ in byte order. Wireshark and mergecap write such files.
"""

import gzip
import io
import struct
import zlib
from collections.abc import Callable, Generator, Iterator
from pathlib import Path

from wrongpath.support.errors import BadInput

Packet = tuple[int, bytes, int]
"""Its link type, the bytes that were kept, and its length before it was cut."""
_Read = Callable[[int], bytes]

_GZIP = b"\x1f\x8b"
_OTHER_PACKERS = {b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4", b"\xfd7zX": "xz"}
_OTHER_PACKERS |= {b"BZh9": "bzip2", b"PK\x03\x04": "zip"}

_PCAP_MAGICS = {
    struct.pack(f"{order}I", magic): (order, record_bytes)
    # With microseconds, with nanoseconds, and the "modified" format.
    for magic, record_bytes in ((0xA1B2C3D4, 16), (0xA1B23C4D, 16), (0xA1B2CD34, 24))
    for order in "<>"
}
_USUAL_SNAPSHOT_BYTES = 262144
"""Some writers state a snapshot length that they do not keep to."""
_MAX_RECORD_BYTES = 16 << 20

_SECTION = b"\n\r\r\n"
_BYTE_ORDERS = {struct.pack(f"{order}I", 0x1A2B3C4D): order for order in "<>"}
_INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 1, 2, 3, 6
_MAX_OTHER_BLOCKS = 1_000_000


class Unfinished(Exception):
    """The file ends in the middle of a record, as when its writer was killed."""


def read_packets(path: Path) -> Generator[Packet, None, None]:
    """The file may be packed with gzip, whatever its name."""
    try:
        with io.BufferedReader(io.FileIO(path), 1 << 20) as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP) else file
            yield from _reader(path, stream)
    except EOFError as error:
        raise Unfinished from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise BadInput(f"{path} cannot be unpacked: {error}") from error
    except OSError as error:
        raise BadInput(f"cannot read the capture {path}: {error.strerror}") from error
    except struct.error as error:
        raise BadInput(f"{path} is damaged: a block is too short for its fields") from error
    except ValueError as error:
        raise BadInput(f"{path} is damaged: {error}") from error


def _reader(path: Path, stream: io.BufferedIOBase) -> Iterator[Packet]:
    magic = stream.read(4)
    if magic in _PCAP_MAGICS:
        return _pcap(stream.read, *_PCAP_MAGICS[magic])
    if magic == _SECTION:
        return _pcapng(stream.read)
    if packer := _OTHER_PACKERS.get(magic):
        raise BadInput(f"{path} is packed with {packer}, and only gzip can be read; unpack it")
    cause = "save it as one, as with tcpdump -w" if magic else "it is empty"
    raise BadInput(f"{path} is not a pcap or pcapng file: {cause}")


def _whole(data: bytes, wanted: int) -> bytes:
    if len(data) < wanted:
        raise Unfinished
    return data


def _pcap(read: _Read, order: str, record_bytes: int) -> Iterator[Packet]:
    version, snapshot, link = struct.unpack(f"{order}H10xII", _whole(read(20), 20))
    if version != 2:
        raise ValueError(f"it claims version {version} of pcap, not 2")
    link &= 0xFFFF  # The upper bits describe a frame check sequence.
    most = min(max(snapshot, _USUAL_SNAPSHOT_BYTES), _MAX_RECORD_BYTES)
    lengths, number = struct.Struct(f"{order}8xII").unpack_from, 0
    while head := read(record_bytes):
        number += 1
        kept, sent = lengths(_whole(head, record_bytes))
        if kept > most:
            raise ValueError(f"frame {number:,} claims to have {kept:,} bytes")
        yield link, _whole(read(kept), kept), sent


def _blocks(read: _Read) -> Iterator[tuple[str, int, bytes]]:
    """Each one's byte order and type, and what follows its length. The first type is read."""
    head, order, number = _SECTION + read(4), "", 0
    while head:
        number += 1
        start = b""
        if _whole(head, 8).startswith(_SECTION):
            start = _whole(read(4), 4)
            if not (order := _BYTE_ORDERS.get(start, "")):
                raise ValueError(f"block {number:,} starts a section, and gives no byte order")
        kind, length = struct.unpack(order + "II", head)
        if length % 4 or not 12 + len(start) <= length <= _MAX_RECORD_BYTES:
            raise ValueError(f"block {number:,} claims to have {length:,} bytes")
        body = _whole(start + read(length - 8 - len(start)), length - 8)
        if body[-4:] != head[4:]:
            raise ValueError(f"the two lengths of block {number:,} differ")
        yield order, kind, body
        head = read(8)


def _pcapng(read: _Read) -> Iterator[Packet]:
    interfaces: list[tuple[int, int]] = []
    others = 0
    for number, (order, kind, body) in enumerate(_blocks(read), 1):
        if kind in (_PACKET, _OLD_PACKET):
            fields = "I8xII" if kind == _PACKET else "H10xII"
            start, (interface, kept, sent) = 20, struct.unpack_from(order + fields, body)
        elif kind == _SIMPLE_PACKET:
            start, interface, (sent,) = 4, 0, struct.unpack_from(order + "I", body)
            kept = min(sent, interfaces[0][1] or sent) if interfaces else 0
        else:
            if (others := others + 1) > _MAX_OTHER_BLOCKS:
                raise ValueError(f"over {_MAX_OTHER_BLOCKS:,} of its blocks hold no frame")
            _describe(interfaces, order, kind, body)
            continue
        if interface >= len(interfaces):
            raise ValueError(f"block {number:,} is of interface {interface}, which it lacks")
        if start + kept > len(body) - 4:
            raise ValueError(f"block {number:,} is too short for its frame of {kept:,} bytes")
        yield interfaces[interface][0], body[start : start + kept], sent


def _describe(interfaces: list[tuple[int, int]], order: str, kind: int, body: bytes) -> None:
    """Keeps the link type and the snapshot length of each interface of the current section."""
    if kind == _INTERFACE:
        link, snapshot = struct.unpack_from(f"{order}H2xI4x", body)
        interfaces.append((link, snapshot))
    elif kind == int.from_bytes(_SECTION):
        if (version := struct.unpack_from(f"{order}4xH", body)[0]) != 1:
            raise ValueError(f"it claims version {version} of pcapng, not 1")
        interfaces.clear()
