"""Attachments: the BPF programs that sit at their real hooks while a server works."""

import functools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wrongpath.catalogue import manifests
from wrongpath.catalogue import maps as contents
from wrongpath.catalogue.attachments import (
    DEFAULT_SAMPLE_HZ,
    MANIFEST,
    MAX_PARTS,
    Manifest,
    _read,
)
from wrongpath.catalogue.maps import Contents
from wrongpath.catalogue.workloads import MANIFEST as WORKLOAD_MANIFEST
from wrongpath.catalogue.workloads import load_workload, read_object
from wrongpath.formats import elf
from wrongpath.jobs import bare, objects, seccomp
from wrongpath.jobs.borrowed import borrow
from wrongpath.jobs.cases import workload_case
from wrongpath.jobs.inputs import Inputs
from wrongpath.jobs.loading import NO_LOOKUPS, Lookups, loadable
from wrongpath.jobs.programs import workload_object
from wrongpath.kernel.build import TRACER, USUAL
from wrongpath.support.errors import BadInput, unknown
from wrongpath.support.paths import data_dir
from wrongpath.toolchain import debian, origins
from wrongpath.toolchain.build import target

NOTHING = "none"
MAX_SOCKETS = 256
TOOLS_PACKAGE = "libbpf-tools"


@dataclass(frozen=True)
class Part:
    """One object, or a seccomp filter."""

    name: str
    origin: str
    content: bytes
    attached: tuple[str, ...] = ()
    """Its programs. A seccomp filter has none."""
    contents: Contents = Contents()  # noqa: RUF009 (frozen)
    callees: tuple[str, ...] = ()
    """The programs that their tail calls may reach."""
    sockets: int = 1
    """On how many packet sockets each socket filter sits."""
    has_socket_filter: bool = False
    both_ways: bool = False
    sample_hz: int | None = None
    address: str | None = None
    """Where the client is to connect, if the programs forward from there."""
    inputs: str | None = None
    lookups: Lookups = NO_LOOKUPS
    needs_tracer: bool = False
    tc_programs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Attachment:
    name: str
    parts: tuple[Part, ...] = ()

    @property
    def address(self) -> str | None:
        return next((part.address for part in self.parts if part.address), None)

    @property
    def kernel_variant(self) -> str:
        return TRACER if any(part.needs_tracer for part in self.parts) else USUAL


@dataclass(frozen=True)
class Finder:
    """Builds attachments for one ISA. `inputs` are for those that are bare files."""

    isa: str
    kernel_source: str | Path | None = None
    inputs: Inputs = Inputs()  # noqa: RUF009 (frozen)
    kernel_variant: str = USUAL
    """The build whose configuration the objects' externs read."""

    def find(self, words: str | Path) -> Attachment:
        """`A+B` is both, and `A:N` puts a socket filter on N sockets."""
        if words == NOTHING:
            return Attachment(NOTHING)
        whole = isinstance(words, Path) or os.path.lexists(words)
        names: list[str | Path] = [words] if whole else [*str(words).split("+")]
        found = [self._repeated(name) for name in names]
        parts = tuple(part for each in found for part in each.parts)
        attachment = Attachment("+".join(each.name for each in found), parts)
        reads_config = any(part.lookups.config for part in parts)
        if reads_config and attachment.kernel_variant != self.kernel_variant:
            return replace(self, kernel_variant=attachment.kernel_variant).find(words)
        if len(parts) > MAX_PARTS:
            raise BadInput(f"{attachment.name} has {len(parts)} parts; the limit is {MAX_PARTS}")
        if sum(not part.attached for part in parts) > 1:
            raise BadInput(f"{attachment.name} has more than one seccomp filter")
        if sum(part.address is not None for part in parts) > 1:
            raise BadInput(f"{attachment.name} has more than one address for the client")
        return attachment

    def _repeated(self, name: str | Path) -> Attachment:
        match = re.fullmatch(r"(.+):([0-9]{1,9})", name) if isinstance(name, str) else None
        if match is None or os.path.lexists(name):
            return self._named(name)
        one, sockets = self._named(match[1]), int(match[2])
        if not all(part.has_socket_filter for part in one.parts):
            raise BadInput(f"{one.name} is no socket filter, so it has no number of sockets")
        if not 1 <= sockets <= MAX_SOCKETS:
            raise BadInput(f"{name}: the number of sockets must be from 1 to {MAX_SOCKETS}")
        parts = tuple(replace(part, sockets=sockets) for part in one.parts)
        return Attachment(f"{one.name}:{sockets}", parts)

    def _named(self, name: str | Path, *, in_group: bool = False) -> Attachment:
        known = manifests.shipped(data_dir("workloads/attachments"), MANIFEST)
        workloads = manifests.shipped(data_dir("workloads"), WORKLOAD_MANIFEST)
        path = Path(name)
        if isinstance(name, str) and name in known:
            return self._described(known[name], in_group)
        for manifest in (path, path / MANIFEST):
            if manifest.name == MANIFEST and os.path.lexists(manifest):
                return self._described(manifest, in_group)
        if path.suffix in (".c", ".o") or (os.path.isfile(path) and path.suffix != ".toml"):  # noqa: PTH113
            part = self._of_file(path)
        elif str(name).partition(":")[0] in workloads or os.path.lexists(path):
            part = self._of_workload(name)
        else:
            raise unknown("attachment", str(name), {NOTHING, *known, *workloads})
        return Attachment(part.name, (part,))

    def _of_file(self, path: Path) -> Part:
        opened = bare.open_bare(path, self.inputs, self.isa, self.kernel_source)
        programs = self.inputs.program.split(",") if self.inputs.program else []
        name = f"{path.name}:{self.inputs.program}" if programs else path.name
        part = self._part(name, "", opened.object, programs, opened.contents)
        return replace(part, inputs=opened.inputs or "")

    def _of_workload(self, name: str | Path) -> Part:
        """With the maps of its case, or else of its first."""
        workload = load_workload(name)
        if workload.kind in ("classic", "seccomp"):
            raise BadInput(f"the {workload.kind} filter {workload.name} cannot be attached")
        case = workload_case(workload.each_case("syscall")[0], 0, self.kernel_source)
        parsed = workload_object(self.isa, workload, self.kernel_source)
        programs = [case.program] if case.program else []
        part = self._part(workload.label, workload.origin, parsed, programs, Contents(case.maps))
        return replace(part, both_ways=workload.packet_socket == "both-ways")

    def _described(self, path: Path, in_group: bool) -> Attachment:
        manifest = _read(path)
        if manifest.parts and in_group:
            raise BadInput(f"{path} has parts, so it cannot be a part itself")
        if manifest.parts:
            found = [self._named(name, in_group=True) for name in manifest.parts]
            return Attachment(manifest.name, tuple(part for each in found for part in each.parts))
        if manifest.allow is not None:
            calls = [*manifest.allow.get("all", ()), *manifest.allow.get(self.isa, ())]
            code = seccomp.compile_allow_list(calls, self.isa)
            return Attachment(manifest.name, (Part(manifest.name, manifest.origin, code),))
        parsed = self._object(path, manifest)
        filled = contents.resolve(manifest.inputs, path, parsed)
        part = self._part(manifest.name, manifest.origin, parsed, manifest.programs, filled)
        if part.sample_hz is None and "sample_hz" in manifest.model_fields_set:
            raise BadInput(f'{path}: sample_hz needs a program in SEC("perf_event")')
        hz = part.sample_hz and manifest.sample_hz
        return Attachment(manifest.name, (replace(part, sample_hz=hz, address=manifest.address),))

    def _object(self, path: Path, manifest: Manifest) -> elf.BpfObject:
        if manifest.tool:
            architecture = target(self.isa).debian_architecture
            return _tool(debian.file(architecture, TOOLS_PACKAGE, f"sbin/{manifest.tool}"))
        source = manifests.beside(path, manifest.source or "")
        if source.suffix != ".c":
            return read_object(source)
        borrowed = borrow(manifest.linux_files, self.kernel_source)
        return objects.compile_object(source, self.isa, self.kernel_source, borrowed)

    def _part(
        self,
        name: str,
        origin: str,
        parsed: elf.BpfObject,
        programs: Sequence[str],
        filled: Contents,
    ) -> Part:
        held = (*parsed.callees, *filled.callees)
        attached = tuple(dict.fromkeys(programs or (p for p in parsed.sections if p not in held)))
        for program in attached:
            if program not in parsed.sections:
                raise unknown(f"program of {name}", program, parsed.sections)
        if not attached:
            raise BadInput(
                f"every program of {name} is in a program array; name one with --program"
            )
        filled = filled.used_by(parsed, attached)
        content, callees, lookups = loadable(
            parsed,
            (*attached, *filled.callees),
            self.isa,
            self.kernel_source,
            inner_maps=filled.inner_maps,
            kernel_variant=self.kernel_variant,
        )
        samples = any(parsed.sections[p].partition("/")[0] == "perf_event" for p in attached)
        return Part(
            name,
            origin,
            content,
            attached,
            filled,
            (*callees, *filled.callees),
            has_socket_filter=any(parsed.kind(program) == "socket" for program in attached),
            sample_hz=DEFAULT_SAMPLE_HZ if samples else None,
            lookups=lookups,
            needs_tracer=any(map(parsed.needs_trampoline, attached)),
            tc_programs=tuple(program for program in attached if parsed.kind(program) == "tc"),
        )


@functools.cache
def _tool(program: Path) -> elf.BpfObject:
    embedded = elf.embedded_objects(program.read_bytes())
    if not embedded:
        raise BadInput(f"{program.name} of {TOOLS_PACKAGE} holds no BPF object")
    origins.note(embedded[0], origins.of([program]))
    return elf.parse_bpf(program, embedded[0])
