"""The figures of a sandbox's cost, part by part: figures 6 to 8 of the SafeBPF paper."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes

from wrongpath.report import canvas
from wrongpath.report.blocks import Chart
from wrongpath.report.points import Point, spread, varying
from wrongpath.support.grouping import group

_MAX_BARS = 60
_SWITCHES, _CHECKS = "Switching tag checks on and off", "Access checks"
_PARTS = {
    "Program": "program",
    "Sandbox management": "management",
    "Context synchronisation": "context",
    "Tagging": "tagging",
    _SWITCHES: "check_switches",
    _CHECKS: "checks",
}
_COLOURS = dict(zip(_PARTS, ("#BBBBBB", *canvas.COLOURS), strict=False))


def split(points: Sequence[Point]) -> Chart | None:
    return _stacks(points, list(_PARTS), "parts", "The sandbox's cost, part by part")


def checks(points: Sequence[Point]) -> Chart | None:
    return _stacks(points, [_SWITCHES, _CHECKS], "parts-checks", "Cost of the access checks")


def context(points: Sequence[Point]) -> Chart | None:
    parts = ["Context synchronisation", "Tagging"]
    return _stacks(points, parts, "parts-context", "Cost of the context")


def _means(seeds: Sequence[Point]) -> dict[str, float]:
    found = {name: spread(seeds, f"{part}_cycles_per_run") for name, part in _PARTS.items()}
    means = {name: value.mean if value else 0.0 for name, value in found.items()}
    return means | {_CHECKS: means[_CHECKS] - means[_SWITCHES]}


def _stacks(points: Sequence[Point], parts: Sequence[str], name: str, heading: str) -> Chart | None:
    measured = [point for point in points if point.number("program_cycles_per_run") is not None]
    everything = group(measured, lambda point: point.context)
    contexts = sorted(everything, key=lambda each: -len(everything[each]))[:4]
    if not contexts:
        return None
    panels = [
        list(group(everything[each], lambda point: (point.subject, point.defence)).items())
        for each in contexts
    ]
    rows = min(max(map(len, panels)), _MAX_BARS)
    figure, grid = canvas.panels(len(contexts), 6.4, 0.17 * rows + 1.2, 2)
    handles: dict[str, Any] = {}
    for axes, each, bars in zip(grid, contexts, panels, strict=True):
        subjects = list(group(bars, lambda bar: bar[0][0]))
        ticks = {}
        ordered = sorted(bars, key=lambda bar: subjects.index(bar[0][0]))[:_MAX_BARS]
        for row, ((subject, defence), seeds) in enumerate(ordered):
            y = row + 0.6 * subjects.index(subject)
            ticks[y] = f"{canvas.label(subject, 28, 1)}, {canvas.label(defence, 24, 1)}"
            means = _means(seeds)
            handles |= _stack(axes, y, {part: means[part] for part in parts})
        axes.set_yticks(list(ticks), list(ticks.values()), size=6.5)
        axes.set(ylim=(max(ticks) + 0.8, -0.8), xlabel="Cost (cycles per run)", xmargin=0.1)
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x")
        canvas.title(axes, "", each, varying(contexts))
    if handles:
        canvas.legend(figure, {part: handles[part] for part in parts if part in handles})
    hidden = sum(max(len(bars) - _MAX_BARS, 0) for bars in panels)
    caption = (
        "A part's cost is what it adds to a run with those before it, so it can be below zero. "
        "Bars are means over the seeds, and each ends in its sum."
        + canvas.shared_settings(contexts)
        + canvas.left_out(len(everything) - len(contexts))
        + canvas.left_out(hidden, "bars")
    )
    return canvas.finish(figure, name, heading, caption)


def _stack(axes: Axes, y: float, cycles: Mapping[str, float]) -> dict[str, Any]:
    """What is below zero goes to the left. Returns the legend's handles."""
    handles = {}
    ends = {True: 0.0, False: 0.0}
    for part, value in cycles.items():
        if value:
            handles[part] = axes.barh(y, value, 0.8, ends[value > 0], color=_COLOURS[part])
            ends[value > 0] += value
    total = f" {sum(cycles.values()):z,.0f}"
    axes.text(ends[True], y, total, size=6.5, va="center", in_layout=False)
    return handles
