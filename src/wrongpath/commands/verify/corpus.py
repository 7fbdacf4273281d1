"""The corpus of `verify`: Linux's BPF selftests and samples, and two of Debian's packages."""

import functools
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from wrongpath.commands.verify.job import Source
from wrongpath.formats import elf
from wrongpath.jobs import objects
from wrongpath.kernel.base import extract_folders
from wrongpath.support import cache, progress, tools
from wrongpath.support.errors import BadInput, RunFailed, unknown
from wrongpath.toolchain import build, debian, origins

NAME = "corpus"
SUITES = ("libbpf-tools", "xdp-tools", "samples", "selftests")
MITIGATIONS = ("none", "lpm-stl", "lpm", "berrify")
"""Those of the Berrify paper's study."""

_PACKAGES = {"libbpf-tools": ("libbpf-tools",), "xdp-tools": ("xdp-tools", "libxdp1")}
_SELFTESTS = "tools/testing/selftests/bpf"
_FOLDERS = (_SELFTESTS, "samples/bpf", "tools/lib/bpf", "tools/include", "tools/arch")
_HELPERS_SCRIPT = "scripts/bpf_doc.py"
_SOURCES = {
    "samples": ("samples/bpf/*_kern.c", "samples/bpf/*.bpf.c"),
    "selftests": (f"{_SELFTESTS}/progs/*.c",),
}
_LEFT_OUT = re.compile(r"verifier_|btf__|btf_dump_")
"""The verifier's own unit tests, each a few lines of assembly, and files that hold only types."""
_FORMAT = "2"


def suites(name: str | Path) -> tuple[str, ...]:
    """Those that `corpus` or `corpus:SUITE` stands for, and none for any other name."""
    word, colon, suite = name.partition(":") if isinstance(name, str) else ("", "", "")
    if word != NAME:
        return ()
    if colon and suite not in SUITES:
        raise unknown("part of the corpus", suite, SUITES)
    return (suite,) if colon else SUITES


def sources(suite: str, isa: str, kernel_source: str | Path | None) -> list[Source]:
    """A suite's objects. Only those of the packages are applications."""
    is_packaged = suite in _PACKAGES
    folder = _unpacked(suite, isa) if is_packaged else _compiled(suite, isa, kernel_source)
    if left_out := len(list(folder.glob("*.log"))):
        progress.note(
            f"left out: {left_out} files of the {suite}, which this clang cannot compile or "
            f"which hold no program; see {folder}/*.log"
        )
    return [
        Source(f"{suite}/{path.name}", path, suite=suite, application=is_packaged)
        for path in sorted(folder.glob("*.o"))
    ]


def _unpacked(suite: str, isa: str) -> Path:
    root = debian.unpacked(build.target(isa).debian_architecture, *_PACKAGES[suite])

    def take(folder: Path) -> None:
        # A tool may also hold a copy of an object that is a file of its own, or another tool's.
        names: dict[bytes, str] = {}
        for name, content in _packaged(root):
            names.setdefault(content, name)
        for content, name in names.items():
            _keep(folder / f"{name}.o", content)

    folder = cache.cached("corpus", cache.digest(_FORMAT, suite, root), take)
    return _noted(folder, debian.origin(root))


def _noted(folder: Path, origin: origins.Origin) -> Path:
    for path in folder.glob("*.o"):
        origins.note(path, origin)
    return folder


def _packaged(root: Path) -> Iterator[tuple[str, bytes]]:
    for path in sorted(root.rglob("*.o")):
        yield path.stem, path.read_bytes()
    for path in sorted(root.rglob("sbin/*")):
        found = [] if path.is_symlink() else elf.embedded_objects(path.read_bytes())
        for number, content in enumerate(found, 1):
            yield path.name if len(found) == 1 else f"{path.name}-{number}", content


def _keep(path: Path, content: bytes) -> None:
    try:
        elf.parse_bpf(Path(path.name), content)
    except BadInput as error:
        path.unlink(missing_ok=True)
        path.with_suffix(".log").write_text(f"{error}\n")
    else:
        path.write_bytes(content)


def _compiled(suite: str, isa: str, kernel_source: str | Path | None) -> Path:
    tree = extract_folders(kernel_source, [*_FOLDERS, _HELPERS_SCRIPT])
    includes = {
        "types": objects.kernel_types(isa, kernel_source),
        "helpers": _helper_header(tree),
        "lib": tree / "tools/lib",
        "selftests": tree / _SELFTESTS,
        "uapi": tree / "tools/include/uapi",
        "tools": tree / "tools/include",
        "lab": build.lab_includes(),
        **build.system_headers(isa),
    }
    compiler = [*build.bpf_compiler(isa), "-w"]

    def compile_all(folder: Path) -> None:
        (folder / "uapi").symlink_to(includes["system"])
        paths = sorted(path for pattern in _SOURCES[suite] for path in tree.glob(pattern))
        one = functools.partial(
            _compile, [*compiler, *build.include_flags(includes | {"top": folder})], folder
        )
        step = progress.step(f"Compiling Linux's BPF {suite} (once)")
        with step, ThreadPoolExecutor(tools.cpu_count()) as pool:
            list(pool.map(one, (path for path in paths if not _LEFT_OUT.match(path.name))))
        (folder / "uapi").unlink()

    origin = build.bpf_origin(isa)
    recipe = (_FORMAT, suite, repr(origin), *compiler[1:], _LEFT_OUT.pattern)
    inputs = [includes["types"], *([includes["lab"]] if suite == "samples" else [])]
    folder = cache.cached("corpus", cache.digest(*recipe, tree.name, *inputs), compile_all)
    return _noted(folder, origin)


def _helper_header(tree: Path) -> Path:
    """libbpf's headers, of this Linux, need one that its build generates."""

    def write(folder: Path) -> None:
        arguments = ["--header", "--filename", str(tree / "tools/include/uapi/linux/bpf.h")]
        text = tools.run([sys.executable, "-W", "ignore", tree / _HELPERS_SCRIPT, *arguments])
        (folder / "bpf_helper_defs.h").write_text(text)

    return cache.cached("corpus", cache.digest("helpers", tree.name), write)


def _compile(compiler: list[str], folder: Path, source: Path) -> None:
    target = folder / f"{source.stem}.o"
    # Linux builds these samples with its own headers.
    if source.parent.parent.name == "samples" and source.name.endswith("_kern.c"):
        compiler = [*compiler, "-include", "linux_sample.h"]
    try:
        tools.run([*compiler, "-c", source.name, "-o", target], cwd=source.parent)
    except RunFailed as error:
        target.with_suffix(".log").write_text(f"{error}\n")
    else:
        _keep(target, target.read_bytes())
