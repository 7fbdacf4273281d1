"""What a server's client sends, and the replies that it must get."""

import itertools
import random
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from wrongpath.catalogue import servers
from wrongpath.formats.cpio import Member
from wrongpath.support.errors import BadInput

MAX_RUNS = 100_000
MAX_TEXT_BYTES = 32 << 20
BURST = 16
"""The messages of a stream between two of the other side's."""
_WARMUP_RUNS = 32
_SETUP_RUNS = 64
_KEYS = 8
"""For each connection, which alone uses them: so the order of a round changes no reply."""
_VALUES = 4
_GETS_PER_SET = 10


class Exchange(NamedTuple):
    request: bytes
    start: bytes
    """Of the reply. In HTTP, headers follow that are not checked."""
    body: bytes = b""


@dataclass(frozen=True)
class Load:
    """A server, and how much it is asked for."""

    server: servers.Server
    size_bytes: int
    connections: int
    asked_runs: int

    def __post_init__(self) -> None:
        name, manifest = self.server.name, self.server.manifest
        if manifest.package is None and self.connections != 1:
            raise BadInput(f"{name} has one connection, so it takes no other --connections")
        if manifest.transport == "udp" and self.size_bytes > servers.MAX_DATAGRAM_BYTES:
            raise BadInput(f"{name} takes a --size of at most {servers.MAX_DATAGRAM_BYTES:,}")

    @property
    def step(self) -> int:
        """The runs that go together: a round of the connections, or a burst."""
        return (
            BURST if self.server.manifest.protocol in ("upload", "download") else self.connections
        )

    @property
    def runs(self) -> int:
        return self._whole(self.asked_runs)

    @property
    def warmup_runs(self) -> int:
        return self._whole(_WARMUP_RUNS)

    @property
    def setup_runs(self) -> int:
        """On the fast core: they fill the keys, and let the server allocate what it needs."""
        has_keys = self.server.manifest.protocol in ("redis", "memcached")
        return self._whole(_SETUP_RUNS) + (_KEYS if has_keys else 1) * self.step

    def _whole(self, runs: int) -> int:
        return -(-runs // self.step) * self.step


def members(load: Load, seed: int) -> dict[str, Member]:
    """The client's script, and what the server is to serve."""
    generator, protocol = random.Random(seed), load.server.manifest.protocol
    payload = generator.randbytes(load.size_bytes)
    served: dict[str, bytes] = {}
    exchanges: Iterable[Exchange]
    if protocol == "http":
        served["pages/page"] = payload
        request = b"GET /page HTTP/1.1\r\nHost: localhost\r\n\r\n"
        exchanges = itertools.repeat(Exchange(request, b"HTTP/1.1 200 OK\r\n", payload))
    elif protocol in ("redis", "memcached"):
        exchanges = _keyed(load, generator)
    else:
        served["request"] = b"\0" if protocol == "download" else payload
        served["reply"] = b"k" if protocol == "upload" else generator.randbytes(load.size_bytes)
        exchanges = itertools.cycle(_plain(protocol, served["request"][1:], served["reply"]))
    total = load.setup_runs + load.warmup_runs + 2 * load.runs
    files = {f"job/server/{name}": Member(content) for name, content in served.items()}
    return files | _script(itertools.islice(exchanges, total))


def _plain(protocol: servers.Protocol, rest: bytes, reply: bytes) -> list[Exchange]:
    """A request's first byte tells the peer how many replies to send."""
    answered = Exchange(b"\1" + rest, b"", reply)
    if protocol == "upload":
        return [*[Exchange(b"\0" + rest, b"")] * (BURST - 1), answered]
    if protocol == "download":
        return [Exchange(bytes([BURST]), b"", reply), *[Exchange(b"", b"", reply)] * (BURST - 1)]
    return [answered]


def _keyed(load: Load, generator: random.Random) -> Iterator[Exchange]:
    """Each key is set, and then there is one SET for every ten GETs."""
    values = [generator.randbytes(load.size_bytes) for _ in range(_VALUES)]
    speak = _redis if load.server.manifest.protocol == "redis" else _memcached
    stored: dict[bytes, bytes] = {}
    for number in itertools.count():
        turn, connection = divmod(number, load.connections)
        key = b"key:%03d:%d" % (connection, turn if turn < _KEYS else generator.randrange(_KEYS))
        is_set = turn < _KEYS or number % (_GETS_PER_SET + 1) == 0
        if is_set:
            stored[key] = generator.choice(
                [each for each in values if each is not stored.get(key)] or values
            )
        yield speak(key, stored[key], is_set)


def _redis(key: bytes, value: bytes, is_set: bool) -> Exchange:
    def bulk(*words: bytes) -> bytes:
        return b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)

    if is_set:
        return Exchange(b"*3\r\n" + bulk(b"SET", key, value), b"+OK\r\n")
    return Exchange(b"*2\r\n" + bulk(b"GET", key), b"$%d\r\n" % len(value), value + b"\r\n")


def _memcached(key: bytes, value: bytes, is_set: bool) -> Exchange:
    if is_set:
        return Exchange(b"set %b 0 0 %d\r\n%b\r\n" % (key, len(value), value), b"STORED\r\n")
    start = b"VALUE %b 0 %d\r\n" % (key, len(value))
    return Exchange(b"get %b\r\n" % key, start, value + b"\r\nEND\r\n")


def _script(exchanges: Iterable[Exchange]) -> dict[str, Member]:
    """For each text of each exchange, its offset and length in the file of texts."""
    offsets: dict[bytes, int] = {}
    script, end = bytearray(), 0
    for text in itertools.chain.from_iterable(exchanges):
        if text not in offsets:
            offsets[text], end = end, end + len(text)
            if end > MAX_TEXT_BYTES:
                raise BadInput(
                    f"the requests come to more than {MAX_TEXT_BYTES >> 20} MiB: "
                    "ask for a smaller --size, or fewer --connections"
                )
        script += struct.pack("<II", offsets[text], len(text))
    return {"job/script": Member(bytes(script)), "job/texts": Member(b"".join(offsets))}
