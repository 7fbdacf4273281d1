import random

from wrongpath.guest import Case


def make_case(generator: random.Random) -> Case:
    packet = generator.randbytes(64)
    # The protocol is IPv4, in network byte order. The other four fields are zero.
    protocol = int.from_bytes(b"\x08\x00", "little")
    return Case(packet, (len(packet) << 16) + protocol)
