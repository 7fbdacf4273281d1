"""Each link type's packets as Ethernet frames. The numbers are those of tcpdump.org's LINKTYPE_."""

import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass

ETHERNET = 1

_IPV4, _IPV6 = b"\x08\x00", b"\x86\xdd"
_NO_ADDRESS = bytes(6)
"""That of Linux's loopback device, on which the frames are replayed."""
_FAMILIES = {2: _IPV4} | dict.fromkeys((10, 23, 24, 28, 30), _IPV6)
"""AF_INET6 differs between Linux, Windows, NetBSD, FreeBSD and macOS."""

_DESTINATIONS = {1: b"\xff" * 6, 2: b"\x01" + bytes(5)}
"""For a cooked packet that came by broadcast or by multicast."""
_WITHOUT_ETHER_TYPES = (770, 803, 824)
"""The devices whose cooked packets have none: Frame Relay, radiotap and netlink."""
_WITH_LENGTH = (1, 4)
"""The protocols of 802.3 and 802.2, whose frames have their length in place of a type."""
_FIRST_ETHER_TYPE = 0x600


@dataclass(frozen=True)
class Link:
    header_bytes: int
    """Its own, which the Ethernet header replaces."""
    ethernet_header: Callable[[bytes, int], bytes | None]
    """From a packet and the length of its payload. None if Ethernet does not carry the protocol."""


def _own(packet: bytes, _: int) -> bytes:
    return packet[:14]


def _made_up(ether_type: bytes | None) -> bytes | None:
    return ether_type and 2 * _NO_ADDRESS + ether_type


def _raw(packet: bytes, _: int) -> bytes | None:
    return _made_up({4: _IPV4, 6: _IPV6}.get(packet[0] >> 4))


def _loopback(packet: bytes, _: int) -> bytes | None:
    """The family is in the order of the host that took the capture, which the file may not have."""
    family = min(int.from_bytes(packet[:4], "little"), int.from_bytes(packet[:4], "big"))
    return _made_up(_FAMILIES.get(family))


def _cooked(device: int, way: int, source: bytes, protocol: int, length: int) -> bytes | None:
    if device in _WITHOUT_ETHER_TYPES:
        return None
    if protocol in _WITH_LENGTH and length < _FIRST_ETHER_TYPE:
        protocol = length
    elif protocol < _FIRST_ETHER_TYPE:
        return None
    addresses = _DESTINATIONS.get(way, _NO_ADDRESS) + (source if len(source) == 6 else _NO_ADDRESS)
    return addresses + protocol.to_bytes(2)


def _sll(packet: bytes, length: int) -> bytes | None:
    way, device, used, source, protocol = struct.unpack_from(">HHH8sH", packet)
    return _cooked(device, way, source[:used], protocol, length)


def _sll2(packet: bytes, length: int) -> bytes | None:
    protocol, device, way, used, source = struct.unpack_from(">H6xHBB8s", packet)
    return _cooked(device, way, source[:used], protocol, length)


LINKS: Mapping[int, Link] = {
    ETHERNET: Link(14, _own),
    113: Link(16, _sll),
    276: Link(20, _sll2),
    **dict.fromkeys((0, 108), Link(4, _loopback)),
    # Old files have the number that their system gives to raw IP: 12 or 14.
    **dict.fromkeys((101, 228, 229, 12, 14), Link(0, _raw)),
}
