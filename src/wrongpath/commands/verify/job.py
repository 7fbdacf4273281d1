"""Programs to be verified: where they come from, their jobs, and the guest's answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wrongpath.catalogue import manifests
from wrongpath.catalogue.maps import Contents
from wrongpath.catalogue.workloads import (
    MANIFEST,
    PRIVILEGED,
    Capability,
    Workload,
    load_workload,
    read_object,
)
from wrongpath.formats.cpio import Member
from wrongpath.formats.elf import BpfObject
from wrongpath.formats.observed.refusal import Refusal
from wrongpath.formats.observed.report import Loader, System, read_report
from wrongpath.jobs import packing
from wrongpath.jobs.loading import NO_LOOKUPS, Lookups
from wrongpath.jobs.objects import open_file
from wrongpath.jobs.programs import workload_object
from wrongpath.support import files
from wrongpath.support.errors import BadInput
from wrongpath.support.paths import data_dir
from wrongpath.support.tape import taped
from wrongpath.toolchain.build import with_libbpf

PROGRAMS_PER_JOB = 128
"""Each has a report, and the built-in engine takes 256 files from a guest."""
_OBJECT_BYTES_PER_JOB = 16 << 20


@dataclass(frozen=True)
class Source:
    """An object file, a C file, or a workload's."""

    name: str
    path: Path
    workload: Workload | None = None
    suite: str | None = None
    """Its part of the corpus."""
    application: bool | None = None

    def build(self, isa: str, kernel_source: str | Path | None) -> BpfObject:
        if self.workload is None:
            return open_file(self.path, isa, kernel_source)
        return workload_object(isa, self.workload, kernel_source)

    @property
    def capabilities(self) -> tuple[Capability, ...]:
        """A workload's are those that `bench` gives it."""
        return PRIVILEGED if self.workload is None else self.workload.capabilities or ()


@dataclass(frozen=True)
class Candidate:
    """One program of an object."""

    source: Source
    content: bytes
    program: str
    section: str
    lookups: Lookups = NO_LOOKUPS
    settings: tuple[str, ...] = ()
    """Those of --maps."""
    inputs: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Defences:
    """What an accepted program got. The names are those of the record."""

    barriers_v1: int
    barriers_v4: int
    dropped_barriers_v1: int
    dropped_barriers_v4: int
    masks: int
    sandbox: str
    confined_accesses: int
    hardened_calls: int


@dataclass(frozen=True)
class Load:
    """The kernel's answer to BPF_PROG_LOAD."""

    program_type: str
    bpf_instructions: int
    verified_instructions: int | None
    """None if the program never reached the verifier."""
    log: str
    """The verifier's complaints and totals."""


@dataclass(frozen=True)
class Answer:
    """It has either defences or a refusal, and a load unless libbpf gave up first."""

    system: System
    loader: Loader | None = None
    load: Load | None = None
    defences: Defences | None = None
    refusal: Refusal | None = None
    unsized_maps: str = ""


def find_source(name_or_path: str | Path) -> Source:
    """Refuse what can be refused without a compiler."""
    name, colon, _ = str(name_or_path).partition(":")
    if colon and name in manifests.shipped(data_dir("workloads"), MANIFEST):
        raise BadInput(f"verify runs no case: name {name} alone, and pick with --program")
    path = manifests.locate("workload", name_or_path, data_dir("workloads"), MANIFEST)
    if path.suffix == ".toml":
        workload = load_workload(path)
        if workload.kind in ("classic", "seccomp"):
            raise BadInput(f"{workload.name} is a {workload.kind} filter, which no verifier sees")
        return Source(workload.name, workload.source, workload)
    files.check_file(path, "the file", manifests.MAX_FILE_BYTES)
    if path.suffix != ".c":
        read_object(path)
    return Source(path.name, path)


def batches(candidates: Sequence[Candidate]) -> Iterator[list[Candidate]]:
    """The programs in order, in groups whose objects leave the guest room for their maps."""
    batch: list[Candidate] = []
    for candidate in candidates:
        size = sum(map(len, {each.content for each in (*batch, candidate)}))
        if batch and (len(batch) == PROGRAMS_PER_JOB or size > _OBJECT_BYTES_PER_JOB):
            yield batch
            batch = []
        batch.append(candidate)
    if batch:
        yield batch


@taped
def verify_job(isa: str, batch: Sequence[Candidate]) -> bytes:
    folders: dict[tuple[str, bytes], str] = {}
    arguments: list[str | int] = []
    members: dict[str, Member] = {}
    for each in batch:
        folder = folders.setdefault((each.source.name, each.content), f"job/objects/{len(folders)}")
        mask = packing.capability_mask((*each.source.capabilities, *each.lookups.capabilities))
        arguments += [f"/{folder}", each.program, mask]
        members |= Contents(settings=each.settings).members(folder, each.content)
        members |= each.lookups.members
    most = (*PRIVILEGED, *(name for each in batch for name in each.lookups.capabilities))
    return packing.experiment_job(isa, build_verifier(isa), arguments, members, 0, [most])


def read_answer(folder: Path, number: int) -> Answer:
    """For the program at this place in the job's batch."""
    return read_report(Answer, folder, f"guest-verify-{number}.json")


def build_verifier(isa: str) -> Path:
    return with_libbpf(isa, "verify")
