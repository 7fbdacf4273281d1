import random

from wrongpath.guest import Case


def make_case(generator: random.Random) -> Case:
    packet = generator.randbytes(64)
    return Case(packet, sum(1 << i for i in range(23) if len(packet) <= 20 + 4 * i))
