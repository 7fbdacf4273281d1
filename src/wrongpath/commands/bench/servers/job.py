"""A server's job, and what the guest saw of it."""

import string
from dataclasses import dataclass, replace
from pathlib import Path

from wrongpath.catalogue import servers
from wrongpath.catalogue.workloads import PRIVILEGED
from wrongpath.commands.bench.servers import traffic
from wrongpath.formats.cpio import Member
from wrongpath.formats.observed.loaded import Program
from wrongpath.formats.observed.refusal import Refusal
from wrongpath.formats.observed.report import Loader, System, read_report
from wrongpath.jobs import packing
from wrongpath.jobs.attachments import Attachment
from wrongpath.support.paths import data_dir
from wrongpath.toolchain import libraries
from wrongpath.toolchain.build import hosted, with_libbpf

_TRANSPORTS = ("tcp", "connect-each-time", "udp")
"""As guest/serve/client.h numbers them."""
_ACCOUNTS = {
    "etc/passwd": Member(b"lab:x:1000:1000::/tmp:/bin/false\n"),
    "etc/group": Member(b"lab:x:1000:\n"),
}


@dataclass(frozen=True)
class Attached:
    """A program, and its runs over as many requests again as were measured."""

    program: Program
    runs: int
    run_ns: int
    verified_instructions: int
    name: str = ""


@dataclass(frozen=True)
class PartSeen:
    system: System
    loader: Loader
    refusal: Refusal | None = None
    programs: tuple[Attached, ...] = ()
    unsized_maps: str = ""


@dataclass(frozen=True)
class Served:
    """Every reply was right. The times are those of the measured requests."""

    system: System
    loader: Loader
    region: int
    client_ns: int
    server_ns: int
    kernel_threads_ns: int
    idle_ns: int
    switches: int
    parts: tuple[PartSeen, ...] = ()


def serve_job(
    isa: str,
    load: traffic.Load,
    attachment: Attachment,
    seed: int,
    padding_cycles: int = 0,
    layout: int = 0,
) -> bytes:
    manifest = load.server.manifest
    command, members = _server(isa, load)
    members |= traffic.members(load, seed)
    host, _, port = (attachment.address or f"127.0.0.1:{servers.PORT}").partition(":")
    ways = (manifest.transport, manifest.protocol)
    transport = max(_TRANSPORTS.index(way) for way in ("tcp", *ways) if way in _TRANSPORTS)
    words: list[str | int] = [
        packing.layout_seed(seed, layout),
        transport,
        host,
        port,
        load.connections,
    ]
    words += [int(manifest.protocol == "http"), load.setup_runs, load.warmup_runs, load.runs]
    for number, part in enumerate(attachment.parts):
        folder = f"job/attachments/{number}"
        if part.attached:
            members |= part.contents.members(folder, part.content) | part.lookups.members
        else:
            members[f"{folder}/filter"] = Member(part.content)
        loaded = dict.fromkeys((*part.attached, *part.callees))
        words += [",".join(part.attached), ",".join(loaded)]
        words += [part.sockets, int(part.both_ways), part.sample_hz or 0]
    lookups = [name for part in attachment.parts for name in part.lookups.capabilities]
    return packing.experiment_job(
        isa,
        build_serve(isa),
        [*words, "--", *command],
        members,
        padding_cycles,
        [(*PRIVILEGED, "CAP_DAC_OVERRIDE", "CAP_SYS_NICE", *lookups)],
    )


def _server(isa: str, load: traffic.Load) -> tuple[list[str], dict[str, Member]]:
    """Its command, and its files."""
    manifest = load.server.manifest
    if manifest.package is None:
        peer = Member(build_peer(isa).read_bytes(), 0o755)
        return ["/job/peer", manifest.transport, str(servers.PORT)], {"job/peer": peer}

    def filled(text: str) -> str:
        values = {"port": servers.PORT, "threads": load.connections + 8}
        return string.Template(text).safe_substitute(values)

    members = libraries.with_libraries(
        isa, manifest.package, [manifest.command[0], *manifest.modules]
    )
    for file in load.server.files:
        text = filled(file.read_bytes().decode("latin-1"))
        members[f"job/server/{file.name}"] = Member(text.encode("latin-1"))
    return list(map(filled, manifest.command)), members | _ACCOUNTS


def read_parts(folder: Path, attachment: Attachment) -> dict[int, PartSeen]:
    """By their numbers. After a refusal, some may be missing or empty."""
    names = {n: f"guest-attachment-{n}.json" for n in range(len(attachment.parts))}
    return {
        number: read_report(PartSeen, folder, name)
        for number, name in names.items()
        if (folder / name).is_file()
    }


def read_served(folder: Path, attachment: Attachment) -> Served:
    seen = read_report(Served, folder, "guest-serve.json")
    return replace(seen, parts=tuple(read_parts(folder, attachment).values()))


def build_serve(isa: str) -> Path:
    """What attaches programs, starts a server, and is its client."""
    return with_libbpf(isa, "serve")


def build_peer(isa: str) -> Path:
    """The server of the plain TCP and UDP loads."""
    return hosted(isa, "peer", [data_dir("guest") / "peer"])
