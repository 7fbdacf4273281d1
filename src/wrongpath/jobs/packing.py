"""Jobs: the archive that a guest receives after its checkpoint. Equal arguments give equal bytes.

Every job holds `job/agent` and `job/arguments`, the agent's words, each ended by a NUL.
"""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from wrongpath.catalogue.workloads import Capability
from wrongpath.formats.cpio import Member, followed_by, pack
from wrongpath.support.errors import check_range
from wrongpath.support.paths import data_dir
from wrongpath.toolchain import origins
from wrongpath.toolchain.build import hosted

MAX_PADDING_CYCLES = 1024

_CAPABILITY_BITS = {
    "CAP_DAC_OVERRIDE": 1,
    "CAP_NET_ADMIN": 12,
    "CAP_NET_RAW": 13,
    "CAP_SYS_ADMIN": 21,
    "CAP_SYS_NICE": 23,
    "CAP_SYSLOG": 34,
    "CAP_PERFMON": 38,
    "CAP_BPF": 39,
}


def capability_mask(names: Sequence[Capability]) -> int:
    return sum(1 << _CAPABILITY_BITS[name] for name in set(names))


def experiment_job(
    isa: str,
    program: Path,
    arguments: Sequence[str | int],
    members: Mapping[str, Member],
    padding_cycles: int = 0,
    capability_sets: Sequence[Sequence[Capability]] = ((),),
    first_omitted_part: int = 0,
) -> bytes:
    """A job whose program runs unprivileged, with each set of capabilities until one will do."""
    check_range("the barrier padding", padding_cycles, 0, MAX_PADDING_CYCLES)
    masks = map(capability_mask, capability_sets)
    jit = (padding_cycles, first_omitted_part)
    words = ["experiment", *jit, ",".join(map(str, masks)), "/job/program", *arguments]
    return agent_job(isa, words, {**members, "job/program": Member(program.read_bytes(), 0o755)})


def program_job(
    isa: str, words: Sequence[str | int], environment: Sequence[str], inputs: Mapping[str, Member]
) -> bytes:
    """The job of a user's program. Its agent has guest/exec too, and unpacks `inputs` itself."""
    folders = [data_dir("guest") / name for name in ("agent", "exec")]
    agent = hosted(isa, "agent", folders, more_flags=["-Wl,--wrap=run_exec,--wrap=execve"])
    members = _agent(agent, words) | {"job/environment": _ended(environment)}
    job = followed_by(pack(members), "job/inputs", inputs)
    origins.note(job, origins.of(each.content for each in (members | dict(inputs)).values()))
    return job


def _agent(program: Path, words: Sequence[str | int]) -> dict[str, Member]:
    return {"job/agent": Member(program.read_bytes(), 0o755), "job/arguments": _ended(words)}


def _ended(words: Sequence[str | int]) -> Member:
    return Member(b"".join(os.fsencode(str(word)) + b"\0" for word in words))


def agent_job(isa: str, words: Sequence[str | int], members: Mapping[str, Member]) -> bytes:
    members = {**_agent(build_agent(isa), words), **members}
    job = pack(members)
    origins.note(job, origins.of(member.content for member in members.values()))
    return job


def guest_seed(seed: int) -> int:
    return seed % (1 << 64)


def layout_seed(seed: int, layout: int) -> int:
    """What the guest draws one of a seed's layouts from. The inputs follow the seed alone."""
    if layout == 0:
        return guest_seed(seed)
    return int.from_bytes(hashlib.shake_128(f"layout {seed} {layout}".encode()).digest(8))


def build_agent(isa: str) -> Path:
    return hosted(isa, "agent", [data_dir("guest") / "agent"])
