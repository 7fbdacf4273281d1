"""`kernel`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from wrongpath.catalogue.machines import load_machine
from wrongpath.catalogue.mitigations import load_mitigation
from wrongpath.cli.app import DEFAULT_OUT, Json, app
from wrongpath.cli.options import taking
from wrongpath.kernel import export
from wrongpath.kernel.build import VARIANTS, build_kernel
from wrongpath.kernel.patches import read_patches
from wrongpath.lab import record_store
from wrongpath.model.experiment import KernelPatches, KernelSource, Machine
from wrongpath.model.options import Argument, Flag
from wrongpath.model.values import File, Many, Text
from wrongpath.support.errors import BadInput


@dataclass(frozen=True)
class _Options:
    words: Annotated[
        Many[Text],
        Argument("[export MITIGATION]", "Build nothing: write patches for git am into --out."),
    ] = ()
    machine: Machine = "armv85"
    variant: Annotated[
        Text, Flag("--variant", "|".join(VARIANTS), "Which build. Default: lab.")
    ] = "lab"
    kernel_source: KernelSource = None
    kernel_patches: KernelPatches = ()
    out: Annotated[
        File | None, Flag("--out", "DIR", "For export. Default: ./wrongpath-out/patches.")
    ] = None


@app.command("kernel")
@taking(_Options)
def _kernel(options: _Options, json: Json = False) -> None:
    """Build the guest's kernel and say where it is, or export a mitigation."""
    (_export if options.words else _build)(options, load_machine(options.machine).isa, json)


def _export(options: _Options, isa: str, as_json: bool) -> None:
    if len(options.words) != 2 or options.words[0] != "export":
        raise BadInput("kernel takes no arguments but `export MITIGATION`")
    if options.variant != "lab" or options.kernel_patches:
        raise BadInput("export builds nothing: it has no --variant or --kernel-patch")
    out = Path(options.out or DEFAULT_OUT / "patches")
    paths = export.write_series(load_mitigation(options.words[1]), isa, out, options.kernel_source)
    rows = [{"patch": str(path)} for path in paths]
    sys.stdout.write(record_store.to_json(rows) if as_json else "".join(f"{p}\n" for p in paths))


def _build(options: _Options, isa: str, as_json: bool) -> None:
    if options.out is not None:
        raise BadInput("--out is for `kernel export`; a built kernel stays in the cache")
    patches, variant = read_patches(options.kernel_patches), options.variant
    kernel = build_kernel(isa, source=options.kernel_source, variant=variant, patches=patches)
    facts = {
        "isa": isa,
        "variant": variant,
        "base_version": kernel.base_version,
        "base_digest": kernel.base_digest,
        "digest": kernel.digest,
        "image": str(kernel.image),
        "vmlinux": str(kernel.vmlinux),
        "config": str(kernel.config),
    } | {f"module_{name}": str(path) for name, path in kernel.modules.items()}
    if as_json:
        sys.stdout.write(record_store.to_json([facts]))
    else:
        print("\n".join(f"{key:16} {value}" for key, value in facts.items()))
