"""Workloads: a folder with `workload.toml`, a program and a reference."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from wrongpath.catalogue import manifests
from wrongpath.catalogue.maps import Contents
from wrongpath.formats import elf
from wrongpath.model.capture import Capture
from wrongpath.support import progress
from wrongpath.support.errors import BadInput, unknown
from wrongpath.support.files import read_limited
from wrongpath.support.paths import data_dir

MANIFEST = "workload.toml"

Kind = Literal["socket", "xdp", "tc", "classic", "seccomp", "kprobe", "tracepoint"]
PacketSocket = Literal["arriving", "both-ways"]
Capability = Literal[
    "CAP_DAC_OVERRIDE",
    "CAP_NET_ADMIN",
    "CAP_NET_RAW",
    "CAP_SYS_ADMIN",
    "CAP_SYS_NICE",
    "CAP_SYSLOG",
    "CAP_PERFMON",
    "CAP_BPF",
]
PRIVILEGED: tuple[Capability, ...] = (
    *("CAP_NET_ADMIN", "CAP_NET_RAW", "CAP_SYS_ADMIN"),
    *("CAP_PERFMON", "CAP_BPF"),
)
"""All that loading a program can take."""
OF_DEVICES = ("xdp", "tc")
"""The kinds that a device runs. They may change their frames."""
PROBES = ("kprobe", "tracepoint")
"""The kinds that get no packet."""
_WITHOUT_CALLS = (*OF_DEVICES, "tracepoint")
BOTH = "both"
"""The case of an entry and a return probe together."""

_CaseName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=64)]
_MapName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=64)]
LinuxFile = Annotated[str, Field(pattern=r"^(\w[\w.-]*/)*\w[\w.-]*$", max_length=256)]


class _Manifest(manifests.Manifest):
    kind: Kind = "socket"
    origin: str = ""
    reference: str | None = None
    capabilities: list[Capability] = Field(default_factory=list)
    cases: list[_CaseName] = Field(default_factory=list, max_length=256)
    syscall_cases: list[_CaseName] = Field(default_factory=list, max_length=256)
    packet_socket: PacketSocket | None = None
    linux_files: list[LinuxFile] = Field(default_factory=list, max_length=64)
    drop_includes: bool = False
    native: str | None = None
    time_fields: dict[_MapName, list[Annotated[int, Field(ge=0, lt=1 << 31)]]] = Field(
        default_factory=dict
    )
    histograms: list[_MapName] = Field(default_factory=list, max_length=64)
    by_default: bool = True


@dataclass(frozen=True)
class Bare:
    """A user's file, with the inputs that the options give it."""

    object: elf.BpfObject
    frames: tuple[bytes, ...] = ()
    contents: Contents = field(default_factory=Contents)
    inputs: str | None = None
    """The names of the files that those come from, and a hash."""
    capture: Capture | None = None
    """Which of the frames of `--packets` those are."""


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
    syscall_cases: tuple[str, ...] = ()
    """If there are any, `syscall` mode has these in place of `cases`."""
    packet_socket: PacketSocket | None = None
    """The frames that a socket filter sees, if it is one for a packet socket."""
    histograms: tuple[str, ...] = ()
    """Maps whose keys depend on a time, so that checks look only at the total of their values."""
    drop_includes: bool = False
    """Whether the `linux_files` lose their #include lines."""
    native: Path | None = None
    """C that is compiled for the host, for the reference to run."""
    bare: Bare | None = None
    """If it has no manifest. Its cases are then its programs."""

    @property
    def label(self) -> str:
        return self.name if self.case is None else f"{self.name}:{self.case}"

    @property
    def capture(self) -> Capture | None:
        return self.bare.capture if self.bare else None

    def cases_in(self, mode: str) -> tuple[str, ...]:
        return self.syscall_cases if mode == "syscall" and self.syscall_cases else self.cases

    def each_case(self, mode: str = "warm") -> list["Workload"]:
        if self.case is not None or not self.cases:
            return [self]
        return [self.pick(case) for case in self.cases_in(mode)]

    def pick(self, case: str) -> "Workload":
        if not self.cases:
            raise BadInput(f"{self.name} has no cases, so none named {case!r}")
        if case not in (known := self.cases + self.syscall_cases):
            raise unknown(f"case of {self.name}", case, known)
        own = self.bare.object.kind(case) if self.bare and case in self.cases else None
        return replace(self, case=case, kind=own or self.kind)

    def lacks(self, mode: str) -> str | None:
        """Why it cannot run in this mode, if it cannot."""
        if self.kind in OF_DEVICES and mode == "syscall":
            what = self.kind.upper()
            return f"{self.label} has no --mode syscall: a device runs {what}, not a call"
        if self.kind == "tracepoint" and mode == "syscall":
            return f"{self.label} has no --mode syscall: attach a tracepoint's program to a server"
        if self.bare and self.bare.frames and mode == "syscall":
            return "--packets has no --mode syscall, in which the guest makes the packets itself"
        if self.case is not None and self.case not in self.cases_in(mode):
            others = ", ".join(self.cases_in(mode))
            return f"{self.label} has no --mode {mode}, whose cases are: {others}"
        return None


def list_workloads() -> list[Workload]:
    return [load_workload(name) for name in manifests.shipped(data_dir("workloads"), MANIFEST)]


def load_workload(
    name_or_path: str | Path, open_bare: Callable[[Path], Workload] | None = None
) -> Workload:
    """Find a workload by its name, folder or manifest. Any other file goes to `open_bare`.

    `:CASE` after any of them picks one case.
    """
    whole, _, case = str(name_or_path).rpartition(":")
    if whole and "/" not in case and not os.path.lexists(name_or_path):
        name = whole if isinstance(name_or_path, str) else Path(whole)
        return load_workload(name, open_bare).pick(case)
    path = manifests.locate("workload", name_or_path, data_dir("workloads"), MANIFEST)
    if path.suffix == ".toml":
        return _load(path)
    return open_bare(path) if open_bare else bare_workload(Bare(read_object(path)))


def bare_workload(bare: Bare, program: str | None = None) -> Workload:
    """Of the named program, or else of each that can run and is not there for tail calls."""
    parsed = bare.object
    callees = (*parsed.callees, *bare.contents.callees)
    entries = [name for name in parsed.sections if name not in callees] or list(parsed.sections)
    chosen = [program] if program else [name for name in entries if parsed.kind(name)]
    first, kind = parsed.program((chosen or entries)[0])
    whole = Workload(parsed.path.name, "a BPF object", "", parsed.path, None, None, kind, bare=bare)
    if len(parsed.sections) == 1:
        return whole
    if program:
        return replace(whole, cases=(first,), case=first)
    for name in entries:
        if name not in chosen:
            section = parsed.sections[name]
            progress.note(f"left out: {name} of {whole.name}, in {section!r}, cannot run alone")
    together = (BOTH,) if parsed.probe_pair() else ()
    return replace(whole, cases=tuple(chosen), syscall_cases=together)


def _load(path: Path) -> Workload:
    manifest = manifests.parse(_Manifest, "workload manifest", path)
    if fault := _fault(manifest):
        raise BadInput(f"{path}: {fault}")
    source = manifests.beside(path, manifest.source)
    if manifest.kind not in ("classic", "seccomp") and source.suffix != ".c":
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
        syscall_cases=tuple(manifest.syscall_cases),
        packet_socket=manifest.packet_socket,
        histograms=tuple(manifest.histograms),
        drop_includes=manifest.drop_includes,
        native=manifests.beside(path, manifest.native) if manifest.native else None,
    )


def _fault(manifest: _Manifest) -> str | None:
    """Keys that would have no effect, or an unclear one."""
    is_filter = manifest.kind in ("classic", "seccomp")
    if manifest.kind == "seccomp" and manifest.reference:
        return "a seccomp workload has no reference: its policy names the call"
    if manifest.cases and not manifest.reference:
        return "cases need a reference"
    if manifest.syscall_cases and (not manifest.cases or manifest.kind in _WITHOUT_CALLS):
        return "syscall_cases need cases, and a kind that has a syscall mode"
    if any(len(set(names)) < len(names) for names in (manifest.cases, manifest.syscall_cases)):
        return "two cases have the same name"
    if manifest.packet_socket and manifest.kind != "socket":
        return 'packet_socket needs kind = "socket"'
    if manifest.linux_files and (is_filter or not manifest.source.endswith(".c")):
        return "linux_files needs a source in C"
    if manifest.drop_includes and not manifest.linux_files:
        return "drop_includes needs linux_files"
    if manifest.native and not (manifest.reference and manifest.native.endswith(".c")):
        return "native must be a source in C, and needs a reference to run it"
    if len({Path(name).name for name in manifest.linux_files}) < len(manifest.linux_files):
        return "two linux_files have the same name"
    if (manifest.time_fields or manifest.histograms) and is_filter:
        return f"a {manifest.kind} filter has no maps, so no time_fields or histograms"
    if both := sorted(manifest.time_fields.keys() & manifest.histograms):
        return f"map {both[0]} is a histogram, so it has no time_fields"
    return None


def read_object(path: Path) -> elf.BpfObject:
    return elf.parse_bpf(path, read_limited(path, "the file", manifests.MAX_FILE_BYTES))
