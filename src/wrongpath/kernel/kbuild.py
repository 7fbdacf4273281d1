"""Driving Linux's own build system in a work tree."""

import functools
import os
import re
import shlex
import sys
from pathlib import Path

from wrongpath.kernel.tree import WorkTree, write_if_changed
from wrongpath.model.isa import ISAS
from wrongpath.support import cache, progress, tools
from wrongpath.support.errors import RunFailed
from wrongpath.toolchain.build import compiler_version

MODULES = {"test_bpf": "lib/test_bpf.ko"}

_TOOLS = {
    "gcc": "gcc",
    "make": "make",
    "flex": "flex",
    "bison": "bison",
    "bc": "bc",
    "perl": "perl",
    "pahole": "pahole",
    "patch": "patch",
    "tar": "tar",
    "xz": "xz-utils",
}

# With these, the same inputs give the same image on any day and in any folder.
STAMPS = {
    "KBUILD_BUILD_TIMESTAMP": "Thu Jan  1 00:00:00 UTC 2026",
    "KBUILD_BUILD_USER": "wrongpath",
    "KBUILD_BUILD_HOST": "wrongpath",
    "KBUILD_BUILD_VERSION": "1",
    "LC_ALL": "C",
    "TZ": "UTC",
}

# The debug data are only for BTF, which needs no variable's place. The image's build id hashes
# them, so they must not name the folder. pahole's threads would order the types by chance.
_NO_FOLDER = "-ffile-prefix-map=$(abs_srctree)=."
FLAGS = (
    f"KCFLAGS={_NO_FOLDER} -fno-var-tracking",
    f"KAFLAGS={_NO_FOLDER}",
    "PAHOLE_FLAGS=$(filter-out -j%,$(pahole-flags-y))",
)

INITRAMFS_LIST = """\
dir /dev 755 0 0
nod /dev/console 600 0 0 c 5 1
file /init stub-init 755 0 0
"""


@functools.cache
def toolchain(isa: str) -> dict[str, str]:
    """The versions of the compiler, the linker and pahole. Fails if a build tool is missing."""
    prefix = ISAS[isa].CROSS_COMPILE
    for program, package in ({f"{prefix}gcc": ISAS[isa].COMPILER_PACKAGE} | _TOOLS).items():
        tools.require(program, package)
    programs = {"kernel": f"{prefix}gcc", "linker": f"{prefix}ld", "pahole": "pahole"}
    return {name: compiler_version(program) for name, program in programs.items()}


def configure(tree: WorkTree, isa: str, config: str) -> None:
    """Make `.config` from allnoconfig and `config`, and check that each line took effect."""
    fragment = tree.objects / "wanted.config"
    write_if_changed(fragment, config.encode())
    _make(tree, isa, f"KCONFIG_ALLCONFIG={fragment.name}", "allnoconfig")

    result = (tree.objects / ".config").read_text()
    lines = set(result.splitlines())
    lost = [line for line in re.findall(r"^CONFIG_.*", config, re.M) if line not in lines]
    for option in re.findall(r"^# (CONFIG_\w+) is not set$", config, re.M):
        if f"\n{option}=" in result:
            lost.append(f"{option}=n")
    if lost:
        raise RunFailed(f"this Linux does not take the options {', '.join(lost)}")


def compile_kernel(tree: WorkTree, isa: str, init: bytes) -> None:
    """Build the image and the modules, with `init` as the only program in the initramfs."""
    write_if_changed(tree.objects / "initramfs.list", INITRAMFS_LIST.encode())
    write_if_changed(tree.objects / "stub-init", init)

    first = not (tree.objects / "vmlinux").exists()
    unfinished = tree.root / "unfinished"
    if unfinished.exists():
        tree.drop_unfinished_objects()
    unfinished.touch()
    what = "Building Linux (once; several minutes)" if first else "Updating the kernel"
    with progress.step(what):
        _make(tree, isa, f"-j{tools.cpu_count()}", Path(ISAS[isa].IMAGE).name, "modules")
    unfinished.unlink()


def copy_without_debug_data(isa: str, source: Path, target: Path) -> None:
    """The symbols and the BTF stay."""
    tools.run([f"{ISAS[isa].CROSS_COMPILE}objcopy", "--strip-debug", source, target])


def _make(tree: WorkTree, isa: str, *arguments: str) -> None:
    # kbuild reads dozens of variables (KCFLAGS, LLVM, MAKEFLAGS), and none is in the cache's key.
    kept = {name: os.environ[name] for name in ("PATH", "TMPDIR") if name in os.environ}
    log = tree.root / "build.log"
    if re.search(r"[\s:]", str(tree.root)):
        raise RunFailed(
            f"Linux cannot be built under {cache.cache_dir()}, a path with a space or a colon; "
            "set WRONGPATH_CACHE"
        )
    argv = [
        *("env", "-i", *(f"{name}={value}" for name, value in (kept | STAMPS).items())),
        *("make", f"O={tree.objects.name}", f"ARCH={ISAS[isa].ARCH}"),
        f"PYTHON3={shlex.quote(sys.executable)}",
        *(f"CROSS_COMPILE={ISAS[isa].CROSS_COMPILE}", "LOCALVERSION=", *FLAGS, *arguments),
    ]
    try:
        tools.run(argv, cwd=tree.source, log=log)
    except RunFailed as error:
        errors = [line for line in log.read_text(errors="replace").splitlines() if "error:" in line]
        detail = tools.tail("\n".join(errors)) if errors else str(error)
        raise RunFailed(f"the kernel did not build; see {log}\n{detail}") from error
