"""BPF objects from files: as they are, or compiled from C."""

from pathlib import Path

from wrongpath.catalogue import manifests
from wrongpath.catalogue.workloads import read_object
from wrongpath.formats import btf, elf
from wrongpath.kernel.build import build_kernel
from wrongpath.support import cache, files
from wrongpath.support.errors import BadInput
from wrongpath.support.files import read_limited
from wrongpath.toolchain import build

KERNEL_HEADER = "vmlinux.h"


def open_file(path: Path, isa: str, kernel_source: str | Path | None) -> elf.BpfObject:
    """A user's object or C file."""
    if path.suffix != ".c":
        return read_object(path)
    files.check_file(path, "the file", manifests.MAX_FILE_BYTES)
    # The cache does not know all that a user's file includes.
    return compile_object(path, isa, kernel_source, fresh=True)


def compile_object(
    source: Path,
    isa: str,
    kernel_source: str | Path | None,
    borrowed: Path | None = None,
    *,
    fresh: bool = False,
) -> elf.BpfObject:
    """C that asks for the kernel's types, and does not bring them, gets those of the lab's."""
    folders = [borrowed] if borrowed else []
    try:
        built = build.build_bpf(isa, source.absolute(), *folders, fresh=fresh)
    except BadInput as error:
        if f"'{KERNEL_HEADER}' file not found" not in str(error):
            raise
        folders.append(kernel_types(isa, kernel_source))
        built = build.build_bpf(isa, source.absolute(), *folders, fresh=fresh)
    return elf.parse_bpf(source, read_limited(built, "object", manifests.MAX_FILE_BYTES))


def kernel_types(isa: str, kernel_source: str | Path | None) -> Path:
    """A cached folder with KERNEL_HEADER. This builds the kernel."""
    vmlinux = build_kernel(isa, source=kernel_source).vmlinux

    def write(folder: Path) -> None:
        (folder / KERNEL_HEADER).write_text(btf.dump(vmlinux, "format", "c"))

    return cache.cached("guest", cache.digest(KERNEL_HEADER, vmlinux), write)
