"""The fields of a record. A record is its context and one measurement, as one JSON object."""

from wrongpath.commands.audit.record import Audit, Coverage, Finding
from wrongpath.commands.bench.record import Bench, MapDigest, Site
from wrongpath.commands.disasm.record import CodeGroup, Disasm, NativeLine
from wrongpath.commands.execute.record import Exec
from wrongpath.commands.inject.record import Aim, Inject, MemoryRegion
from wrongpath.commands.leak.record import Access, Leak, Verdict
from wrongpath.commands.search.record import Search
from wrongpath.commands.simpoint.record import Sample, Simpoint
from wrongpath.commands.trace.record import Event, EventKind, PipelineRow, Trace
from wrongpath.commands.verify.record import Verify
from wrongpath.commands.window.record import Window
from wrongpath.model.place import Place
from wrongpath.model.record import (
    FORMAT,
    Cause,
    Command,
    Context,
    Inspected,
    Measurement,
    ProgramMeasurement,
    Record,
    failed,
)

__all__ = [
    "FORMAT",
    "MEASUREMENTS",
    "Access",
    "Aim",
    "Audit",
    "Bench",
    "Cause",
    "CodeGroup",
    "Command",
    "Context",
    "Coverage",
    "Disasm",
    "Event",
    "EventKind",
    "Exec",
    "Finding",
    "Inject",
    "Inspected",
    "Leak",
    "MapDigest",
    "Measurement",
    "MemoryRegion",
    "NativeLine",
    "PipelineRow",
    "Place",
    "ProgramMeasurement",
    "Record",
    "Sample",
    "Search",
    "Simpoint",
    "Site",
    "Trace",
    "Verdict",
    "Verify",
    "Window",
    "failed",
]

MEASUREMENTS: dict[str, type[Measurement]] = {
    "leak": Leak,
    "window": Window,
    "bench": Bench,
    "exec": Exec,
    "verify": Verify,
    "inject": Inject,
    "simpoint": Simpoint,
    "search": Search,
    "audit": Audit,
    "trace": Trace,
    "disasm": Disasm,
}
