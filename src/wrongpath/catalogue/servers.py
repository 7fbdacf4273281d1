"""Servers: a folder with `server.toml`, and the files that the server reads."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from wrongpath.catalogue import manifests
from wrongpath.support.errors import BadInput
from wrongpath.support.paths import data_dir

MANIFEST = "server.toml"
PORT = 8080
MAX_CONNECTIONS = 256
MAX_SIZE_BYTES = 512 << 10
MAX_DATAGRAM_BYTES = 4096
"""A burst of these still fits a socket's queue."""

Protocol = Literal[
    "http", "redis", "memcached", "request-response", "connect-each-time", "upload", "download"
]


class Manifest(manifests.Named):
    protocol: Protocol
    package: str | None = Field(default=None, pattern=r"^[a-z0-9][a-z0-9+.-]*[a-z0-9]$")
    """Without one, the server is the lab's own peer."""
    command: list[str] = Field(default_factory=list, max_length=64)
    modules: list[str] = Field(default_factory=list, max_length=64)
    files: list[str] = Field(default_factory=list, max_length=64)
    transport: Literal["tcp", "udp", "sendfile"] = "tcp"
    size_bytes: int = Field(ge=1, le=MAX_SIZE_BYTES)
    connections: int = Field(default=1, ge=1, le=MAX_CONNECTIONS)
    runs: int = Field(default=64, ge=1, le=100_000)


@dataclass(frozen=True)
class Server:
    manifest: Manifest
    files: tuple[Path, ...]

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def description(self) -> str:
        return self.manifest.description


def list_servers() -> list[Server]:
    return [
        _load(path) for path in manifests.shipped(data_dir("workloads/servers"), MANIFEST).values()
    ]


def find_server(name_or_path: str | Path) -> Server | None:
    """By its name, folder or manifest. None for whatever else `bench` may take."""
    known = manifests.shipped(data_dir("workloads/servers"), MANIFEST)
    if isinstance(name_or_path, str) and name_or_path in known:
        return _load(known[name_or_path])
    for path in (Path(name_or_path), Path(name_or_path, MANIFEST)):
        if path.name == MANIFEST and os.path.lexists(path):
            return _load(path)
    return None


def _load(path: Path) -> Server:
    manifest = manifests.parse(Manifest, "server manifest", path)
    if fault := _fault(manifest):
        raise BadInput(f"{path}: {fault}")
    return Server(manifest, tuple(manifests.beside(path, name) for name in manifest.files))


def _fault(manifest: Manifest) -> str | None:
    if manifest.protocol in ("http", "redis", "memcached"):
        if not (manifest.package and manifest.command):
            return f"{manifest.protocol} needs a package and a command"
        if manifest.transport != "tcp":
            return f"{manifest.protocol} has no transport but tcp"
        return "the command holds a NUL" if "\0" in "".join(manifest.command) else None
    if manifest.package or manifest.command or manifest.modules or manifest.files:
        return (
            f"the lab's own peer serves {manifest.protocol}: it takes no package, command or files"
        )
    if manifest.transport == "udp" and manifest.protocol not in ("request-response", "upload"):
        return f"{manifest.protocol} needs TCP"
    return None
