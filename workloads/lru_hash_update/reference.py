import random
import struct

from wrongpath.guest import Case


def make_case(generator: random.Random) -> Case:
    table = {key: generator.getrandbits(64) for key in generator.sample(range(2**32), 64)}
    key = generator.choice(list(table))
    packet = struct.pack(">I", key) + generator.randbytes(60)
    entries = {struct.pack("<I", k): struct.pack("<Q", v) for k, v in table.items()}
    return Case(packet, int.from_bytes(packet[4:8], "big"), {"table": entries})
