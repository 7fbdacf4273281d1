"""Runs long workloads by samples and whole, and prints the tables of docs/how-to/simpoint.md."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wrongpath.commands import registry
from wrongpath.lab.sampling.options import Sampling
from wrongpath.model.experiment import Experiment
from wrongpath.model.record import Record
from wrongpath.support.errors import RunFailed, WrongpathError
from wrongpath.toolchain.build import debian_file

LICENCES = Path("/usr/share/common-licenses")
COUNT_WORDS = "{ for (i = 1; i <= NF; i++) n[tolower($i)]++ } END { for (w in n) print n[w], w }"
PROGRAMS = (
    ("gzip", "-c", "mixed"),
    ("bzip2", "-c", "text"),
    ("sort", "words"),
    ("awk", COUNT_WORDS, "excerpt"),
    ("sed", "-E", r"s/([a-z]+) ([a-z]+)/\2 \1/g", "excerpt"),
    ("sha256sum", *["mixed"] * 6),
)
WORKLOAD, RUNS, MITIGATION = "katran:v4-tcp-hit", 80_000, "beebox"
# Its O3 CPU is too slow for the others. The one warm-up starts where the program does.
GEM5_PROGRAM = ("gzip", "-c", "most")
GEM5_SAMPLING = Sampling(interval=60_000, warm_up=40_000, cache_warm_up=100_000_000)


def write_inputs(folder: Path, busybox: Path) -> list[Path]:
    """Debian's licence texts, and some machine code."""
    text = b"".join(path.read_bytes() for path in sorted(LICENCES.iterdir()))
    contents = {
        "text": text,
        "most": text[: len(text) * 2 // 3],
        "excerpt": text[: len(text) // 3],
        "words": b"".join(word + b"\n" for word in text[: len(text) * 2 // 3].split()),
        "mixed": text + busybox.read_bytes()[: len(text)],
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    return [folder / name for name in contents]


def measure(experiment: Experiment) -> list[Record]:
    busybox = debian_file("arm64", "busybox-static", "bin/busybox")
    on_gem5 = experiment.engine == "gem5"
    sampling = GEM5_SAMPLING if on_gem5 else None
    records = []
    with tempfile.TemporaryDirectory() as folder:
        inputs = write_inputs(Path(folder), busybox)
        for words in [GEM5_PROGRAM] if on_gem5 else PROGRAMS:
            files = [path for path in inputs if path.name in words]
            study = registry.prepare(
                "simpoint", experiment, busybox, words, files=files, full=True, sampling=sampling
            )
            records += registry.measure(study)
    if not on_gem5:
        both = replace(experiment, mitigations=["none", MITIGATION])
        records += registry.run("simpoint", both, WORKLOAD, runs=RUNS, full=True)
    for record in records:
        if record["status"] != "ok" or record["exit_status"]:
            cause = record["error"] or record["reason"] or f"status {record['exit_status']}"
            raise RunFailed(f"{name(record)}: {cause}")
        if record["sampled_cpi"] is None:
            raise RunFailed(f"{name(record)}: {record['approximations'][-1]}")
    return records


def name(record: Record) -> str:
    if record["arguments"]:
        return f"`{record['arguments'][0]}`"
    return f"`{record['workload']}` under `{record['mitigation']}`"


def margin(share: float | None) -> str:
    """A record has none if the full run lies outside it."""
    return "missed" if share is None else f"±{share:.2%}"


def accuracy(record: Record) -> dict[str, str]:
    samples = record["points"] + record["checks"]
    return {
        "Workload": name(record),
        "Seed": str(record["seed"]),
        "Full run, millions": f"{record['detailed_instructions'] / 1e6:.0f}",
        "Points": str(len(record["points"])),
        "In detail": f"{record['sampled_instructions'] / record['detailed_instructions']:.1%}",
        "At their PC": f"{sum(s['pc'] == s['start_pc'] for s in samples)} of {len(samples)}",
        "Full CPI": f"{record['cpi']:.4f}",
        "Sampled CPI": f"{record['sampled_cpi']:.4f}",
        "Error": f"{record['cpi_error']:+.2%}",
        "Margin": margin(record["cpi_margin"]),
    }


def overhead(record: Record) -> dict[str, str]:
    return {
        "Workload": name(record),
        "Seed": str(record["seed"]),
        "Full overhead": f"{record['overhead']:+.2%}",
        "Sampled overhead": f"{record['sampled_overhead']:+.2%}",
        "Margin": margin(record["overhead_margin"]),
    }


def show(rows: Sequence[dict[str, str]]) -> None:
    if rows:
        for cells in [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]:
            print(f"| {' | '.join(cells)} |")
        print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=["builtin", "gem5"], default="builtin")
    parser.add_argument("--seed", type=int, nargs="+", default=[1])
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", type=Path, help="keep the records and SimPoint's files here")
    options = parser.parse_args()
    records = measure(
        Experiment(engine=options.engine, seeds=options.seed, jobs=options.jobs, out=options.out)
    )
    show([accuracy(record) for record in records])
    show([overhead(record) for record in records if record["mitigation"] != "none"])


if __name__ == "__main__":
    try:
        main()
    except WrongpathError as error:
        sys.exit(f"error: {error}")
