"""A workload's files in a job, and the capabilities with which it is loaded."""

import struct
from collections.abc import Mapping, Sequence
from pathlib import Path

from wrongpath.catalogue.maps import Contents
from wrongpath.catalogue.workloads import OF_DEVICES, PRIVILEGED, PROBES, Capability, Workload
from wrongpath.formats.cpio import Member
from wrongpath.guest.case import Case
from wrongpath.jobs import packing, seccomp
from wrongpath.jobs.programs import Built

_FOR_DEVICES: Sequence[Sequence[Capability]] = (("CAP_BPF", "CAP_NET_ADMIN"), PRIVILEGED)
_LEAST_FIRST: Mapping[str, Sequence[Sequence[Capability]]] = {
    "socket": ((), ("CAP_BPF",), PRIVILEGED),
    "xdp": _FOR_DEVICES,
    "tc": _FOR_DEVICES,
    **dict.fromkeys(PROBES, (("CAP_BPF", "CAP_PERFMON"), PRIVILEGED)),
}


def on_packet_socket(workload: Workload) -> bool:
    return workload.kind == "classic" or workload.packet_socket is not None


def workload_job(
    isa: str,
    program: Path,
    arguments: Sequence[str | int],
    workload: Workload,
    case: Case,
    built: Built,
    padding_cycles: int = 0,
) -> bytes:
    """For another of the lab's programs, with the files and capabilities of a warm benchmark."""
    members, sets = (
        workload_members(isa, workload, case, built),
        capability_sets(workload, built, "warm"),
    )
    return packing.experiment_job(isa, program, arguments, members, padding_cycles, sets)


def workload_members(isa: str, workload: Workload, case: Case, built: Built) -> dict[str, Member]:
    stride = max(map(len, case.packets))
    inputs = b"".join(packet.ljust(stride, b"\0") for packet in case.packets)
    if workload.kind == "seccomp":
        inputs = seccomp.call_data(seccomp.read_policy(workload.source), isa)
    members = {"job/packets": Member(inputs)}
    if workload.kind in ("classic", "seccomp"):
        return members | {"job/workload/filter": Member(built.content)}
    if workload.kind in OF_DEVICES or (workload.bare and workload.bare.frames):
        lengths = struct.pack(f"<{len(case.packets)}H", *map(len, case.packets))
        members["job/lengths"] = Member(lengths)
    contents = Contents(case.maps)
    if bare := workload.bare:
        contents = bare.contents.used_by(bare.object, [built.function, built.partner])
    members |= contents.members("job/workload", built.content) | built.lookups.members
    for name, offsets in workload.time_fields.items():
        members[f"job/workload/times/{name}"] = Member(struct.pack(f"<{len(offsets)}I", *offsets))
    return members | {f"job/workload/histograms/{n}": Member(b"") for n in workload.histograms}


def capability_sets(workload: Workload, built: Built, mode: str) -> Sequence[Sequence[Capability]]:
    own = _LEAST_FIRST[workload.kind] if workload.capabilities is None else [workload.capabilities]
    own = [(*names, *built.lookups.capabilities) for names in own]
    # To bring the loopback up, and to open a packet socket.
    if mode == "syscall" and on_packet_socket(workload):
        return [(*names, "CAP_NET_ADMIN", "CAP_NET_RAW") for names in own]
    if mode == "syscall" and built.probed == "ip_rcv":
        return [(*names, "CAP_NET_ADMIN") for names in own]
    return own
