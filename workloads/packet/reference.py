import random
import struct

from wrongpath.guest import Case


def make_case(generator: random.Random) -> Case:
    packet = generator.randbytes(150)
    return Case(packet, sum(struct.unpack(">75H", packet)))
