"""The job's way in and the files' way out on QEMU, which has no m5ops.

The job, a cpio archive, is the initrd. The files come out as marked lines on the serial console:
`file NAME SIZE`, then `data HEX` until the file is whole, and last of all `end exit` or `end fail`.
A name that comes again adds to its file.
"""

import re
from pathlib import Path

from wrongpath.support.errors import RunFailed

_FRAME = re.compile(rb"@wrongpath (file|data|end) ([^\r\n]*)\r?\n")
_CUT_FRAME = re.compile(rb"@wrongpath [^\n]*\Z")
_FILE = re.compile(rb"(guest-[a-z0-9.-]+) (\d+)")


def collect(console: bytes, folder: Path) -> tuple[str | None, str]:
    """Write the guest's files into `folder`: of a guest that has not finished, what has arrived.

    Returns how it stopped (`exit`, `fail`, or None if it has not), and the console's own text.
    """
    frames = _FRAME.findall(console)
    rest = _CUT_FRAME.sub(b"", _FRAME.sub(b"", console))
    text = rest.decode(errors="replace").replace("\r\n", "\n")
    stop = next((body for kind, body in frames if kind == b"end"), None)
    for name, content in _files(frames, finished=stop is not None).items():
        (folder / name).write_bytes(content)
    if stop is None:
        return None, text
    return "exit" if stop == b"exit" else "fail", text


def _files(frames: list[tuple[bytes, bytes]], *, finished: bool) -> dict[str, bytearray]:
    sent: list[tuple[str, int, list[bytes]]] = []
    for kind, body in frames:
        if kind == b"file" and (header := _FILE.fullmatch(body)):
            sent.append((header[1].decode(), int(header[2]), []))
        elif kind == b"data" and sent:
            sent[-1][2].append(body)
        elif kind != b"end" and finished:
            raise RunFailed(f"the guest sent a bad line over the console: {body[:80]!r}")
    files: dict[str, bytearray] = {}
    for name, size, lines in sent:
        digits = b"".join(lines)
        is_hex = len(digits) % 2 == 0 and re.fullmatch(rb"[0-9a-f]*", digits)
        if finished and not (is_hex and len(digits) == 2 * size):
            raise RunFailed(f"the guest's file {name} was damaged on its way over the console")
        if is_hex:
            files.setdefault(name, bytearray()).extend(bytes.fromhex(digits.decode()))
    return files
