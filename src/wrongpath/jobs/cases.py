"""A workload's inputs for one seed, and what must come of them."""

import contextlib
import random
import runpy
import struct
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from wrongpath.catalogue.workloads import BOTH, OF_DEVICES, Workload
from wrongpath.formats import pcap
from wrongpath.guest import packets
from wrongpath.guest.case import Case, Maps
from wrongpath.jobs import seccomp
from wrongpath.jobs.borrowed import borrow
from wrongpath.model.capture import MAX_FRAMES
from wrongpath.support import tools
from wrongpath.support.errors import BadInput
from wrongpath.support.tape import taped
from wrongpath.toolchain import build

DEFAULT_PACKET_BYTES = 64
PACKET_BYTES = range(20, 1501)
"""From an IPv4 header to an Ethernet payload: what every mode can deliver."""


@taped
def workload_case(workload: Workload, seed: int, kernel_source: str | Path | None = None) -> Case:
    """Work out, on the host, the inputs and the expected results."""
    if workload.cases and workload.case is None:
        raise BadInput(f"{workload.name} has several cases; name one as {workload.name}:CASE")
    generator = random.Random(seed)
    if workload.kind == "seccomp":
        policy = seccomp.read_policy(workload.source)
        return Case(struct.pack("<6Q", *policy.arguments), policy.verdict)
    if bare := workload.bare:
        frames = bare.frames or packets.loopback_datagram(generator)
        both = workload.case == BOTH and workload.syscall_cases
        return Case(frames, None, bare.contents.maps, None if both else workload.case)
    if workload.reference is not None:
        case = _run_reference(workload, generator, kernel_source)
    elif workload.kind == "socket" and not workload.packet_socket:
        case = Case(generator.randbytes(DEFAULT_PACKET_BYTES), None)
    else:
        case = Case(packets.loopback_datagram(generator), None)
    if workload.kind == "classic" and case.retval is None:
        code = pcap.read_filter(workload.source)
        return replace(case, retval=pcap.run_filter(code, case.packets[0]))
    return case


def final_maps(case: Case, runs: int) -> Maps:
    """What the reference expects in maps after so many runs, warm-up included."""
    if case.maps_after is None:
        return {}
    try:
        with contextlib.redirect_stdout(sys.stderr):
            return TypeAdapter(Maps).validate_python(case.maps_after(runs))
    except (Exception, SystemExit) as error:  # The user's code may raise anything.
        raise BadInput(f"the reference's maps_after failed: {error!r}") from error


def native_runner(source: Path, borrowed: Path | None) -> Callable[..., str]:
    """A function from the arguments of this C, compiled for the host, to its output."""
    program = build.build_native(source, borrowed)
    return lambda *words: tools.run([program, *words])


def _run_reference(
    workload: Workload, generator: random.Random, kernel_source: str | Path | None
) -> Case:
    arguments: list[object] = [] if workload.case is None else [workload.case]
    if workload.native is not None:
        borrowed = borrow(workload.linux_files, kernel_source, workload.drop_includes)
        arguments.append(native_runner(workload.native, borrowed))
    try:
        with contextlib.redirect_stdout(sys.stderr):  # Standard output is for results.
            case = runpy.run_path(str(workload.reference))["make_case"](generator, *arguments)
        if not isinstance(case, Case):
            raise TypeError(f"it returned {type(case).__name__}, not a Case")
        case = TypeAdapter(Case).validate_python(vars(case))
    except (Exception, SystemExit) as error:  # The user's code may raise anything.
        raise BadInput(f"{workload.reference}: make_case failed: {error!r}") from error
    if fault := _packet_fault(workload, case) or _other_fault(workload, case):
        raise BadInput(f"{workload.reference}: {fault}")
    return case


def _packet_fault(workload: Workload, case: Case) -> str | None:
    if workload.kind not in OF_DEVICES and (len(case.packets) != 1 or case.output is not None):
        return "only an XDP or TC workload has several packets, or an output"
    if not 1 <= len(case.packets) <= MAX_FRAMES:
        return f"it gives {len(case.packets):,} frames; it must give 1 to {MAX_FRAMES:,}"
    for length in map(len, case.packets):
        if length not in PACKET_BYTES:
            low, high = PACKET_BYTES[0], PACKET_BYTES[-1]
            return f"the packet has {length} bytes; it must have {low} to {high}"
    if case.output is not None and len(case.outputs) != len(case.packets):
        return "there must be one output for each frame"
    return None


def _other_fault(workload: Workload, case: Case) -> str | None:
    if case.retval is not None and not 0 <= case.retval < 1 << 32:
        return f"retval {case.retval} is not an unsigned 32-bit one"
    if workload.kind == "classic" and (case.maps or case.maps_after or case.program):
        return "a classic filter has no maps and no named program"
    for name, entries in case.maps.items():
        if not name.isidentifier():
            return f"{name!r} cannot be the name of a map"
        if len({(len(key), len(value)) for key, value in entries.items()}) > 1:
            return f"the entries of map {name} differ in size"
    return None
