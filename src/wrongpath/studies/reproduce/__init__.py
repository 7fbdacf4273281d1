"""Each paper's claims, beside what the lab measures."""

from collections.abc import Sequence
from pathlib import Path

from wrongpath.model.record import Record
from wrongpath.studies.reproduce import beebox, berrify, hive, safebpf, timers
from wrongpath.studies.reproduce.claim import Finding
from wrongpath.studies.reproduce.runs import Runs
from wrongpath.studies.sweep import study
from wrongpath.support.errors import unknown
from wrongpath.support.paths import data_dir

PAPERS = {"berrify": berrify, "beebox": beebox, "safebpf": safebpf, "hive": hive}


def study_of(paper: str) -> Path:
    """The sweep file with the runs that its claims need."""
    if paper not in PAPERS:
        raise unknown("paper", paper, PAPERS)
    return data_dir("papers") / f"{paper}.toml"


def run(paper: str, how: study.How) -> list[Record]:
    records = study.run(study_of(paper), how)
    return records + timers.run(hive.MACHINE, how) if paper == "hive" else records


def judge(paper: str, records: Sequence[Record]) -> list[Finding]:
    runs = Runs(records, PAPERS[paper].MACHINE)
    return [claim.judge(runs) for claim in PAPERS[paper].CLAIMS]
