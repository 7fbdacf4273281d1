import random
import struct

from wrongpath.guest import Case
from wrongpath.guest.packets import loopback_datagram

FLOOD_PACKETS = 1000
KEY = bytes(4)


def make_case(generator: random.Random) -> Case:
    """The flood is under way, so every packet is reported."""
    earlier = generator.randint(FLOOD_PACKETS, 1 << 32)

    def state(runs: int) -> dict[str, dict[bytes, bytes]]:
        return {"burst": {KEY: struct.pack("<Q", earlier + runs)}, "arrival": {KEY: bytes(8)}}

    def maps_after(runs: int) -> dict[str, dict[bytes, bytes]]:
        alerts = {struct.pack("<I", n): struct.pack("<Q4x", earlier + n + 1) for n in range(runs)}
        return state(runs) | {"alerts": alerts}

    return Case(loopback_datagram(generator), 0, state(0), maps_after=maps_after)
