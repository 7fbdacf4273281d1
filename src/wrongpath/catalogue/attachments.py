"""Attachments: a folder with `attachment.toml`, for BPF that runs beside a server."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from wrongpath.catalogue import manifests
from wrongpath.catalogue import maps as contents
from wrongpath.catalogue.workloads import LinuxFile
from wrongpath.support.errors import BadInput, unknown
from wrongpath.support.paths import data_dir

MANIFEST = "attachment.toml"
MAX_PARTS = 32
DEFAULT_SAMPLE_HZ = 1999
_Calls = Annotated[list[str], Field(max_length=500)]


class Manifest(manifests.Named):
    origin: str = ""
    source: str | None = None
    linux_files: list[LinuxFile] = Field(default_factory=list, max_length=64)
    tool: str | None = Field(default=None, pattern=r"^\w[\w-]*$")
    allow: dict[str, _Calls] | None = None
    parts: list[str] = Field(default_factory=list, max_length=MAX_PARTS)
    programs: list[str] = Field(default_factory=list, max_length=256)
    inputs: contents.Wishes = contents.Wishes()
    sample_hz: int = Field(default=DEFAULT_SAMPLE_HZ, ge=1, le=100_000)
    address: str | None = Field(
        default=None, pattern=r"^127(\.(1?\d?\d|2[0-4]\d)){3}:[1-9]\d{0,3}$"
    )


def list_attachments() -> list[Manifest]:
    return list(map(_read, manifests.shipped(data_dir("workloads/attachments"), MANIFEST).values()))


def _read(path: Path) -> Manifest:
    manifest = manifests.parse(Manifest, "attachment manifest", path)
    given = manifest.model_fields_set
    if len(given & {"source", "tool", "allow", "parts"}) != 1 or (
        "parts" in given and not manifest.parts
    ):
        raise BadInput(f"{path} must have one of source, tool, allow and parts")
    needs_object = sorted(given & {"programs", "inputs", "sample_hz", "address"})
    if needs_object and not given & {"source", "tool"}:
        raise BadInput(f"{path}: {needs_object[0]} needs a source or a tool")
    if manifest.linux_files and not (manifest.source or "").endswith(".c"):
        raise BadInput(f"{path}: linux_files needs a source in C")
    for key in manifest.allow or ():
        if key not in (lists := ("all", "arm64", "x86_64")):
            raise unknown(f"list of calls in {path}", key, lists)
    return manifest
