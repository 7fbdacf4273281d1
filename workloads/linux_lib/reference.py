"""The expected output is that of the same C on the host."""

import hashlib
import random
import struct
from collections.abc import Callable

from wrongpath.guest import Case

INPUT_BYTES = 300
"""More than two blocks of each routine, and a part of another."""
JOB = struct.Struct("<Q48s1024s1024s")
HASHLIB = {"sha3": hashlib.sha3_256, "libsha256": hashlib.sha256}


def inputs(generator: random.Random, routine: str) -> tuple[bytes, bytes]:
    """The key and the input."""
    if routine == "polynomial":
        words = [generator.randrange(1, 10)]
        for degree in range(8, -1, -1):
            words += [degree, generator.getrandbits(20), 1000, generator.randrange(1, 10)]
        return struct.pack("<Q", generator.randrange(500, 2000)), struct.pack("<37Q", *words)
    if routine == "prime_numbers":
        return b"", struct.pack("<16H", *sorted(generator.sample(range(1000), 16)))
    return generator.randbytes(48), generator.randbytes(INPUT_BYTES)


def make_case(generator: random.Random, name: str, native: Callable[..., str]) -> Case:
    routine = name.replace("-", "_")
    key, data = inputs(generator, routine)
    output = bytes.fromhex(native(routine, key.hex(), data.hex()))
    if not output:
        raise ValueError(f"{name} fails on the host")
    if routine in HASHLIB and output != HASHLIB[routine](data).digest():
        raise ValueError(f"{name} on the host disagrees with hashlib")

    def jobs(result: bytes) -> dict[str, dict[bytes, bytes]]:
        return {"jobs": {bytes(4): JOB.pack(len(data), key, data, result)}}

    return Case(
        bytes(64), len(output), jobs(b""), f"run_{routine}", maps_after=lambda _: jobs(output)
    )
