"""The balancer's maps and frames, and what it must make of them: verdict, frame and counters.

docs/reference/workloads.md lists where this program departs from Katran.
"""

import random
import struct
from dataclasses import dataclass

from wrongpath.guest import Case
from wrongpath.guest.packets import ICMP, IPV4, IPV6, TCP, UDP, checksum, ethernet, ip, tcp, udp

XDP_DROP, XDP_PASS, XDP_TX = 1, 2, 3
ICMPV6 = 59
"""The program's number for it. Everyone else's is 58."""
SERVICES, REALS, FLOWS = 16, 40, 64
TOTALS, TCP_MISSES, NEW_FLOWS = 512, 513, 514
"""Entries of `stats`, after those of the services."""
LONG_AGO = 1 << 63
HOPS = 4


@dataclass(frozen=True)
class Flow:
    source: bytes
    destination: bytes
    source_port: int
    port: int
    protocol: int

    @property
    def key(self) -> bytes:
        ends = (self.source, self.destination, self.source_port, self.port)
        return struct.pack(">16s16sHHB3x", *ends, self.protocol)

    @property
    def service_key(self) -> bytes:
        return struct.pack(">16sH2xB3x", self.destination, self.port, self.protocol)


def u32(number: int) -> bytes:
    return struct.pack("<I", number)


class Balancer:
    """Filled maps for one version of IP, and the cases on them."""

    def __init__(self, generator: random.Random, *, v6: bool) -> None:
        self.generator, self.v6 = generator, v6
        self.macs, self.gateway = generator.randbytes(12), generator.randbytes(6)
        self.payload = generator.randbytes(32)
        self.reals = [self.address() for _ in range(REALS)]
        self.ring = [generator.randrange(1, REALS) for _ in range(2 * SERVICES)]
        self.services: dict[bytes, int] = {}
        self.table: dict[bytes, bytes] = {}
        # Others' traffic. The case adds the last service.
        for number in range(SERVICES - 1):
            self.services[self.flow(TCP).service_key] = number
        for _ in range(FLOWS - 1):
            self.remember(self.flow(TCP))

    def address(self) -> bytes:
        return self.generator.randbytes(16 if self.v6 else 4)

    def flow(self, protocol: int) -> Flow:
        port = self.generator.randint(32768, 60999)
        return Flow(self.address(), self.address(), port, 443, protocol)

    def hashable_flow(self, protocol: int) -> Flow:
        """The program drops a flow that it has to hash, unless the hash is that of these zeros."""
        destination = self.address()
        return Flow(bytes(len(destination)), destination, 0, 0, protocol)

    def remember(self, flow: Flow) -> int:
        real = self.generator.choice([n for n in range(REALS) if n != self.ring[-1]])
        self.table[flow.key] = struct.pack("<I4xQ", real, LONG_AGO)
        return real

    def packet(self, flow: Flow, *, syn: bool = False) -> bytes:
        ports = (flow.source_port, flow.port)
        if flow.protocol == TCP:
            segment = tcp(*ports, b"" if syn else self.payload, syn=syn)
        else:
            segment = udp(*ports, self.payload)
        return ip(flow.source, flow.destination, flow.protocol, segment)

    def frame(self, packet: bytes) -> bytes:
        return ethernet(IPV6 if self.v6 else IPV4, packet, self.macs)

    def case(self, packet: bytes, verdict: int, output: bytes, counts: dict) -> Case:
        """`counts` has what one run adds to v1 and v2 of some entries of `stats`."""
        maps = {
            "vip_map": {key: struct.pack("<II", 0, n) for key, n in self.services.items()},
            "lru_cache": self.table,
            "ch_rings": {u32(place): u32(real) for place, real in enumerate(self.ring)},
            "reals": {u32(n): struct.pack("<16sB3x", a, self.v6) for n, a in enumerate(self.reals)},
            "ctl_array": {u32(0): self.gateway + bytes(2)},
        }

        def after(runs: int) -> dict:
            stats = {
                u32(n): struct.pack("<QQ", v2 * runs, v1 * runs) for n, (v1, v2) in counts.items()
            }
            return {**maps, "stats": stats}

        program = "balancer_ingress_v6" if self.v6 else "balancer_ingress_v4"
        return Case(self.frame(packet), verdict, maps, program, output, after)

    def forwarded(self, flow: Flow, packet: bytes, real: int, counts: dict) -> Case:
        """The program ends by writing the real server's address over the frame, and dropping it."""
        self.services[flow.service_key] = SERVICES - 1
        wrap = self.wrapped_in_v6 if self.v6 else self.wrapped_in_v4
        output = self.reals[real][:4] + wrap(flow, packet, self.reals[real])[4:]
        counted_bytes = len(packet) - 40 if self.v6 else len(packet)
        return self.case(packet, XDP_DROP, output, {SERVICES - 1: (1, counted_bytes), **counts})

    def wrapped_in_v6(self, flow: Flow, packet: bytes, real: bytes) -> bytes:
        (last_word,) = struct.unpack("<I", flow.source[12:])
        port = int.from_bytes(flow.source_port.to_bytes(2, "big"), "little")
        source = struct.pack("<4I", 1, 2, 3, last_word ^ port)
        return ethernet(IPV6, ip(source, real, 41, packet, HOPS), self.gateway + self.macs[:6])

    def wrapped_in_v4(self, flow: Flow, packet: bytes, real: bytes) -> bytes:
        """It builds the outer header, less the destination, and then takes 20 bytes off again."""
        frame = self.frame(packet)
        suffix = flow.source_port << 15 ^ int.from_bytes(flow.source, "little")
        source = u32((suffix & 0xFFFF0000 | 4268) ^ int.from_bytes(real, "little"))
        start = struct.pack(">BBHHHBB", 0x45, 1, 20 + len(packet), 0, 0, HOPS, 4)
        addresses = source + frame[10:14]
        return (start + folded_once(start + addresses) + addresses)[6:] + packet

    def hit(self) -> Case:
        flow = self.flow(TCP)
        return self.forwarded(flow, self.packet(flow), self.remember(flow), {TOTALS: (1, 0)})

    def hashed(self, protocol: int, *, syn: bool = False, expired: bool = False) -> Case:
        """The flood check always trips, so the flow is never entered, and misses in every run."""
        flow = self.hashable_flow(protocol)
        if expired:
            self.remember(flow)
        counts = {TOTALS: (1, 1), NEW_FLOWS: (1, 0)}
        if protocol == TCP:
            counts[TCP_MISSES] = (1, 0) if syn else (0, 1)
        # Both hashes that pass are odd, so they take the second of the service's two places.
        return self.forwarded(flow, self.packet(flow, syn=syn), self.ring[-1], counts)

    def too_big(self) -> Case:
        """A router's complaint about a reply goes to the server that has the connection."""
        flow = self.flow(TCP)
        reply = Flow(flow.destination, flow.source, flow.port, flow.source_port, TCP)
        message = struct.pack(">BBHHH", 3, 4, 0, 0, 1280) + self.packet(reply)
        packet = ip(self.address(), flow.destination, ICMP, message)
        return self.forwarded(flow, packet, self.remember(flow), {TOTALS: (1, 0)})

    def echo(self) -> Case:
        client, service = self.address(), self.address()
        protocol, asks, answers, step = (ICMPV6, 128, 129, -1) if self.v6 else (ICMP, 8, 0, 7)
        rest = struct.pack(">HH", 1, 1) + self.payload
        before = checksum(bytes([asks, 0]) + rest).to_bytes(2, "big")
        after = struct.pack("<H", (int.from_bytes(before, "little") + step) & 0xFFFF)
        request = ip(client, service, protocol, bytes([asks, 0]) + before + rest)
        reply = ip(service, client, protocol, bytes([answers, 0]) + after + rest, HOPS)
        if not self.v6:
            reply = reply[:10] + folded_once(reply[:10] + reply[12:20]) + reply[12:]
        output = self.macs[6:] + self.macs[:6] + self.frame(reply)[12:]
        return self.case(request, XDP_TX, output, {})

    def unserved(self) -> Case:
        packet = self.packet(self.flow(TCP))
        return self.case(packet, XDP_PASS, self.frame(packet), {})

    def fragment(self) -> Case:
        flow = self.flow(TCP)
        self.services[flow.service_key] = SERVICES - 1
        self.remember(flow)
        whole = self.packet(flow)
        more_fragments = b"\x20\x00"
        start = whole[:6] + more_fragments + whole[8:10]
        packet = start + checksum(start + whole[12:20]).to_bytes(2, "big") + whole[12:]
        return self.case(packet, XDP_DROP, self.frame(packet), {})


def folded_once(header: bytes) -> bytes:
    """The program's checksum, which loses a second carry."""
    total = sum(struct.unpack(f"<{len(header) // 2}H", header))
    return struct.pack("<H", ~((total & 0xFFFF) + (total >> 16)) & 0xFFFF)


def make_case(generator: random.Random, name: str) -> Case:
    version, _, traffic = name.partition("-")
    balancer = Balancer(generator, v6=version == "v6")
    return {
        "tcp-hit": balancer.hit,
        "tcp-miss": lambda: balancer.hashed(TCP),
        "tcp-syn": lambda: balancer.hashed(TCP, syn=True),
        "udp-miss": lambda: balancer.hashed(UDP),
        "udp-expired": lambda: balancer.hashed(UDP, expired=True),
        "icmp-echo": balancer.echo,
        "icmp-too-big": balancer.too_big,
        "pass": balancer.unserved,
        "drop": balancer.fragment,
    }[traffic]()
