"""How the records of `exec` are shown."""

from collections.abc import Iterator, Sequence

from wrongpath.commands.execute.record import Exec
from wrongpath.report.columns import (
    MITIGATION,
    number,
    on_page,
    word,
)
from wrongpath.report.points import Record
from wrongpath.report.view import Printed, Table, View, fields


def _output(records: Sequence[Record]) -> Iterator[Printed]:
    for stdout, stderr in dict.fromkeys((r["stdout"], r["stderr"]) for r in records):
        for output, is_error in ((stdout, False), (stderr, True)):
            if output:
                yield Printed(output.removesuffix("\n") + "\n", is_error)


_TABLE = Table(
    "Program",
    [word("program", "program"), MITIGATION],
    [
        number("exit\nstatus", "exit_status"),
        number("instructions", "instructions"),
        number("cycles", "cycles"),
        number("host\nseconds", "host_seconds", ".2f"),
        on_page("Output", "stdout"),
    ],
    rests_on=["barriers", "core.fence_latency_cycles", "features.avx", "instructions"],
)

VIEW = View(Exec, "Programs", [_TABLE], fields("exit_status", "cycles"), details=_output)
