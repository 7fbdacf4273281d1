"""Cached cross-builds of the guest's programs."""

import functools
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wrongpath.support import cache, packages, progress, tools
from wrongpath.support.errors import BadInput, RunFailed, unknown
from wrongpath.support.paths import data_dir
from wrongpath.toolchain import debian, origins
from wrongpath.toolchain.origins import Origin


class Target(NamedTuple):
    triplet: str
    debian_architecture: str
    bpf_architecture: str


_TARGETS = {
    "arm64": Target("aarch64-linux-gnu", "arm64", "arm64"),
    "x86_64": Target("x86_64-linux-gnu", "amd64", "x86"),
}
INIT = "init"

_COMMON = ("-std=gnu11", "-Wall", "-Wextra", "-static", "-no-pie", "-fno-pie", "-s")
_LIBBPF = ("libbpf-dev", "libelf-dev", "zlib1g-dev", "libzstd-dev")


def check_isa(isa: str) -> None:
    if isa not in _TARGETS:
        raise unknown("ISA", isa, _TARGETS)


def target(isa: str) -> Target:
    check_isa(isa)
    return _TARGETS[isa]


def build_init(isa: str) -> Path:
    """The stub init, for the kernel image."""
    check_isa(isa)
    folder = data_dir("guest") / "init"
    flags = [
        "-Os",
        "-ffreestanding",
        "-nostdlib",
        "-fno-stack-protector",
        "-fno-asynchronous-unwind-tables",
        "-mgeneral-regs-only",
    ]
    return _link(isa, INIT, [folder], flags, Origin())


def debian_file(isa: str, package: str, path: str) -> Path:
    """One file of a package, such as `debian_file("arm64", "busybox-static", "bin/busybox")`."""
    check_isa(isa)
    return debian.file(_TARGETS[isa].debian_architecture, package, path)


def with_libbpf(isa: str, name: str, *more: str) -> Path:
    """With the lab's loader."""
    folders = [data_dir("guest") / folder for folder in ("loader", name, *more)]
    return with_plain_libbpf(isa, name, folders, ["-Wl,--wrap=bpf_prog_load,--wrap=bpf_map_create"])


def with_plain_libbpf(
    isa: str, name: str, folders: Sequence[Path], flags: Sequence[str] = ()
) -> Path:
    root = _libbpf(isa)
    libraries = root / "usr" / "lib" / _TARGETS[isa].triplet
    archives = [libraries / f"lib{name}.a" for name in ("bpf", "elf", "z", "zstd")]
    return hosted(isa, name, folders, None, root, archives, flags)


def bpf_compiler(isa: str) -> list[str]:
    """clang, with the flags that every BPF object gets."""
    packages.provide(isa)
    clang = str(tools.require("clang", "clang"))
    flags = ["-target", "bpfel", "-mcpu=v3", "-O2", "-g", "-fdebug-compilation-dir=."]
    return [clang, *flags, f"-D__TARGET_ARCH_{target(isa).bpf_architecture}"]


def bpf_origin(isa: str) -> Origin:
    """That compiler, and the system's headers."""
    headers = _system_packages(isa, system_headers(isa)["system"])
    return Origin({"bpf": compiler_version(bpf_compiler(isa)[0])}, headers)


def lab_includes() -> Path:
    return data_dir("workloads") / "include"


def include_flags(includes: Mapping[str, Path]) -> list[str]:
    """No host path may reach the debug data, or a job would depend on where files lie."""
    flags = [f"-I{path}" for path in includes.values()]
    return flags + [f"-ffile-prefix-map={path}={name}" for name, path in includes.items()]


def build_bpf(isa: str, source: Path, *folders: Path, fresh: bool = False) -> Path:
    """A BPF object from C. It may include <linux/...>, <bpf/...>, "workload.h" and the folders'."""
    compiler = [*bpf_compiler(isa), "-Wall", "-iquote", "own"]
    libbpf = _libbpf(isa)
    headers = {name: v for name, v in debian.origin(libbpf).packages.items() if name == _LIBBPF[0]}
    origin = bpf_origin(isa) | Origin(packages=headers)
    includes = {
        "lab": lab_includes(),
        "libbpf": libbpf / "usr" / "include",
        **system_headers(isa),
        **{f"borrowed{number}": folder for number, folder in enumerate(folders)},
    }

    def compile_object(folder: Path) -> None:
        # No host path may reach the debug data, yet clang reads each line's text from the path
        # that it writes there. So it works among links with fixed names.
        links = {**includes, "own": source.parent, source.name: source}
        # Linux's samples include <uapi/linux/...>.
        links["top/uapi"] = includes["system"]
        with tempfile.TemporaryDirectory(dir=folder) as among:
            Path(among, "top").mkdir()
            for name, path in links.items():
                Path(among, name).symlink_to(path.absolute())
            paths = [f"-I{name}" for name in (*includes, "top")]
            command = [*compiler, *paths, "-c", f"./{source.name}", "-o", str(folder / "program.o")]
            _compile_users(source, command, Path(among))

    inputs = [includes["lab"], *_with_headers(source), *folders]
    key = cache.digest(isa, repr(origin), *compiler[1:], source.name, *inputs)
    built = cache.cached("guest", key, compile_object, fresh=fresh, sealed=True) / "program.o"
    origins.note(built, origin)
    return built


def build_native(source: Path, borrowed: Path | None = None) -> Path:
    """A program for the host, from C that may include `borrowed`'s files."""
    packages.provide()
    gcc = tools.require("gcc", "gcc")
    flags = ["-std=gnu11", "-O2"]
    folders = [borrowed] if borrowed else []

    def link(folder: Path) -> None:
        paths = [f"-I{path}" for path in folders]
        _compile_users(source, [gcc, *flags, *paths, source, "-o", folder / "native"], folder)

    key = cache.digest("native", compiler_version(gcc), *flags, *_with_headers(source), *folders)
    return cache.cached("guest", key, link, sealed=True) / "native"


@functools.cache
def system_calls(isa: str) -> dict[str, int]:
    """Their numbers by name, from the toolchain's kernel headers."""
    text = tools.run(
        [cross_compiler(isa), "-E", "-dM", "-include", "asm/unistd.h", "-xc", "/dev/null"]
    )
    macros = dict(re.findall(r"^#define (__NR\w+) (\w+)$", text, re.M))
    values = {name: macros.get(value, value) for name, value in macros.items()}
    return {
        name.removeprefix("__NR_"): int(value)
        for name, value in values.items()
        if name.startswith("__NR_") and value.isdigit()
    }


def hosted(
    isa: str,
    name: str,
    folders: Sequence[Path],
    users_source: Path | None = None,
    sysroot: Path | None = None,
    archives: Sequence[Path] = (),
    more_flags: Sequence[str] = (),
) -> Path:
    """A program with libc, the guest's library and the lab driver's header."""
    includes = [data_dir("kernels") / "common" / "include" / "uapi"]
    origin = Origin(packages=_system_packages(isa, _libc(cross_compiler(isa))))
    if sysroot:
        includes.append(sysroot / "usr" / "include")
        origin |= debian.origin(sysroot)
    folders = [data_dir("guest") / "lib", *folders]
    flags = ["-O2", "-D_GNU_SOURCE", "-Wl,--gc-sections", *more_flags]
    return _link(isa, name, folders, flags, origin, includes, archives, users_source)


def _link(
    isa: str,
    name: str,
    folders: Sequence[Path],
    flags: Sequence[str],
    origin: Origin,
    includes: Sequence[Path] = (),
    archives: Sequence[Path] = (),
    users_source: Path | None = None,
) -> Path:
    """Compile the C files of each folder, and of its subfolder for the ISA, into one program."""
    gcc = cross_compiler(isa)
    flags = [*_COMMON, "-Wl,--build-id=none", *flags]
    searched = [path for folder in folders for path in (folder, folder / isa)]
    sources = [source for path in searched for source in sorted(path.glob("*.c"))]
    users = _with_headers(users_source) if users_source else []

    def link(folder: Path) -> None:
        paths = [f"-I{path}" for path in (*searched, *includes)]
        inputs = [*sources, *users[:1], *archives]
        command: list[str | Path] = [gcc, *flags, *paths, *inputs, "-o", folder / name]
        with progress.step(f"Building the guest's {name}"):
            if users_source:
                _compile_users(users_source, command, folder)
            else:
                tools.run(command)

    # The origin is in the key, so a program from the cache was made by just these.
    origin |= Origin({"guest": compiler_version(gcc)})
    key = cache.digest(name, isa, repr(origin), *flags, *folders, *includes, *archives, *users)
    program = cache.cached("guest", key, link, sealed=True) / name
    origins.note(program, origin)
    return program


@functools.cache
def _libc(gcc: Path) -> Path:
    return Path(tools.run([gcc, "-print-file-name=libc.a"]).strip()).resolve()


def _system_packages(isa: str, used: Path) -> dict[str, str]:
    """The versions of libc and of Linux's headers: the cross toolchain's, if it has `used`."""
    triplet, architecture, _ = target(isa)
    cross = f"-{architecture}-cross" * used.is_relative_to(f"/usr/{triplet}")
    return packages.installed_versions(f"libc6-dev{cross}", f"linux-libc-dev{cross}")


def _compile_users(source: Path, command: Sequence[str | Path], cwd: Path) -> None:
    try:
        tools.run(command, cwd=cwd)
    except RunFailed as error:
        cache.check_space(cache.cache_dir())
        raise BadInput(f"{source} does not compile: {error}") from error


def _with_headers(source: Path) -> list[Path]:
    return [source, *sorted(source.parent.glob("*.h"))]


def cross_compiler(isa: str) -> Path:
    triplet = target(isa).triplet
    packages.provide(isa)
    return tools.require(f"{triplet}-gcc", f"gcc-{triplet.replace('_', '-')}")


def _libbpf(isa: str) -> Path:
    check_isa(isa)
    return debian.unpacked(_TARGETS[isa].debian_architecture, *_LIBBPF)


def system_headers(isa: str) -> dict[str, Path]:
    """The cross toolchain's headers, or else the host's own if they are for this ISA."""
    triplet, architecture, *_ = target(isa)
    packages.provide(isa)
    cross, native = Path("/usr") / triplet / "include", Path("/usr/include")
    if (cross / "linux" / "bpf.h").is_file():
        return {"system": cross}
    if (native / triplet / "asm" / "types.h").is_file():
        return {"system": native, "system-isa": native / triplet}
    package = f"libc6-dev-{architecture}-cross"
    raise RunFailed(f"{cross} has no kernel headers: apt-get install {package}")


@functools.cache
def compiler_version(compiler: str | Path) -> str:
    return tools.run([compiler, "--version"]).splitlines()[0]
