"""Workloads: a folder with `workload.toml`, a program and a reference; or a bare FILE.o."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from wrongpath.errors import BadInput, unknown
from wrongpath.guest import elf, manifests
from wrongpath.paths import data_dir

MANIFEST = "workload.toml"

Kind = Literal["socket", "xdp", "classic", "seccomp"]
Capability = Literal["CAP_NET_ADMIN", "CAP_NET_RAW", "CAP_SYS_ADMIN", "CAP_PERFMON", "CAP_BPF"]

_CaseName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=64)]
_MapName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=64)]
_LinuxFile = Annotated[str, Field(pattern=r"^(\w[\w.-]*/)*\w[\w.-]*$", max_length=256)]


class _Manifest(manifests.Manifest):
    kind: Kind = "socket"
    origin: str = ""
    reference: str | None = None
    capabilities: list[Capability] = Field(default_factory=list)
    cases: list[_CaseName] = Field(default_factory=list, max_length=256)
    linux_files: list[_LinuxFile] = Field(default_factory=list, max_length=64)
    time_fields: dict[_MapName, list[Annotated[int, Field(ge=0, lt=1 << 31)]]] = Field(
        default_factory=dict
    )
    by_default: bool = True


@dataclass(frozen=True)
class Workload:
    name: str
    description: str
    origin: str
    """Where the program comes from, such as a re-creation from a paper's description."""
    source: Path
    """BPF C or a compiled object; or, by the kind, a pcap expression or a seccomp policy."""
    reference: Path | None
    capabilities: tuple[Capability, ...] | None
    """None for a bare object, which gets the least that it turns out to need."""
    kind: Kind = "socket"
    cases: tuple[str, ...] = ()
    """The names of its cases, if it has several."""
    case: str | None = None
    """The one of them that is meant."""
    linux_files: tuple[str, ...] = ()
    """Files of the Linux source that the BPF C includes."""
    time_fields: Mapping[str, list[int]] = field(default_factory=dict)
    """For each map, the offsets in a value of 64-bit times, which no check looks at."""
    by_default: bool = True
    """Whether `bench` runs it when no workload is named."""

    @property
    def label(self) -> str:
        return self.name if self.case is None else f"{self.name}:{self.case}"

    def each_case(self) -> list["Workload"]:
        if self.case is not None or not self.cases:
            return [self]
        return [replace(self, case=case) for case in self.cases]


def list_workloads() -> list[Workload]:
    return [load_workload(name) for name in manifests.shipped(data_dir("workloads"), MANIFEST)]


def load_workload(name_or_path: str | Path) -> Workload:
    """Find a workload by its name, folder, manifest or object file. This builds nothing.

    `:CASE` after any of them picks one case.
    """
    whole, _, case = str(name_or_path).rpartition(":")
    if not whole or "/" in case or os.path.lexists(name_or_path):
        return _load(name_or_path)
    workload = _load(whole if isinstance(name_or_path, str) else Path(whole))
    if not workload.cases:
        raise BadInput(f"{workload.name} has no cases, so none named {case!r}")
    if case not in workload.cases:
        raise unknown(f"case of {workload.name}", case, workload.cases)
    return replace(workload, case=case)


def read_object(path: Path) -> elf.BpfObject:
    return elf.parse_bpf(path, manifests.read_limited(path, "workload", manifests.MAX_FILE_BYTES))


def _load(name_or_path: str | Path) -> Workload:
    path = manifests.locate("workload", name_or_path, data_dir("workloads"), MANIFEST)
    if path.suffix != ".toml":
        _, kind = read_object(path).program(None)
        return Workload(path.name, "a BPF object file", "", path.absolute(), None, None, kind)
    manifest = manifests.parse(_Manifest, "workload", path)
    if fault := _fault(manifest):
        raise BadInput(f"{path}: {fault}")
    source = manifests.beside(path, manifest.source)
    if manifest.kind in ("socket", "xdp") and source.suffix != ".c":
        read_object(source)
    return Workload(
        manifest.name,
        manifest.description,
        manifest.origin,
        source,
        manifests.beside(path, manifest.reference) if manifest.reference else None,
        tuple(manifest.capabilities),
        manifest.kind,
        cases=tuple(manifest.cases),
        linux_files=tuple(manifest.linux_files),
        time_fields=manifest.time_fields,
        by_default=manifest.by_default,
    )


def _fault(manifest: _Manifest) -> str | None:
    """Keys that would have no effect, or an unclear one."""
    is_filter = manifest.kind in ("classic", "seccomp")
    if manifest.kind == "seccomp" and manifest.reference:
        return "a seccomp workload has no reference: its policy names the call"
    if manifest.cases and not manifest.reference:
        return "cases need a reference"
    if len(set(manifest.cases)) < len(manifest.cases):
        return "two cases have the same name"
    if manifest.linux_files and (is_filter or not manifest.source.endswith(".c")):
        return "linux_files needs a source in C"
    if len({Path(name).name for name in manifest.linux_files}) < len(manifest.linux_files):
        return "two linux_files have the same name"
    if manifest.time_fields and is_filter:
        return f"a {manifest.kind} filter has no maps, so no time_fields"
    return None
