import random

from wrongpath.guest import Case


def make_case(generator: random.Random) -> Case:
    packet = generator.randbytes(64)
    first = int.from_bytes(packet[:4], "big")
    return Case(packet, sum(first + i for i in range(16)) % 2**32)
