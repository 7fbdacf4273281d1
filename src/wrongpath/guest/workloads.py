"""Workloads: a folder with `workload.toml`, a socket filter and a reference; or a bare FILE.o."""

import contextlib
import random
import runpy
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import Field, TypeAdapter

from wrongpath.errors import BadInput
from wrongpath.guest import elf, manifests
from wrongpath.paths import data_dir

MANIFEST = "workload.toml"
DEFAULT_PACKET_BYTES = 64
PACKET_BYTES = range(20, 1501)
"""From an IPv4 header to an Ethernet payload: what every mode can deliver."""

Capability = Literal["CAP_NET_ADMIN", "CAP_SYS_ADMIN", "CAP_PERFMON", "CAP_BPF"]


class _Manifest(manifests.Manifest):
    origin: str = ""
    reference: str | None = None
    capabilities: list[Capability] = Field(default_factory=list)


@dataclass(frozen=True)
class Workload:
    name: str
    description: str
    origin: str
    """Where the program comes from, such as a re-creation from a paper's description."""
    source: Path
    """BPF C, or a compiled object."""
    reference: Path | None
    capabilities: tuple[Capability, ...] | None
    """None for a bare object, which gets the least that it turns out to need."""


@dataclass(frozen=True)
class Case:
    """A workload's inputs for one seed, and what every run on them must return."""

    packet: bytes
    retval: int | None
    """None if the workload has no reference, so that nothing says what is right."""
    maps: Mapping[str, Mapping[bytes, bytes]] = field(default_factory=dict)
    """The entries to put into each named map before the first run."""


def list_workloads() -> list[Workload]:
    return [load_workload(name) for name in manifests.shipped(data_dir("workloads"), MANIFEST)]


def load_workload(name_or_path: str | Path) -> Workload:
    """Find a workload by its name, folder, manifest or object file. This builds nothing."""
    path = manifests.locate("workload", name_or_path, data_dir("workloads"), MANIFEST)
    if path.suffix != ".toml":
        read_object(path)
        return Workload(path.name, "a BPF object file", "", path.absolute(), None, None)
    manifest = manifests.parse(_Manifest, "workload", path)
    source = manifests.beside(path, manifest.source)
    if source.suffix != ".c":
        read_object(source)
    return Workload(
        manifest.name,
        manifest.description,
        manifest.origin,
        source,
        manifests.beside(path, manifest.reference) if manifest.reference else None,
        tuple(manifest.capabilities),
    )


def read_object(path: Path) -> bytes:
    content = manifests.read_limited(path, "workload", manifests.MAX_FILE_BYTES)
    elf.check_socket_filter(path, content)
    return content


def workload_case(workload: Workload, seed: int) -> Case:
    """Run the workload's reference, on the host, for its inputs and its expected result."""
    generator = random.Random(seed)
    if workload.reference is None:
        return Case(generator.randbytes(DEFAULT_PACKET_BYTES), None)
    try:
        with contextlib.redirect_stdout(sys.stderr):  # Standard output is for results.
            case = runpy.run_path(str(workload.reference))["make_case"](generator)
        if not isinstance(case, Case):
            raise TypeError(f"it returned {type(case).__name__}, not a Case")
        case = TypeAdapter(Case).validate_python(vars(case))
    except (Exception, SystemExit) as error:  # The user's code may raise anything.
        raise BadInput(f"{workload.reference}: make_case failed: {error!r}") from error
    if len(case.packet) not in PACKET_BYTES:
        raise BadInput(
            f"{workload.reference}: the packet has {len(case.packet)} bytes; "
            f"it must have {PACKET_BYTES[0]} to {PACKET_BYTES[-1]}"
        )
    if case.retval is not None and not 0 <= case.retval < 1 << 32:
        raise BadInput(f"{workload.reference}: retval {case.retval} is not an unsigned 32-bit one")
    for name, entries in case.maps.items():
        if not name.isidentifier():
            raise BadInput(f"{workload.reference}: {name!r} cannot be the name of a map")
        if len({(len(key), len(value)) for key, value in entries.items()}) > 1:
            raise BadInput(f"{workload.reference}: the entries of map {name} differ in size")
    return case
