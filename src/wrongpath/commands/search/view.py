"""How the records of `search` are shown."""

from wrongpath.commands.bench.view import RESTS_ON
from wrongpath.commands.search.record import Search
from wrongpath.report.columns import MITIGATION, Column, number, word
from wrongpath.report.view import Table, View, fields, reason

_TABLE = Table(
    "Searches",
    [word("subject", "subject"), MITIGATION, word("against", "against")],
    [
        word("key", "key"),
        Column("range", lambda record: f"{record.get('low')}..{record.get('high')}"),
        number("found", "found"),
        word("before it", "outcome_before"),
        word("at it", "outcome_from"),
    ],
    remark=reason,
    rests_on=RESTS_ON,
)

VIEW = View(Search, "Searches", [_TABLE], fields("found"))
