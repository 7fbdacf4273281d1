"""How the records of `window` are shown."""

from wrongpath.commands.window.record import Window
from wrongpath.report.columns import MITIGATION, number, word
from wrongpath.report.view import Table, View, fields

_TABLE = Table(
    "Speculation window",
    [word("trigger", "trigger"), word("padding", "padding"), MITIGATION],
    [
        number("instructions", "window_instructions", title="Window (instructions)"),
        number("uops", "window_uops", title="Window (micro-ops)"),
        number("cycles", "window_cycles", title="Window (cycles)"),
        number("chain\nmisses", "chain_misses", title="Probe's chain (misses)"),
        word("limited\nby", "limited_by"),
        number("attacker's\nwindow", "attacker_instructions", title="Attacker's (instructions)"),
    ],
    rests_on=["micro-ops"],
)

VIEW = View(
    Window,
    "Speculation window",
    [_TABLE],
    fields("window_uops", "attacker_instructions"),
    figures=f"{__package__}.figures",
)
