"""PoCs: a folder with `poc.toml` and one gadget in C."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from wrongpath.catalogue import manifests
from wrongpath.support.paths import data_dir

MANIFEST = "poc.toml"


class _Manifest(manifests.Manifest):
    source: str = Field(pattern=r"\.c$")
    trigger: Literal["pht", "stl"]
    site: Literal["program", "helper"] = "program"
    assistance: str | None = None


@dataclass(frozen=True)
class Poc:
    name: str
    description: str
    trigger: Literal["pht", "stl"]
    """What opens the window: a mispredicted branch, or a load that bypasses a store."""
    source: Path
    site: Literal["program", "helper"] = "program"
    """Where the trigger and the load of the secret are."""
    assistance: str | None = None
    """What the lab does for this attacker that it does for no other."""


def list_pocs() -> list[Poc]:
    return [load_poc(name) for name in manifests.shipped(data_dir("pocs"), MANIFEST)]


def load_poc(name_or_path: str | Path) -> Poc:
    """Find a PoC by its name, its folder or its manifest. This builds nothing."""
    path = manifests.locate("PoC", name_or_path, data_dir("pocs"), MANIFEST)
    manifest = manifests.parse(_Manifest, "PoC manifest", path)
    source = manifests.beside(path, manifest.source)
    return Poc(
        manifest.name,
        manifest.description,
        manifest.trigger,
        source,
        manifest.site,
        manifest.assistance,
    )
