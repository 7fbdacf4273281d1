"""Writing captures, from the two formats' specifications."""

import struct

from wrongpath.guest import packets


def datagram(source, port, payload=b"hello"):
    segment = packets.udp(40000, port, payload)
    inside = packets.ip(bytes(source), bytes([10, 9, 9, 9]), packets.UDP, segment)
    return packets.ethernet(packets.IPV4, inside)


def pcap(frames, link_type=1, order="<", magic=0xA1B2C3D4, snapshot=262144, more=b""):
    """`more` follows each record's usual header."""
    head = struct.pack(f"{order}IHHiIII", magic, 2, 4, 0, 0, snapshot, link_type)
    return head + b"".join(
        struct.pack(f"{order}4I", 0, 0, len(frame[:snapshot]), len(frame)) + more + frame[:snapshot]
        for frame in frames
    )


def block(kind, fields, *values, data=b"", comment=b"", order="<"):
    body = _aligned(struct.pack(order + fields, *values) + data)
    if comment:
        body += _aligned(struct.pack(f"{order}HH", 1, len(comment)) + comment) + bytes(4)
    length = struct.pack(f"{order}I", len(body) + 12)
    return struct.pack(f"{order}I", kind) + length + body + length


def _aligned(data):
    return data + bytes(-len(data) % 4)


def section(order="<"):
    return block(0x0A0D0D0A, "IHHq", 0x1A2B3C4D, 1, 0, -1, comment=b"a test", order=order)


def interface(link_type=1, snapshot=262144, order="<"):
    return block(1, "HHI", link_type, 0, snapshot, order=order)


def packet(frame, number=0, snapshot=None, **options):
    kept = frame[:snapshot]
    return block(6, "5I", number, 0, 0, len(kept), len(frame), data=kept, **options)


def pcapng(frames, link_type=1, order="<"):
    packets = (packet(frame, order=order) for frame in frames)
    return section(order) + interface(link_type, order=order) + b"".join(packets)


def sll(frame, way=0, device=1):
    """An Ethernet frame, as `tcpdump -i any -y LINUX_SLL` has it."""
    return struct.pack(">HHH8s", way, device, 6, frame[6:12]) + frame[12:]


def sll2(frame, way=0, device=1):
    return frame[12:14] + struct.pack(">HIHBB8s", 0, 2, device, way, 6, frame[6:12]) + frame[14:]
