"""How the records of `simpoint` are shown."""

from wrongpath.commands.bench.view import RESTS_ON, swamping
from wrongpath.commands.simpoint.record import Simpoint
from wrongpath.report.columns import MITIGATION, WORKLOAD, Column, margin, number, on_page
from wrongpath.report.points import Record
from wrongpath.report.view import Table, View, fields


def _is_full(record: Record) -> bool:
    return bool(record["full"])


_TABLE = Table(
    "Sampled simulation",
    [WORKLOAD, MITIGATION],
    [
        on_page("Arguments", "arguments"),
        number("instructions", "total_instructions"),
        Column(
            "points", lambda record: str(len(record.get("points") or ()) or "-"), is_number=True
        ),
        number("in\ndetail", "sampled_instructions"),
        number("CPI", "sampled_cpi", ".4f", title="CPI from the samples"),
        margin("margin", "cpi_margin", ".2%", title="Its margin"),
        number("overhead", "sampled_overhead", "+z.2%", title="Overhead from the samples"),
        margin("overhead's\nmargin", "overhead_margin", ".2%", title="Its margin"),
        on_page("Within that", "overhead_swamped"),
        number("full run's\nCPI", "cpi", ".4f", title="CPI", in_terminal=_is_full),
        number("error", "cpi_error", "+z.2%", title="Error of the samples", in_terminal=_is_full),
        number("full run's\noverhead", "overhead", "+z.2%", title="Overhead", in_terminal=_is_full),
    ],
    remark=swamping,
    rests_on=[*RESTS_ON, "features.avx"],
)

VIEW = View(Simpoint, "Sampled simulation", [_TABLE], fields("cpi", "overhead"))
