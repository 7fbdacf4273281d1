"""Checking the host for what wrongpath needs."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wrongpath import cache, store
from wrongpath.engines.choice import ENGINES, open_engine
from wrongpath.errors import BadInput, WrongpathError

MIN_FREE_GIB = 4
PACKAGES_FILE = Path(__file__).with_name("debian-packages.txt")


@dataclass(frozen=True)
class Finding:
    item: str
    state: Literal["ok", "missing", "optional"]
    """`optional` is absent, but needed only by one engine."""
    detail: str


def examine(gem5: Sequence[str] = ()) -> list[Finding]:
    """Look at the tools, the engines and the cache. This builds nothing."""
    return [*_tools(), *(_engine(name, gem5) for name in ENGINES), _cache()]


def _tools() -> list[Finding]:
    findings = []
    for line in PACKAGES_FILE.read_text().splitlines():
        if not line.startswith("run "):
            continue
        _, package, proof = line.split()
        found = (proof if Path(proof).exists() else None) if "/" in proof else shutil.which(proof)
        if found:
            findings.append(Finding(package, "ok", found))
        else:
            findings.append(Finding(package, "missing", f"apt-get install {package}"))
    return findings


def _engine(name: str, gem5: Sequence[str]) -> Finding:
    binaries = gem5 if name == "gem5" else ()
    try:
        return Finding(f"engine {name}", "ok", open_engine(name, "arm64", binaries).version())
    except WrongpathError as error:
        needed = name == "builtin" or binaries
        return Finding(f"engine {name}", "missing" if needed else "optional", str(error))


def _cache() -> Finding:
    folder = cache.cache_dir()
    try:
        store.check_writable(folder)
    except BadInput as error:
        return Finding("cache", "missing", f"{error}; set WRONGPATH_CACHE")
    free_gib = (
        shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free >> 30
    )
    if free_gib < MIN_FREE_GIB:
        detail = f"{folder} has {free_gib} GiB free, and a kernel build needs {MIN_FREE_GIB}"
        return Finding("cache", "missing", detail)
    return Finding("cache", "ok", f"{folder}, {free_gib} GiB free")
