"""The figure of `window`: the speculation window against the size of the ROB."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from wrongpath.report import canvas
from wrongpath.report.page import Chart
from wrongpath.report.points import Point, group, spread, text, varying

_ROB = "core.rob_entries"
_SERIES = {
    "window_instructions": ("dispatched (the engine's view)", canvas.Look(canvas.BLUE, "o")),
    "attacker_instructions": ("usable by the attacker", canvas.Look(canvas.VERMILION, "x", "--")),
}


def against_rob(points: Sequence[Point]) -> Chart | None:
    measured = [
        point
        for point in points
        if point.machine_value(_ROB) and any(point.number(field) is not None for field in _SERIES)
    ]
    sweeps = group(measured, lambda point: (point.subject, point.defence, point.without(_ROB)))
    shown = list(sweeps)[: canvas.MAX_PANELS]
    if not shown:
        return None
    contexts = [context for _, _, context in shown]
    figure, grid = canvas.panels(len(shown), 4.6, 3.3, 2, sharey=True)
    handles = {}
    for axes, key in zip(grid, shown, strict=True):
        trigger, defence, context = key
        handles.update(_draw(axes, sweeps[key]))
        canvas.title(axes, f"trigger {trigger}, {defence}", context, varying(contexts))
    grid[0].set_ylim(bottom=0)
    canvas.legend(figure, handles)
    caption = (
        "Instructions down the wrong path before the squash. The words say what ended the run "
        "ahead. Whiskers span the seeds."
        + canvas.shared_settings(contexts)
        + canvas.left_out(len(sweeps) - len(shown))
    )
    return canvas.finish(figure, "window-rob", "Window against ROB size", caption)


def _draw(axes: Axes, sweep: Sequence[Point]) -> dict[str, Any]:
    sizes = dict(sorted(group(sweep, lambda point: point.machine_value(_ROB) or 0).items()))
    largest = max(sizes)
    (bound,) = axes.plot([0, largest], [0, largest], color=canvas.GREY, linestyle=":", lw=1)
    handles: dict[str, Any] = {"ROB size": bound}
    for field, (name, look) in _SERIES.items():
        values = {size: found for size, seeds in sizes.items() if (found := spread(seeds, field))}
        if values:
            handles[name] = canvas.line(axes, values, look)
    ticks: list[float] = []
    for size, seeds in sizes.items():
        if ticks and size - ticks[-1] < largest / 18:
            continue
        ticks.append(size)
        if window := spread(seeds, "window_instructions"):
            limits = dict.fromkeys(text(point.get("limited_by")) for point in seeds)
            words = canvas.label("/".join(filter(None, limits)), 20, 1)
            axes.annotate(
                words, (size, window.low), (6, -9), textcoords="offset points", size=7.5
            ).set_in_layout(False)
    axes.set_xticks(ticks)
    axes.set(xlim=(0, largest * 1.2), xlabel="ROB size (entries)", ylabel="Window (instructions)")
    axes.grid()
    return handles
