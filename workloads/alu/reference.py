import random

from wrongpath.guest import Case


def make_case(generator: random.Random) -> Case:
    packet = generator.randbytes(64)
    value = int.from_bytes(packet[:4], "big")
    for step in range(16):
        value = ((value ^ value >> 7) * 40503 + step) % 2**64
    return Case(packet, value >> 32)
