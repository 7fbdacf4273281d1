"""The part of a capture that the lab replays, and an account of all its frames."""

import contextlib
import itertools
from collections import Counter
from pathlib import Path

from wrongpath.formats import pcap
from wrongpath.formats.capture.containers import Unfinished, read_packets
from wrongpath.formats.capture.links import ETHERNET, LINKS
from wrongpath.model.capture import MAX_FRAME_BYTES, MAX_FRAMES, Capture
from wrongpath.support import files, progress
from wrongpath.support.errors import BadInput

MAX_FILE_BYTES = 64 << 30
MAX_COUNTED = 50_000_000
"""The frames after these are not even read."""

_SMALL_FILE_BYTES = 32 << 20
_MAX_NAMED_LINKS = 4


def read_capture(path: Path) -> tuple[tuple[bytes, ...], Capture]:
    """The first frames that can be replayed. They follow each other, so their flows are whole."""
    files.check_file(path, "the capture", MAX_FILE_BYTES, max_kept_bytes=_SMALL_FILE_BYTES)
    is_small = path.stat().st_size <= _SMALL_FILE_BYTES
    with contextlib.nullcontext() if is_small else progress.step(f"reading {path.name}"):
        frames, capture = _read(path)
    if not capture.frames:
        raise BadInput(f"{path} holds no packet")
    if not frames:
        raise BadInput(f"{path} holds no frame that can be replayed: {capture.left_out()}")
    return frames, capture


def _read(path: Path) -> tuple[tuple[bytes, ...], Capture]:
    part, is_whole = _Part(), True
    with contextlib.closing(read_packets(path)) as packets:
        counted, later = itertools.islice(packets, MAX_COUNTED), 0
        try:
            for packet in counted:
                if len(part.frames) < MAX_FRAMES:
                    part.offer(*packet)
                else:
                    later += 1
            is_whole = next(packets, None) is None
        except Unfinished:
            part.left_out["unfinished"] += 1
    return tuple(part.frames), Capture(
        frames=len(part.frames) + part.left_out.total() + later,
        is_whole=is_whole,
        taken=len(part.frames),
        past_limit=later,
        link_types=", ".join(map(pcap.link_name, sorted(part.links)[:_MAX_NAMED_LINKS])),
        **part.left_out,
        **part.changed,
    )


class _Part:
    def __init__(self) -> None:
        self.frames: list[bytes] = []
        self.left_out: Counter[str] = Counter()
        self.changed: Counter[str] = Counter()
        """The keys of both are fields of a Capture."""
        self.links: set[int] = set()
        """Those that cannot be replayed."""

    def offer(self, link_type: int, packet: bytes, sent: int) -> None:
        if (link := LINKS.get(link_type)) is None:
            self.links.add(link_type)
            self.left_out["other_link"] += 1
            return
        length = max(sent, len(packet)) - link.header_bytes
        if not packet or len(packet) < link.header_bytes:
            self.left_out["short"] += 1
        elif (header := link.ethernet_header(packet, length)) is None:
            self.left_out["other_protocol"] += 1
        elif len(header) + length > MAX_FRAME_BYTES:
            self.left_out["oversized"] += 1
        else:
            self.frames.append(header + packet[link.header_bytes :].ljust(length, b"\0"))
            self.changed["new_header"] += link_type != ETHERNET
            self.changed["padded"] += len(packet) < sent
