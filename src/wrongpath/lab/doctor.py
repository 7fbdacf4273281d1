"""Checking the host for what wrongpath needs."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from wrongpath.engines.choice import ENGINES, open_engine
from wrongpath.model import x86_64
from wrongpath.model.isa import ISAS
from wrongpath.support import cache, packages
from wrongpath.support.errors import BadInput, WrongpathError
from wrongpath.support.files import check_writable

MIN_FREE_GIB = 4


@dataclass(frozen=True)
class Finding:
    item: str
    state: Literal["ok", "missing", "optional"]
    """`optional` is absent, but needed only by one engine or one ISA."""
    detail: str


def examine(gem5: Sequence[str] = ()) -> list[Finding]:
    """Look at the tools, the engines and the cache. This builds and installs nothing."""
    engines = [finding for name in ENGINES for finding in _engine(name, gem5)]
    return [*_tools(), *engines, _cache()]


def _tools() -> list[Finding]:
    groups = (packages.ALWAYS, packages.LINUX, *ISAS)
    return [_package(each) for each in packages.listed() if each.group in groups]


def _package(package: packages.Package) -> Finding:
    advice = f"apt-get install {package.name}"
    if found := package.locate():
        return Finding(package.name, "ok", found)
    if package.group == packages.LINUX:
        return Finding(package.name, "missing", f"{advice}, or give --kernel-source")
    if package.group == x86_64.ARCH:
        return Finding(package.name, "optional", f"for {package.group} machines: {advice}")
    return Finding(package.name, "missing", advice)


def _engine(name: str, gem5: Sequence[str]) -> list[Finding]:
    """One finding, or one for each ISA if they differ. An engine need not serve every ISA."""
    binaries = gem5 if name == "gem5" else ()
    details, working = {}, set()
    for isa in ISAS:
        try:
            details[isa] = open_engine(name, isa, binaries).version()
            working.add(isa)
        except WrongpathError as error:
            details[isa] = str(error)
    needed = (name == "builtin" or binaries) and not working
    alike = len(set(details.values())) == 1
    findings = (
        Finding(
            f"engine {name}" if alike else f"engine {name}, {isa}",
            "ok" if isa in working else "missing" if needed else "optional",
            detail,
        )
        for isa, detail in details.items()
    )
    return list(dict.fromkeys(findings))


def _cache() -> Finding:
    folder = cache.cache_dir()
    try:
        check_writable(folder)
    except BadInput as error:
        return Finding("cache", "missing", f"{error}; set WRONGPATH_CACHE")
    free_gib = (
        shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free >> 30
    )
    if free_gib < MIN_FREE_GIB:
        detail = f"{folder} has {free_gib} GiB free, and a kernel build needs {MIN_FREE_GIB}"
        return Finding("cache", "missing", detail)
    return Finding("cache", "ok", f"{folder}, {free_gib} GiB free")
