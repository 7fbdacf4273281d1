"""Writing captures, from the two formats' specifications."""

import struct

from wrongpath.guest import packets


def datagram(source, port, payload=b"hello"):
    segment = packets.udp(40000, port, payload)
    inside = packets.ip(bytes(source), bytes([10, 9, 9, 9]), packets.UDP, segment)
    return packets.ethernet(packets.IPV4, inside)


def pcap(frames, link_type=1, order="<", missing=0):
    head = struct.pack(f"{order}IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, link_type)
    return head + b"".join(
        struct.pack(f"{order}4I", 0, 0, len(frame), len(frame) + missing) + frame
        for frame in frames
    )


def pcapng(frames, link_type=1):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        length = struct.pack("<I", len(body) + 12)
        return struct.pack("<I", kind) + length + body + length

    blocks = [
        block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)),
        block(1, struct.pack("<HHI", link_type, 0, 262144)),
    ]
    blocks += [block(6, struct.pack("<5I", 0, 0, 0, len(f), len(f)) + f) for f in frames]
    return b"".join(blocks)
