import random
import struct

from wrongpath.guest import Case

ENTRIES = 64


def make_case(generator: random.Random, name: str) -> Case:
    packet = generator.randbytes(64)
    entries = [generator.randbytes(8) for _ in range(ENTRIES)]
    value = int.from_bytes(packet[:4], "big")
    for _ in range(int(name.partition("-")[2])):
        value += int.from_bytes(entries[(value >> 8) % ENTRIES], "little")
    maps = {
        "words": {bytes(4): b"".join(entries)},
        "table": {struct.pack("<I", key): entry for key, entry in enumerate(entries)},
    }
    return Case(packet, value % 2**32, maps, name.replace("-", "_"))
