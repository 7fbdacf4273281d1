"""The commands as functions that return polars data frames, with a row for each record.

    from wrongpath import api

    sweep = api.Experiment(mitigations=["lpm-fence"], vary={"core.fence_latency_cycles": [0, 40]})
    api.bench(sweep, ["stack"]).select("core.fence_latency_cycles", "cycles_per_run")

Bad input raises BadInput, and a failed build RunFailed. A failed run is a row whose `status` is
`error`.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from wrongpath.commands.audit import study as _audit
from wrongpath.commands.audit.study import DEFAULT_GENERATED
from wrongpath.commands.bench import study as _cost
from wrongpath.commands.bench.servers.study import Traffic
from wrongpath.commands.disasm import study as _disasm
from wrongpath.commands.execute import study as _execute
from wrongpath.commands.execute.study import Files
from wrongpath.commands.inject import study as _inject
from wrongpath.commands.inject.study import DEFAULT_COUNT
from wrongpath.commands.leak import study as _leak
from wrongpath.commands.simpoint import study as _simpoint
from wrongpath.commands.trace import study as _trace
from wrongpath.commands.verify import study as _verify
from wrongpath.commands.window import study as _window
from wrongpath.jobs.bare import Inputs
from wrongpath.lab import record_store
from wrongpath.lab.sampling.options import Sampling
from wrongpath.model.experiment import Experiment
from wrongpath.model.record import Record
from wrongpath.report import write_report
from wrongpath.studies.sweep import study as _sweep
from wrongpath.studies.sweep.study import How
from wrongpath.support.errors import BadInput, RunFailed

__all__ = [
    "BadInput",
    "Experiment",
    "RunFailed",
    "Sampling",
    "audit",
    "bench",
    "disasm",
    "execute",
    "frame",
    "inject",
    "leak",
    "load",
    "report",
    "simpoint",
    "sweep",
    "trace",
    "verify",
    "window",
]

_DEFAULT = Experiment()


def leak(
    experiment: Experiment = _DEFAULT, pocs: Sequence[str | Path] | None = None
) -> pl.DataFrame:
    """The leak matrix: by default every PoC under every mitigation."""
    return frame(_leak.prepare(experiment, pocs).run())


def window(
    experiment: Experiment = _DEFAULT,
    triggers: Sequence[str] | None = None,
    *,
    paddings: Sequence[str] | None = None,
) -> pl.DataFrame:
    """The speculation window: by default for each trigger, padded with NOPs."""
    return frame(_window.prepare(experiment, triggers, paddings).run())


def bench(
    experiment: Experiment = _DEFAULT,
    workloads: Sequence[str | Path] | None = None,
    *,
    mode: str = "warm",
    runs: int | None = None,
    split: bool = True,
    layouts: int | None = None,
    sampling: Sampling | None = None,
    program: str | None = None,
    packets: str | Path | None = None,
    maps: str | Path | None = None,
    attach: Sequence[str | Path] | None = None,
    size: Sequence[int] | None = None,
    connections: Sequence[int] | None = None,
) -> pl.DataFrame:
    """The cost of programs or of servers: by default of every workload under every mitigation."""
    inputs = Inputs(program=program, packets=packets, maps=maps)
    traffic = Traffic(attach=attach, size=size, connections=connections)
    study = _cost.prepare(
        experiment, workloads, mode, runs, split, sampling, inputs, traffic, layouts
    )
    return frame(study.run())


def execute(
    experiment: Experiment,
    program: str | Path,
    arguments: Sequence[str] = (),
    *,
    files: Files = (),
    fast: bool = False,
) -> pl.DataFrame:
    """Run a static Linux program, with `files` in its working folder."""
    return frame(_execute.prepare(experiment, program, arguments, files, fast).run())


def simpoint(
    experiment: Experiment,
    name: str | Path,
    arguments: Sequence[str] = (),
    *,
    files: Files = (),
    mode: str | None = None,
    runs: int | None = None,
    full: bool = False,
    sampling: Sampling | None = None,
) -> pl.DataFrame:
    """Sampled simulation of a BPF workload, or of a static program with its arguments and files."""
    study = _simpoint.prepare(experiment, name, arguments, files, mode, runs, full, sampling)
    return frame(study.run())


def verify(
    experiment: Experiment, objects: Sequence[str | Path], *, program: str | None = None
) -> pl.DataFrame:
    """What the verifier accepts and inserts: a row for each program and mitigation."""
    return frame(_verify.prepare(experiment, objects, program).run())


def inject(experiment: Experiment = _DEFAULT, count: int = DEFAULT_COUNT) -> pl.DataFrame:
    """Fault injection: a row for each region and aim, by default under every mitigation."""
    return frame(_inject.prepare(experiment, count).run())


def audit(
    experiment: Experiment,
    names: Sequence[str | Path],
    *,
    generated: int = DEFAULT_GENERATED,
    nesting: int = 0,
    program: str | None = None,
    packets: str | Path | None = None,
    maps: str | Path | None = None,
) -> pl.DataFrame:
    """What can leak from PoCs, workloads or files: by default under every mitigation."""
    inputs = Inputs(program=program, packets=packets, maps=maps)
    return frame(_audit.prepare(experiment, names, inputs, generated, nesting).run())


def trace(
    experiment: Experiment,
    name: str | Path,
    *,
    barrier_at: int | None = None,
    program: str | None = None,
    packets: str | Path | None = None,
    maps: str | Path | None = None,
) -> pl.DataFrame:
    """One wrong path or one barrier. The file for Konata needs the experiment's `out`."""
    inputs = Inputs(program=program, packets=packets, maps=maps)
    return frame(_trace.prepare(experiment, name, inputs, barrier_at).run())


def disasm(
    experiment: Experiment,
    names: Sequence[str | Path],
    *,
    program: str | None = None,
    maps: str | Path | None = None,
) -> pl.DataFrame:
    """BPF beside native code, in the column `listing`."""
    return frame(_disasm.prepare(experiment, names, Inputs(program=program, maps=maps)).run())


def sweep(
    file: str | Path,
    *,
    executor: str = "local",
    jobs: int | None = None,
    out: str | Path | None = None,
    fresh: bool = False,
    gem5: Sequence[str | Path] = (),
) -> pl.DataFrame:
    """A whole study. The column `command` tells its parts' rows apart."""
    how = How(executor=executor, jobs=jobs, out=out, fresh=fresh, gem5=gem5)
    return frame(_sweep.run(file, how))


def load(*sources: str | Path) -> pl.DataFrame:
    """The records that were saved in these folders or files."""
    return frame(record_store.load([Path(source) for source in sources]))


def report(*sources: str | Path, out: str | Path, against: str | Path | None = None) -> Path:
    """Write the report on saved records into the folder `out`, and return its page."""
    records = record_store.load([Path(source) for source in sources])
    record_store.check_writable(Path(out))
    return write_report(
        records, Path(out), None if against is None else record_store.load([Path(against)])
    )


def frame(records: Sequence[Record]) -> pl.DataFrame:
    """Records as a frame. Settings get a column each, by dotted key, and so do the counters."""
    return pl.DataFrame([_row(record) for record in records], infer_schema_length=None)


def _row(record: Record) -> Record:
    row = {key: value for key, value in record.items() if key not in ("settings", "counters")}
    row |= record["settings"]
    row |= {f"counters.{name}": count for name, count in record["counters"].items()}
    if row.get("reload_histogram") is not None:
        # Its keys are times, which would become as many fields of a struct.
        row["reload_histogram"] = json.dumps(row["reload_histogram"])
    return row
