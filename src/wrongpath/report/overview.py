"""What each mitigation stops against what it costs, on one core."""

from collections.abc import Sequence
from statistics import geometric_mean

from wrongpath.grouping import group
from wrongpath.report import canvas, verdicts
from wrongpath.report.page import Chart
from wrongpath.report.points import Context, Point, spread, text, varying

_STOPPED = ("blocked", "rejected")
_MAX_NAMED = 12


def _core(point: Point) -> Context:
    """By the resolved machine, whichever settings led to it."""
    machine = text(point.get("resolved_machine") or point.get("settings"))
    return (
        *((key, text(point.get(key) or None)) for key in ("engine", "machine", "kernel_patches")),
        ("", machine + text(point.get("gem5_params") or None)),
    )


def charts(leaks: Sequence[Point], benches: Sequence[Point]) -> list[Chart]:
    costs = group(benches, _core)
    found = [
        (same[0], *standing)
        for core, same in group(leaks, _core).items()
        if (standing := standings(same, costs.get(core, ())))[0]
    ]
    if not found:
        return []
    shown = found[: canvas.MAX_PANELS]
    dimensions = varying(first.context for first, *_ in shown)
    looks = canvas.looks(name for _, places, _, _ in shown for name in places)
    figure, grid = canvas.panels(len(shown), 5.0, 3.4, 2)
    handles = {}
    for axes, (first, places, pocs, _) in zip(grid, shown, strict=True):
        for name, (overhead, stopped) in places.items():
            look = looks[name]
            (handles[name],) = axes.plot(
                100 * overhead,
                stopped,
                look.marker,
                color=look.colour,
                markersize=8,
                markerfacecolor="none" if look.dashes == "-" else look.colour,
                markeredgewidth=1.5,
            )
        axes.set(xlabel="Overhead (% over none)", ylabel=f"PoCs stopped (of {len(pocs)})")
        axes.set(ylim=(-0.4, len(pocs) + 0.4), yticks=range(0, len(pocs) + 1, 1 + len(pocs) // 12))
        axes.grid()
        canvas.title(axes, "", first.context, dimensions)
    canvas.legend(figure, handles)
    names = list(dict.fromkeys(name for *_, workloads in shown for name in workloads))
    caption = (
        "A PoC is stopped if it is blocked or rejected under every seed. The overhead is the "
        "geometric mean over the workloads that all of a panel's mitigations run: "
        + ", ".join(names[:_MAX_NAMED] + ["..."] * (len(names) > _MAX_NAMED))
        + "."
        + canvas.left_out(len(found) - len(shown))
    )
    return [canvas.finish(figure, "protection-overhead", "Protection against overhead", caption)]


def standings(
    leaks: Sequence[Point], benches: Sequence[Point]
) -> tuple[dict[str, tuple[float, int]], list[str], list[str]]:
    """Each mitigation's overhead and PoCs stopped, and the PoCs and workloads that all have."""
    attacks = {
        name: group((point for point in same if not point.failed), lambda point: point.subject)
        for name, same in group(leaks, lambda point: point.defence).items()
    }
    costs = {
        name: {
            key: found.mean
            for key, seeds in group(same, lambda point: (point.subject, point.context)).items()
            if (found := spread(seeds, "overhead"))
        }
        for name, same in group(benches, lambda point: point.defence).items()
    }
    names = [name for name in attacks if costs.get(name) and attacks[name]]
    if len(set(names) - {"none"}) < 2:
        return {}, [], []
    pocs = [poc for poc in attacks[names[0]] if all(poc in attacks[name] for name in names)]
    keys = [key for key in costs[names[0]] if all(key in costs[name] for name in names)]
    places = {
        name: (
            geometric_mean(1 + costs[name][key] for key in keys) - 1,
            sum(all(verdicts.verdict(p) in _STOPPED for p in attacks[name][poc]) for poc in pocs),
        )
        for name in (names if pocs and keys else ())
    }
    return places, pocs, [subject for subject, _ in keys]
