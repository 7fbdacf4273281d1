import random
import struct

from wrongpath.guest import Case


def make_case(generator: random.Random) -> Case:
    packet = generator.randbytes(64)
    bits, _, value = struct.unpack_from(">III", packet)
    for i in range(32):
        value = value + 2 * i + 1 if bits >> i & 1 else value ^ 0x5BD1 << i // 2
    return Case(packet, value % 2**32)
