import random
import struct

from wrongpath.guest import Case


def make_case(generator: random.Random) -> Case:
    version, offset = generator.choice([(4, 20), (6, 40)])
    packet, header = bytes([version << 4]) + generator.randbytes(63), generator.randbytes(64)
    return Case(
        packet, struct.unpack_from("<I", header, offset)[0], {"headers": {bytes(4): header}}
    )
