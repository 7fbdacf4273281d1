"""The options of `bench` for users' files, and for servers."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from wrongpath.cli.options import option, split
from wrongpath.commands.bench.servers.study import DEFAULT_ATTACHMENT, Traffic
from wrongpath.support import quantities

_file = functools.partial(option, panel="For an object or C file")
_server = functools.partial(option, panel="For a server")

Program = Annotated[
    str | None, _file("--program", "NAME", "Only this function. Default: each that can run.")
]
Packets = Annotated[
    Path | None,
    _file("--packets", "FILE", "Ethernet frames, as pcap or pcapng. Default: one UDP frame."),
]
Maps = Annotated[
    Path | None,
    _file("--maps", "FILE.toml", "Entries and sizes of maps, global variables, and tail calls."),
]
Attach = Annotated[
    list[str] | None,
    _server(
        "--attach",
        "A,B+C,D:N",
        "Attachments, workloads or files, each in turn; + joins them, and :N gives a socket "
        f"filter N sockets. Default: {DEFAULT_ATTACHMENT}.",
    ),
]
Size = Annotated[
    list[str] | None,
    _server("--size", "N,M", "Bytes of the page, values or messages, such as 32 or 64KiB."),
]
Connections = Annotated[
    list[str] | None, _server("--connections", "N,M", "Each has one request in flight.")
]


def traffic(
    attach: Sequence[str] | None, size: Sequence[str] | None, connections: Sequence[str] | None
) -> Traffic:
    return Traffic(
        attach=split(attach, "--attach"),
        size=_numbers(size, "--size"),
        connections=_numbers(connections, "--connections"),
    )


def _numbers(values: Sequence[str] | None, name: str) -> list[int] | None:
    return [n for item in split(values, name) or () for n in quantities.numbers(name, item)] or None
