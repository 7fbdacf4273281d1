import random
import struct

from wrongpath.guest import Case
from wrongpath.guest.packets import UDP, loopback_datagram

PACKET_HOST, LOOPBACK_DEVICE = 0, 1


def make_case(generator: random.Random) -> Case:
    frame = loopback_datagram(generator)
    addresses_and_ports = frame[26:38]
    flow = addresses_and_ports + struct.pack("<III", UDP, PACKET_HOST, LOOPBACK_DEVICE)
    return Case(
        frame,
        len(frame),
        maps_after=lambda runs: {"flows": {struct.pack("<I", run): flow for run in range(runs)}},
    )
