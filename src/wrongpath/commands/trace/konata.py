"""A pipeline in the log format of the viewer Konata, version 4."""

import functools

from wrongpath.formats.code import words
from wrongpath.formats.code.listing import Listing
from wrongpath.formats.pipeline import Pipeline


def cycle_shown(pipeline: Pipeline, cycle: int) -> int:
    """Konata ignores the cycle at which a file says that it starts, and counts from 0."""
    return cycle - min(uop.fetch for uop in pipeline.uops)


def log(pipeline: Pipeline, listing: Listing) -> str:
    @functools.cache
    def labels(pc: int) -> tuple[str, str]:
        place = listing.place(pc).model_dump()
        detail = " ".join(f"{hex(pc)} {words.what(place)} {place['source'] or ''}".split())
        return " ".join(f"{words.where(place)}  {place['native'] or ''}".split()), detail

    commands: list[tuple[int, str]] = []
    retired = 0
    for number, (uop, end) in enumerate(zip(pipeline.uops, pipeline.ends(), strict=True)):
        short, detail = labels(uop.pc)
        short += " [secret]" * uop.secret + " [miss]" * uop.missed
        detail += "" if uop.address is None else f" address {uop.address:#x}"
        commands.append((uop.fetch, f"I\t{number}\t{number}\t0"))
        commands += [
            (uop.fetch, f"L\t{number}\t{n}\t{text}") for n, text in enumerate((short, detail))
        ]
        stages = {"F": uop.fetch, "Ds": uop.dispatch, "X": uop.issue, "Cm": uop.done}
        latest = uop.fetch
        for stage, cycle in stages.items():
            if cycle is not None and cycle <= end:
                latest = max(latest, cycle)
                commands.append((latest, f"S\t{number}\t0\t{stage}"))
        commands.append((max(latest, end), f"R\t{number}\t{retired}\t{int(uop.commit is None)}"))
        retired += uop.commit is not None
    commands.sort(key=lambda command: command[0])
    now = commands[0][0] if commands else 0
    lines = ["Kanata\t0004", "C=\t0"]
    for cycle, command in commands:
        lines += [f"C\t{cycle - now}"] * (cycle > now) + [command]
        now = cycle
    return "\n".join(lines) + "\n"
