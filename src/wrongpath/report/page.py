"""The HTML page. It holds its own style and images, and runs no script."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources

from wrongpath.commands.inject.summary import KEY, Summary, summarise
from wrongpath.commands.verify import summary as verify
from wrongpath.commands.verify.summary import summaries
from wrongpath.report import comparison, programs, quoting, verdicts
from wrongpath.report.columns import COLUMNS, HEADINGS, POOLED
from wrongpath.report.markup import MAX_ROWS, badge, escape, link, plain, table
from wrongpath.report.points import SUBJECTS, Point, describe, flatten, text, varying
from wrongpath.support.grouping import group

FILE = "report.html"
_OPEN_UP_TO_ROWS = 40
_PIXELS_PER_INCH = 100


@dataclass(frozen=True)
class Chart:
    """A finished figure."""

    name: str
    heading: str
    caption: str
    png: bytes
    pdf: bytes
    svg: bytes
    width_inches: float


def render(
    sections: Mapping[str, Sequence[Point]],
    charts: Mapping[str, Sequence[Chart]],
    compared: comparison.Comparison | None,
    names: Mapping[str, str],
) -> str:
    """`charts` are by command, or for the `overview` or the `comparison`.

    `names` has what each of the report's files is called in its folder.
    """
    figures = {key: [_figure(chart, names) for chart in each] for key, each in charts.items()}
    points = [point for section in sections.values() for point in section]
    parts = {"Overview": "".join(figures["overview"])}
    if compared is not None:
        parts["Comparison"] = comparison.section(compared, "".join(figures["comparison"]), names)
    parts |= {
        HEADINGS[command]: _section(command, section, figures[command], names)
        for command, section in sections.items()
    }
    parts |= {"Errors": _errors(points), "Approximations": _approximations(points)}
    parts["Versions"] = _versions(points)
    parts = {heading: body for heading, body in parts.items() if body}
    links = " ".join(f'<a href="#{_anchor(heading)}">{heading}</a>' for heading in parts)
    body = "".join(f'<h2 id="{_anchor(h)}">{h}</h2>\n{part}\n' for h, part in parts.items())
    style = resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>wrongpath report</title>
<style>
{style}</style>
</head>
<body>
<h1>wrongpath report</h1>
<p>{_summary(points)}</p>
<nav>{links}</nav>
{body}</body>
</html>
"""


def _anchor(heading: str) -> str:
    return heading.lower().replace(" ", "-")


def _records(count: int) -> str:
    return f"{count} record{'' if count == 1 else 's'}"


def _summary(points: Sequence[Point]) -> str:
    if not points:
        return "There are no records."
    setups = "; ".join(group(points, lambda point: describe(point.context, ())))
    failed = sum(point.failed for point in points)
    warning = f" <strong>{failed} of them failed.</strong>" if failed else ""
    return f"{_records(len(points))}, measured on: {escape(setups)}.{warning}"


def _section(
    command: str, points: Sequence[Point], figures: Sequence[str], names: Mapping[str, str]
) -> str:
    parts = list(figures)
    if command == "leak":
        parts.insert(1, _verdict_key(points))
    if command == "verify":
        parts.append(f"<p>{escape(verify.KEY)}</p>")
        for title, (headings, rows) in summaries(points).items():
            parts.append(f"<h3>{title}</h3>\n{table(plain(*headings), rows)}")
    if command == "inject":
        parts.append(_containment(summarise(points)))
    if command == "bench":
        parts.append(_over_seeds(points))
    parts.append(programs.section(command, points))
    is_open = " open" if len(points) <= _OPEN_UP_TO_ROWS else ""
    parts.append(
        f"<details{is_open}><summary>Table of {_records(len(points))}</summary>\n"
        f"{_measurements(command, points)}</details>\n"
        f"<p>Every field is in {link(f'{command}.csv', names)}.</p>"
    )
    return "\n".join(parts)


def _figure(chart: Chart, names: Mapping[str, str]) -> str:
    links = (link(f"{chart.name}.{kind}", names, kind.upper()) for kind in ("pdf", "svg", "png"))
    image = base64.b64encode(chart.png).decode()
    width = round(chart.width_inches * _PIXELS_PER_INCH)
    return (
        f"<h3>{escape(chart.heading)}</h3>\n<figure>"
        f'<img alt="{escape(chart.heading)}; the table below has its data" width="{width}" '
        f'src="data:image/png;base64,{image}">\n<figcaption>{escape(chart.caption)} '
        f"{' '.join(links)}</figcaption></figure>"
    )


def _verdict_key(points: Sequence[Point]) -> str:
    cells = group(points, lambda point: (point.context, point.subject, point.defence))
    used = {verdicts.cell(seeds).kind for seeds in cells.values()}
    used |= {verdicts.verdict(point) for point in points}
    items = [f"<li>{badge(k)} {words}</li>" for k, words in verdicts.MEANINGS.items() if k in used]
    return f'<ul class="key">{"".join(items)}</ul>'


def _over_seeds(points: Sequence[Point]) -> str:
    rows = quoting.pooled(points)
    filled = [field for field in POOLED if any(row[field] not in (None, "") for row in rows)]
    cells = [[row[field] for field in filled] for row in rows]
    body = table([(field, POOLED[field]) for field in filled], cells)
    return f"<h3>Overhead over the seeds</h3>\n<p>{quoting.POOLED}</p>\n{body}" if rows else ""


def _containment(summary: Summary) -> str:
    counts = table(plain(*summary.headings), summary.rows)
    items = "".join(f"<li>{escape(words)}</li>\n" for words in summary.escapes[:MAX_ROWS])
    escapes = f"<h3>What got through</h3>\n<ul>\n{items}</ul>" if items else ""
    return f"<h3>What was contained</h3>\n<p>{escape(KEY)}</p>\n{counts}{escapes}"


def _measurements(command: str, points: Sequence[Point]) -> str:
    dimensions = varying(point.context for point in points)
    columns = {"seed": "Seed", "status": "Status"} | COLUMNS[command]
    filled = [field for field in columns if any(text(point.get(field)) for point in points)]
    subject = SUBJECTS.get(command, "command").capitalize().replace("Poc", "PoC")
    own = ["Its hardware"] if any(point.hardware for point in points) else []
    rows = [
        [
            point.subject,
            point.defence,
            *(point.hardware for _ in own),
            *map(dict(point.context).get, dimensions),
            *map(point.get, filled),
        ]
        for point in points
    ]
    common = tuple(pair for pair in points[0].context if pair[0] not in dimensions)
    shared = describe(common, dict(common))
    headings = plain(subject, "Mitigation", *own, *dimensions) + [(f, columns[f]) for f in filled]
    return (f"<p>In every row: {escape(shared)}.</p>\n" if shared else "") + table(headings, rows)


def _errors(points: Sequence[Point]) -> str:
    failed = [point for point in points if point.failed]
    items = []
    for point in failed[:MAX_ROWS]:
        context = (*point.context, ("seed", text(point.get("seed"))))
        where = describe(context, dict(context))
        program = f" ({text(point.get('program'))})" if point.get("object") else ""
        what = (
            f"{text(point.get('command'))} {point.subject}{program} under {point.defence} ({where})"
        )
        items.append(f"<p>{escape(what)}</p>\n<pre>{escape(point.get('error'))}</pre>")
    return "\n".join(items)


def _approximations(points: Sequence[Point]) -> str:
    notes = [
        (text(point.get("engine")), text(point.get("machine")), text(note))
        for point in points
        if isinstance(listed := point.get("approximations"), list | tuple)
        for note in listed
    ]
    rows = [[*note, len(uses)] for note, uses in group(notes, lambda note: note).items()]
    headings = plain("Engine", "Machine", "What is not modelled as asked", "Records")
    return table(headings, rows) if rows else ""


def _versions(points: Sequence[Point]) -> str:
    tables = [flatten(point.get("versions")) for point in points]
    parts = list(dict.fromkeys(part for each in tables for part in each))
    builds = group(tables, lambda each: tuple(text(each.get(part)) for part in parts))
    rows = [[*build, len(uses)] for build, uses in builds.items()]
    return table(plain(*parts, "Records"), rows) if parts else ""
