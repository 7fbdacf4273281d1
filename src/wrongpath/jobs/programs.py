"""A workload's program, in the form that the guest loads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wrongpath.catalogue.maps import Contents
from wrongpath.catalogue.workloads import Workload, read_object
from wrongpath.formats import pcap
from wrongpath.formats.elf import BpfObject
from wrongpath.formats.objects.allocation import allocating_maps
from wrongpath.guest.case import Case
from wrongpath.jobs import seccomp
from wrongpath.jobs.borrowed import borrow
from wrongpath.jobs.loading import NO_LOOKUPS, Lookups, loadable
from wrongpath.jobs.objects import compile_object
from wrongpath.support.errors import BadInput
from wrongpath.support.tape import taped


@dataclass(frozen=True)
class Built:
    content: bytes
    """A BPF object, or the instructions of a classic or seccomp filter."""
    function: str = ""
    """The program's name in the object."""
    varies: bool = False
    """Whether the object reads a clock or draws random numbers."""
    partner: str = ""
    """The program that probes the other end of the same kernel function."""
    probed: str = ""
    """The kernel function that a kprobe program's section names."""
    callees: tuple[str, ...] = ()
    """The programs that tail calls may reach."""
    lookups: Lookups = NO_LOOKUPS


def workload_object(isa: str, workload: Workload, kernel_source: str | Path | None) -> BpfObject:
    if workload.bare:
        return workload.bare.object
    if workload.source.suffix != ".c":
        return read_object(workload.source)
    borrowed = borrow(workload.linux_files, kernel_source, workload.drop_includes)
    return compile_object(workload.source, isa, kernel_source, borrowed)


@taped
def build_workload(
    isa: str, workload: Workload, case: Case, kernel_source: str | Path | None = None
) -> Built:
    if workload.kind == "classic":
        return Built(pcap.read_filter(workload.source))
    if workload.kind == "seccomp":
        return Built(seccomp.compile_policy(seccomp.read_policy(workload.source), isa))
    parsed = workload_object(isa, workload, kernel_source)
    pair = parsed.probe_pair() or ()
    function, kind = parsed.program(case.program or next(iter(pair), None))
    if kind != workload.kind:
        raise BadInput(
            f'{workload.source}: {function} is in SEC("{kind}"), '
            f'but the workload has kind = "{workload.kind}"'
        )
    partner = next((name for name in pair if name != function), "")
    probed = parsed.sections[function].partition("/")[2] if kind == "kprobe" else ""
    built = build_program(isa, workload, parsed, [function, partner], kernel_source)
    return replace(built, varies=parsed.varies, partner=partner, probed=probed)


@taped
def workload_allocates(
    isa: str, workload: Workload, case: Case, kernel_source: str | Path | None
) -> tuple[str, ...]:
    """Its maps that allocate each entry as it is added."""
    built = build_workload(isa, workload, case, kernel_source)
    programs = (built.function, built.partner, *built.callees)
    return allocating_maps(workload.name, built.content, programs) if built.function else ()


def build_program(
    isa: str,
    workload: Workload,
    parsed: BpfObject,
    programs: Sequence[str],
    kernel_source: str | Path | None,
) -> Built:
    """The first of these programs, of whatever type. The others are loaded beside it."""
    wished = workload.bare.contents.used_by(parsed, programs) if workload.bare else Contents()
    content, callees, lookups = loadable(
        parsed, [*programs, *wished.callees], isa, kernel_source, inner_maps=wished.inner_maps
    )
    return Built(content, programs[0], callees=callees + wished.callees, lookups=lookups)
