"""The commands that simulate nothing."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from wrongpath.catalogue.machines import load_machine
from wrongpath.catalogue.mitigations import load_mitigation
from wrongpath.cli import catalogue, tables
from wrongpath.cli.app import DEFAULT_OUT, Json, app
from wrongpath.cli.options import KernelPatches, KernelSource
from wrongpath.kernel import export
from wrongpath.kernel.build import VARIANTS, build_kernel
from wrongpath.kernel.patches import read_patches
from wrongpath.lab import doctor, record_store
from wrongpath.report import write_report
from wrongpath.support import progress
from wrongpath.support.errors import BadInput


@app.command("report")
def _report(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[DIR|FILE]...",
            help="Folders that --out wrote, or files of records. Default: ./wrongpath-out.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="DIR",
            help="Where to write. Default: the source, if that is one folder, or ./wrongpath-out.",
        ),
    ] = None,
    against: Annotated[
        list[Path] | None,
        typer.Option(
            "--against",
            metavar="DIR|FILE",
            help="Earlier records to compare with. May be repeated.",
        ),
    ] = None,
) -> None:
    """Write the HTML report, figures and CSV files from saved records."""
    sources = sources or [DEFAULT_OUT]
    records = record_store.load(sources)
    if out is None:
        out = sources[0] if len(sources) == 1 and sources[0].is_dir() else DEFAULT_OUT
    record_store.check_writable(out)
    earlier = record_store.load(against) if against else None
    with progress.step("drawing the report"):
        page = write_report(records, out, earlier)
    print(f"report: {page}")


@app.command("kernel")
def _kernel(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[export MITIGATION]",
            help="Build nothing: write patches for git am into --out.",
        ),
    ] = None,
    machine: Annotated[
        str, typer.Option("--machine", metavar="NAME|FILE", help="It fixes the ISA.")
    ] = "armv85",
    variant: Annotated[
        str, typer.Option("--variant", metavar="|".join(VARIANTS), help="Which build.")
    ] = "lab",
    kernel_source: KernelSource = None,
    kernel_patch: KernelPatches = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="For export. Default: ./wrongpath-out/patches."),
    ] = None,
    json: Json = False,
) -> None:
    """Build the guest's kernel and say where it is, or export a mitigation."""
    isa = load_machine(machine).isa
    if words:
        if len(words) != 2 or words[0] != "export":
            raise BadInput("kernel takes no arguments but `export MITIGATION`")
        if variant != "lab" or kernel_source or kernel_patch:
            raise BadInput(
                "export builds nothing: it has no --variant, --kernel-source or --kernel-patch"
            )
        paths = export.write_series(load_mitigation(words[1]), isa, out or DEFAULT_OUT / "patches")
        rows = [{"patch": str(path)} for path in paths]
        sys.stdout.write(
            record_store.to_json(rows) if json else "".join(f"{path}\n" for path in paths)
        )
        return
    if out is not None:
        raise BadInput("--out is for `kernel export`; a built kernel stays in the cache")
    patches = read_patches(kernel_patch or ())
    kernel = build_kernel(isa, source=kernel_source, variant=variant, patches=patches)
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
    if json:
        sys.stdout.write(record_store.to_json([facts]))
    else:
        print("\n".join(f"{key:16} {value}" for key, value in facts.items()))


@app.command("list")
def _list(
    kind: Annotated[
        str | None,
        typer.Argument(
            metavar="[KIND]",
            help="machines, mitigations, pocs, workloads, servers, attachments or keys. "
            "Default: all but keys.",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """List the machines, mitigations, PoCs, workloads, servers, attachments or machine keys."""
    listed = catalogue.entries(kind)
    if json:
        rows = [{"kind": name, **row} for name, group in listed.items() for row in group]
        sys.stdout.write(record_store.to_json(rows))
    else:
        for name, group in listed.items():
            tables.show_rows(name, group)


@app.command("doctor")
def _doctor(
    gem5: Annotated[
        list[str] | None, typer.Option("--gem5", metavar="FILE", help="A gem5 binary to check.")
    ] = None,
    json: Json = False,
) -> None:
    """Check that the tools are installed, and say how to get those that are not."""
    findings = doctor.examine(gem5 or ())
    rows = [vars(finding) for finding in findings]
    if json:
        sys.stdout.write(record_store.to_json(rows))
    else:
        tables.show_rows("What wrongpath needs", rows)
    if any(finding.state == "missing" for finding in findings):
        raise typer.Exit(1)
