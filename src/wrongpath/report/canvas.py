"""What all figures share: style, panels, labels, and saving to the same bytes each time."""

import contextlib
import hashlib
import io
import itertools
import math
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.layout_engine import ConstrainedLayoutEngine

from wrongpath.report.blocks import Chart
from wrongpath.report.points import BASELINE, Context, Spread, describe, varying

# Okabe and Ito's palette, which stays distinct under each kind of colour blindness.
BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#666666"
COLOURS = (BLUE, VERMILION, "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000")
_MARKERS = "os^DvP"
_HATCHES = ("", "////", "....", "xxxx")
_DASHES = ("-", "--", "-.")
MAX_PANELS = 12
SWAMPED = "swamped by its margin"

_STYLE = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#E4E4E4",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "wrongpath",
}


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str
    dashes: str = "-"
    hatch: str = ""

    @property
    def second(self) -> "Look":
        """For the same mitigation's second figure."""
        return Look(self.colour, ".", ":")


@contextlib.contextmanager
def style() -> Iterator[None]:
    """Draw in the report's style, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def looks(defences: Iterable[str]) -> dict[str, Look]:
    """A look for each defence. The baseline is always grey."""
    names = list(dict.fromkeys(defences))
    found = {BASELINE: Look(GREY, "x")} if BASELINE in names else {}
    for index, name in enumerate(name for name in names if name != BASELINE):
        lap, colour = divmod(index, len(COLOURS))
        found[name] = Look(
            COLOURS[colour],
            _MARKERS[index % len(_MARKERS)],
            _DASHES[lap % len(_DASHES)],
            _HATCHES[lap % len(_HATCHES)],
        )
    return found


def label(words: str, width: int = 32, lines: int = 2) -> str:
    """A user's text, wrapped, and cut in the middle so that it cannot crowd out the plot."""
    wrapped = textwrap.wrap(words[: width * lines * 2], width, break_on_hyphens=False)
    if len(wrapped) <= lines:
        return "\n".join(wrapped)
    # Long names tend to differ at their ends.
    end = width // 2
    last = f"{wrapped[lines - 1][: width - end]}\N{HORIZONTAL ELLIPSIS}{words[-end:]}"
    return "\n".join([*wrapped[: lines - 1], last])


def spelled_out(names: Sequence[str], width: int) -> str:
    """A caption's sentence with the rows' names, if their labels are cut or the font lacks some."""
    font = get_font(findfont(FontProperties())).get_charmap()
    drawn = "".join(label(name, width) for name in names).replace("\n", "")
    is_clear = "\N{HORIZONTAL ELLIPSIS}" not in drawn and all(ord(each) in font for each in drawn)
    return "" if is_clear else f" From the top: {'; '.join(names)}."


def panels(
    count: int, width: float, height: float, columns: int, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A grid of `count` panels, each of the given size in inches."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    size = (max(width * columns, 5.5), height * rows + 0.4)
    figure = Figure(figsize=size, dpi=130)
    grid = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in grid[count:]:
        spare.remove()
    for axes in grid[:count]:
        axes.tick_params(labelbottom=True, labelleft=True)
    return figure, grid[:count]


def line_panels(count: int) -> tuple[Figure, list[Axes]]:
    return panels(count, 4.2, 3.0, 2 if count <= 4 else 3)


def slug(words: str, length: int) -> str:
    """Users' text, made fit for a file's name and for a link in the page."""
    whole = "-".join(re.findall("[a-z0-9]+", words.lower()))
    if 0 < len(whole) <= length and words.isascii():
        return whole
    # A hash stands for what is left out.
    return f"{whole[:length]}-{hashlib.sha256(words.encode()).hexdigest()[:8]}".lstrip("-")


def title(axes: Axes, heading: str, context: Context, dimensions: Sequence[str]) -> None:
    lines = [label(heading, 48, 1), label(describe(context, dimensions), 48, 4)]
    axes.set_title("\n".join(filter(None, lines)), loc="left")


def line(axes: Axes, values: Mapping[float, Spread], look: Look) -> Any:
    """Means joined by a line, with their whiskers. Returns the legend's handle."""
    xs = sorted(values)
    ys = [values[x] for x in xs]
    lows, highs = ([y.whiskers[end] for y in ys] for end in (0, 1))
    axes.vlines(xs, lows, highs, color=look.colour, linewidth=1)
    (handle,) = axes.plot(
        xs,
        [y.mean for y in ys],
        color=look.colour,
        marker=look.marker,
        linestyle=look.dashes,
        markerfacecolor="none",
        linewidth=1.4,
    )
    return handle


def swamped(axes: Axes, places: Sequence[tuple[float, float]]) -> dict[str, Any]:
    """Ring the overheads that lie within their margins. Returns the legend's handle, if any."""
    if not places:
        return {}
    style: dict[str, Any] = {"facecolor": "none", "edgecolor": GREY, "linestyle": ":", "s": 170}
    return {SWAMPED: axes.scatter([x for x, _ in places], [y for _, y in places], **style)}


def legend(figure: Figure, handles: Mapping[str, Any]) -> None:
    shown = dict(itertools.islice(handles.items(), 24))
    # matplotlib hides an entry whose label starts with an underscore.
    names = [f" {label(name)}" for name in shown]
    longest = max(len(part) for name in names for part in name.split("\n"))
    columns = max(1, int(figure.get_figwidth() / (0.075 * longest + 0.6)))
    figure.set_figheight(figure.get_figheight() + 0.2 * (len(names) // columns))
    figure.legend(shown.values(), names, loc="outside lower center", ncols=columns)


def shared_settings(contexts: Sequence[Context]) -> str:
    """A caption's sentence on the settings that no panel's title shows."""
    differ = varying(contexts)
    common = [
        f"{key}={value}"
        for key, value in contexts[0]
        if value and key not in (*differ, "engine", "machine", "isa")
    ]
    return f" Throughout: {', '.join(common)}." if common else ""


def left_out(count: int, what: str = "panels") -> str:
    return f" {count} more {what} did not fit; the table and the CSV have all." if count > 0 else ""


def finish(figure: Figure, name: str, heading: str, caption: str) -> Chart:
    png, pdf, svg = io.BytesIO(), io.BytesIO(), io.BytesIO()
    # Laid out once, here: a figure that owns a layout engine is drawn twice for each format.
    FigureCanvasAgg(figure)
    ConstrainedLayoutEngine().execute(figure)
    figure.savefig(png, format="png", metadata={"Software": None})
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Title": heading})
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return Chart(
        name,
        heading,
        caption,
        png.getvalue(),
        pdf.getvalue(),
        svg.getvalue(),
        figure.get_figwidth(),
    )
