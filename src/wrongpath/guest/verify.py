"""Programs to be verified: where they come from, their jobs, and the guest's answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wrongpath import files
from wrongpath.errors import BadInput
from wrongpath.guest import build, jobs, manifests, observations
from wrongpath.guest.archive import Member
from wrongpath.guest.borrowed import borrow
from wrongpath.guest.elf import BpfObject, parse_bpf
from wrongpath.guest.observations import Loader, System
from wrongpath.guest.workloads import MANIFEST, Capability, Workload, load_workload, read_object
from wrongpath.paths import data_dir

PROGRAMS_PER_JOB = 128
"""Each has a report, and the built-in engine takes 256 files from a guest."""
_OBJECT_BYTES_PER_JOB = 16 << 20
_PRIVILEGED: tuple[Capability, ...] = (
    *("CAP_NET_ADMIN", "CAP_NET_RAW", "CAP_SYS_ADMIN"),
    *("CAP_PERFMON", "CAP_BPF"),
)


@dataclass(frozen=True)
class Source:
    """An object file, a C file, or a workload's."""

    name: str
    path: Path
    workload: Workload | None = None

    def build(self, isa: str, kernel_source: str | Path | None) -> BpfObject:
        if self.path.suffix != ".c":
            return read_object(self.path)
        if self.workload is None:
            # The cache does not know all that a user's file includes.
            built = build.build_bpf(isa, self.path.absolute(), fresh=True)
        else:
            built = build.build_bpf(isa, self.path, borrow(self.workload, kernel_source))
        return parse_bpf(self.path, manifests.read_limited(built, "object", _OBJECT_BYTES_PER_JOB))

    @property
    def capabilities(self) -> tuple[Capability, ...]:
        """A workload's are those that `bench` gives it."""
        return _PRIVILEGED if self.workload is None else self.workload.capabilities or ()


@dataclass(frozen=True)
class Candidate:
    """One program of an object."""

    source: Source
    content: bytes
    program: str
    section: str


@dataclass(frozen=True)
class Failure:
    """libbpf gave up before it offered the program to the kernel."""

    errno: int
    error: str
    log: str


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
    errno: int
    error: str
    log: str
    """The verifier's complaints and totals."""
    trace: str | None = None
    """The log of a second load, with the path that led to the rejection."""
    defences: Defences | None = None


@dataclass(frozen=True)
class Answer:
    """It has either a failure or a load."""

    system: System
    loader: Loader | None = None
    failure: Failure | None = None
    load: Load | None = None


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


def verify_job(isa: str, batch: Sequence[Candidate]) -> bytes:
    contents = dict.fromkeys(candidate.content for candidate in batch)
    # libbpf names the maps of global data after the file, so all have one name.
    paths = {content: f"job/objects/{number}/object" for number, content in enumerate(contents)}
    arguments: list[str | int] = []
    for each in batch:
        mask = jobs.capability_mask(each.source.capabilities)
        arguments += [f"/{paths[each.content]}", each.program, mask]
    members = {path: Member(content) for content, path in paths.items()}
    return jobs.experiment_job(isa, build.build_verifier(isa), arguments, members, _PRIVILEGED)


def read_answer(folder: Path, number: int) -> Answer:
    """For the program at this place in the job's batch."""
    return observations.read_report(Answer, folder, f"guest-verify-{number}.json")
