"""The job of a user's own program or of a shell, and how the program ended."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from wrongpath.formats import elf
from wrongpath.formats.cpio import Member
from wrongpath.formats.observed.report import System, read_report
from wrongpath.jobs import packing
from wrongpath.support.errors import BadInput, check_range
from wrongpath.support.files import read_limited
from wrongpath.support.tape import taped
from wrongpath.toolchain import build, libraries

MAX_OUTPUT_BYTES = 1 << 20
"""What a record holds of standard output, and of standard error."""
MAX_KEPT_BYTES = 256 << 20
"""What a run's folder holds of each. The rest is only counted."""
MAX_EXEC_BYTES = 64 << 20
"""The program and its files together."""
MAX_ARGUMENT_BYTES = 64 << 10
STREAMS = ("stdout", "stderr")

Files = Mapping[str, Path] | Sequence[Path]


@dataclass(frozen=True)
class ExecObservation:
    """A program's run. Exactly one of `exit_status` and `signal` is set."""

    system: System
    region: int
    exit_status: int | None
    signal: int | None
    killed_for_memory: bool
    others_killed_for_memory: int
    """Of the processes that it started."""
    stdout: bytes
    """The first MAX_OUTPUT_BYTES of it."""
    stderr: bytes
    stdout_bytes: int
    """All that the program wrote, kept or not."""
    stderr_bytes: int


def check_exec(isa: str, program: Path, args: Sequence[str] = (), files: Files = ()) -> None:
    """Refuse what `exec_job` would refuse, and build nothing."""
    _exec_members(isa, program, args, files)


@taped
def exec_job(isa: str, program: Path, args: Sequence[str] = (), files: Files = ()) -> bytes:
    """The program runs as root from /bin, in /root, where `files` lie under their names or keys."""
    members = _exec_members(isa, program, args, files)
    return packing.agent_job(isa, ["exec", MAX_KEPT_BYTES, f"/bin/{program.name}", *args], members)


def shell_job(isa: str, terminal: str, files: Files = ()) -> bytes:
    """BusyBox's shell on the console, with bpftool, and `files` in /root."""
    busybox = build.debian_file(isa, "busybox-static", "bin/busybox")
    members = _exec_members(isa, busybox, (), files)
    members |= libraries.with_libraries(isa, "bpftool", ["/usr/sbin/bpftool"])
    start = "/bin/busybox --install -s /bin; mount -t bpf bpf /sys/fs/bpf; exec sh"
    return packing.agent_job(isa, ["shell", terminal, "/bin/busybox", "sh", "-c", start], members)


def _exec_members(isa: str, program: Path, args: Sequence[str], files: Files) -> dict[str, Member]:
    build.check_isa(isa)
    if any("\0" in argument for argument in args):
        raise BadInput("an argument cannot hold a NUL")
    size = sum(len(os.fsencode(argument)) + 1 for argument in args)
    check_range("the size of the arguments in bytes", size, 0, MAX_ARGUMENT_BYTES)
    content = read_limited(program, "program", MAX_EXEC_BYTES)
    elf.check_static_program(program, content, isa)
    members = {f"bin/{program.name}": Member(content, 0o755)}
    total = len(content)
    named = files.items() if isinstance(files, Mapping) else [(path.name, path) for path in files]
    for name, path in named:
        content = read_limited(path, "file", MAX_EXEC_BYTES)
        total += len(content)
        check_range("the size of the program and its files in bytes", total, 0, MAX_EXEC_BYTES)
        mode = 0o755 if path.stat().st_mode & 0o100 else 0o644
        members[_guest_path(name, members)] = Member(content, mode)
    return members


def _guest_path(name: str, taken: Mapping[str, Member]) -> str:
    relative = PurePosixPath(name)
    if relative.is_absolute() or not relative.parts or ".." in relative.parts or "\0" in name:
        raise BadInput(f"{name!r} cannot name a file in the guest's working folder")
    path = "root" / relative
    if any(path.is_relative_to(other) or path in PurePosixPath(other).parents for other in taken):
        raise BadInput(f"two files would both be named {name!r} in the guest")
    return str(path)


def output_file(folder: Path, stream: str) -> Path:
    """Where a run's `stdout` or `stderr` is, once its program has started."""
    return folder / f"guest-{stream}"


def read_output(folder: Path) -> dict[str, bytes]:
    """The first MAX_OUTPUT_BYTES of each stream that there is, however the run ended."""
    found = {}
    for stream in STREAMS:
        if (path := output_file(folder, stream)).is_file():
            with path.open("rb") as file:
                found[stream] = file.read(MAX_OUTPUT_BYTES)
    return found


def read_exec(folder: Path) -> ExecObservation:
    return read_report(ExecObservation, folder, "guest-exec.json", **read_output(folder))
