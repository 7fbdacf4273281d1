"""Programs to be audited or listed: finding them, their jobs, and the guest's answers."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wrongpath.code.listing import Loaded
from wrongpath.errors import BadInput, unknown
from wrongpath.guest import (
    bare,
    bench,
    build,
    jobs,
    loaded,
    manifests,
    observations,
    pocs,
    workloads,
)
from wrongpath.guest.cases import workload_case
from wrongpath.guest.loaded import Program
from wrongpath.guest.observations import Loader, System
from wrongpath.guest.pocs import Poc
from wrongpath.guest.programs import Built, build_workload
from wrongpath.guest.refusal import Refusal
from wrongpath.guest.workloads import Workload
from wrongpath.paths import data_dir

Subject = Poc | Workload
REPORT = "guest-audit.json"


@dataclass(frozen=True)
class Effort:
    generated: int
    nesting: int


@dataclass(frozen=True)
class Runs:
    given: int
    generated: int
    aimed: int
    fixed_maps: tuple[str, ...]


@dataclass(frozen=True)
class Inspection:
    """After a refusal, the fields that follow it are empty."""

    system: System
    loader: Loader
    refusal: Refusal | None = None
    program: Program | None = None
    """With those that it tail-calls, as one."""
    loaded: tuple[Loaded, ...] = ()
    inputs: Runs | None = None
    unsized_maps: str = ""


def label(subject: Subject) -> str:
    return subject.name if isinstance(subject, Poc) else subject.label


def find_subjects(
    name: str | Path,
    inputs: bare.Inputs,
    isa: str,
    kernel_source: str | Path | None,
    *,
    must_run: bool = True,
) -> list[Subject]:
    """A PoC, or the cases of a workload, or the programs of a file."""
    shipped = manifests.shipped(data_dir("pocs"), pocs.MANIFEST)
    if name in shipped or Path(name).name == pocs.MANIFEST or _holds_poc(Path(name)):
        if inputs.given:
            raise BadInput(f"{inputs.given[0]} is for object and C files; {name} is a PoC")
        return [pocs.load_poc(name)]
    opener = bare.open_workload if must_run else _open_any
    bound = functools.partial(opener, inputs=inputs, isa=isa, kernel_source=kernel_source)
    try:
        cases = workloads.load_workload(name, bound).each_case()
    except BadInput as error:
        if not str(error).startswith("unknown workload"):
            raise
        known = [*shipped, *manifests.shipped(data_dir("workloads"), workloads.MANIFEST)]
        raise unknown("PoC or workload", str(name), known) from error
    for case in cases:
        bare.check_used(inputs, case)
    return list(cases)


def _holds_poc(folder: Path) -> bool:
    try:
        return (folder / pocs.MANIFEST).is_file()
    except OSError:
        return False


def _open_any(
    path: Path, inputs: bare.Inputs, isa: str, kernel_source: str | Path | None
) -> Workload:
    """With a case for each program, of whatever type."""
    file = bare.open_bare(path, inputs, isa, kernel_source)
    sections = file.object.sections
    if inputs.program is not None and inputs.program not in sections:
        raise unknown("program", inputs.program, sections)
    entries = [name for name in sections if name not in file.object.callees] or list(sections)
    cases = (inputs.program,) if inputs.program else tuple(entries)
    return Workload(path.name, "a BPF object", "", path, None, None, cases=cases, bare=file)


def built(isa: str, workload: Workload, seed: int, kernel_source: str | Path | None) -> Built:
    if (file := workload.bare) and workload.case and file.object.kind(workload.case) is None:
        return Built(file.object.content, workload.case, callees=file.object.callees)
    return build_workload(
        isa, workload, workload_case(workload, seed, kernel_source), kernel_source
    )


def job(
    isa: str,
    subject: Subject,
    seed: int,
    effort: Effort | None,
    kernel_source: str | Path | None,
    padding_cycles: int = 0,
) -> bytes:
    """Without `effort` the program is only loaded."""
    words = [] if effort is None else [seed, effort.generated, effort.nesting]
    if isinstance(subject, Poc):
        program = build.build_gadget_audit(isa, subject.source)
        return jobs.experiment_job(isa, program, words, {}, padding_cycles)
    case, code = (
        workload_case(subject, seed, kernel_source),
        built(isa, subject, seed, kernel_source),
    )
    names = ",".join(dict.fromkeys(filter(None, (code.function, code.partner, *code.callees))))
    packets = [] if effort is None else [len(case.packets)]
    arguments: Sequence[str | int] = [subject.kind, code.function, code.partner, names]
    program = build.build_object_audit(isa)
    return bench.workload_job(
        isa, program, [*arguments, *packets, *words], subject, case, code, padding_cycles
    )


def read_inspection(folder: Path) -> Inspection:
    seen = observations.read_report(Inspection, folder, REPORT)
    if seen.program is None:
        return seen
    return replace(seen, program=loaded.with_others(seen.program, folder, REPORT))
