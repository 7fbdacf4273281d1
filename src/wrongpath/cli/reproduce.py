"""`reproduce`."""

import sys
import textwrap
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import typer

from wrongpath.cli.app import Json, app
from wrongpath.cli.options import taking
from wrongpath.commands.registry import STORE
from wrongpath.lab import record_store
from wrongpath.model.experiment import Fresh, Jobs
from wrongpath.model.options import Flag
from wrongpath.model.values import File
from wrongpath.studies import reproduce
from wrongpath.studies.reproduce.claim import NOT_MEASURED, Finding
from wrongpath.studies.sweep import study
from wrongpath.support.errors import BadInput, RunFailed, unknown

Paper = Annotated[str, typer.Argument(metavar="|".join(reproduce.PAPERS), help="The paper.")]
From = Annotated[
    Path | None,
    typer.Option("--from", metavar="DIR", help="Judge the records there, and run nothing."),
]


@dataclass(frozen=True)
class _Running:
    jobs: Jobs = None
    out: Annotated[File | None, Flag("--out", "DIR", "Keep the runs' records.")] = None
    fresh: Fresh = False


@app.command("reproduce")
@taking(_Running)
def _reproduce(running: _Running, paper: Paper, source: From = None, json: Json = False) -> None:
    """Run a paper's experiments, and say which of its claims hold here."""
    paper = paper.lower()
    if paper not in reproduce.PAPERS:
        raise unknown("paper", paper, reproduce.PAPERS)
    if source is None:
        records = reproduce.run(paper, study.How(**vars(running)))
    elif running != _Running():
        raise BadInput("--from runs nothing, so it takes no --jobs, --out or --fresh")
    else:
        records = STORE.load([source])
    findings = reproduce.judge(paper, records)
    if json:
        sys.stdout.write(record_store.to_json([asdict(each) for each in findings]))
    else:
        print("\n\n".join(map(_paragraph, findings)))
    if missing := sum(each.verdict == NOT_MEASURED for each in findings):
        raise RunFailed(f"{missing} of {len(findings)} claims were not measured")


def _paragraph(finding: Finding) -> str:
    ours = f"; ours: {finding.ours}" if finding.ours else ""
    indent = " " * 16
    wrapper = textwrap.TextWrapper(100, indent, indent, break_on_hyphens=False)
    return "\n".join(
        [
            f"{finding.verdict:16}{finding.source}: {finding.claim}",
            wrapper.fill(f"the paper: {finding.paper}{ours}"),
            wrapper.fill(finding.reason),
        ]
    )
