"""Building the packets that workloads get."""

import random
import struct

ICMP, TCP, UDP = 1, 6, 17
IPV4, IPV6 = 0x0800, 0x86DD
LOOPBACK = bytes([127, 0, 0, 1])
SERVER_PORT = 5201
PAYLOAD_BYTES = 32


def checksum(data: bytes) -> int:
    """The Internet checksum of an even number of bytes."""
    total: int = sum(struct.unpack(f">{len(data) // 2}H", data))
    while total >> 16:
        total = (total & 0xFFFF) + (total >> 16)
    return total ^ 0xFFFF


def ethernet(ether_type: int, payload: bytes, addresses: bytes = bytes(12)) -> bytes:
    return addresses + struct.pack(">H", ether_type) + payload


def ip(source: bytes, destination: bytes, protocol: int, payload: bytes, hops: int = 64) -> bytes:
    """IPv4 or IPv6, by the addresses' length."""
    addresses = source + destination
    if len(source) == 16:
        return struct.pack(">IHBB", 6 << 28, len(payload), protocol, hops) + addresses + payload
    dont_fragment = 0x4000
    start = struct.pack(">BBHHHBB", 0x45, 0, 20 + len(payload), 0, dont_fragment, hops, protocol)
    return start + struct.pack(">H", checksum(start + addresses)) + addresses + payload


def udp(source_port: int, port: int, payload: bytes) -> bytes:
    """Without a checksum."""
    return struct.pack(">HHHH", source_port, port, 8 + len(payload), 0) + payload


def tcp(source_port: int, port: int, payload: bytes, *, syn: bool = False) -> bytes:
    """A SYN or an ACK, without a checksum."""
    flags = 0x02 if syn else 0x10
    return struct.pack(">HHIIBBHHH", source_port, port, 1, 1, 5 << 4, flags, 8192, 0, 0) + payload


def loopback_datagram(generator: random.Random) -> bytes:
    """The frame of a UDP datagram from an ephemeral port to SERVER_PORT."""
    datagram = udp(generator.randint(32768, 60999), SERVER_PORT, generator.randbytes(PAYLOAD_BYTES))
    return ethernet(IPV4, ip(LOOPBACK, LOOPBACK, UDP, datagram))


def is_loopback_datagram(frame: bytes) -> bool:
    """Whether a user without rights to low ports can make Linux send this frame."""
    if len(frame) < 42:
        return False
    source_port, port = struct.unpack_from(">HH", frame, 34)
    sent = ethernet(IPV4, ip(LOOPBACK, LOOPBACK, UDP, udp(source_port, port, frame[42:])))
    return frame == sent and source_port != port and min(source_port, port) >= 1024
