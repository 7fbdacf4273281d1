"""A user's object or C file as a workload, with the inputs that the options name."""

from dataclasses import replace
from pathlib import Path

from wrongpath.catalogue.maps import Wishes, read_wishes, resolve
from wrongpath.catalogue.workloads import PROBES, Bare, Workload, bare_workload
from wrongpath.formats.capture.frames import read_capture
from wrongpath.jobs.inputs import Inputs
from wrongpath.jobs.objects import open_file
from wrongpath.support import cache, progress
from wrongpath.support.errors import BadInput, about

_HASH_DIGITS = 8


def open_bare(path: Path, inputs: Inputs, isa: str, kernel_source: str | Path | None) -> Bare:
    with about("packets"):
        frames, capture = (
            ((), None) if inputs.packets is None else read_capture(Path(inputs.packets))
        )
    for note in capture.notes() if capture else ():
        progress.note(note)
    with about("maps"):
        wishes = Wishes() if inputs.maps is None else read_wishes(Path(inputs.maps))
    parsed = open_file(path, isa, kernel_source)
    with about("maps"):
        filled = resolve(wishes, Path(inputs.maps or ""), parsed)
    if inputs.maps is not None and wishes.is_empty:
        note = (
            f"--maps: {Path(inputs.maps).name} is empty of entries and settings, so the maps of "
            f"{path.name} start empty, and its variables as it defines them"
        )
        progress.note(note)
        filled = replace(filled, notes=(note,))
    named = [Path(file) for file in (inputs.packets, inputs.maps) if file is not None]
    words = ", ".join(f"{file.name} ({cache.digest(file)[:_HASH_DIGITS]})" for file in named)
    return Bare(parsed, frames, filled, words or None, capture)


def open_workload(
    path: Path, inputs: Inputs, isa: str, kernel_source: str | Path | None
) -> Workload:
    return bare_workload(open_bare(path, inputs, isa, kernel_source), inputs.program)


@about("packets", "maps", "program")
def check_used(inputs: Inputs, workload: Workload) -> None:
    if inputs.input_flags and workload.bare is None:
        raise BadInput(
            f"{inputs.input_flags[0]} is for object and C files; {workload.name} has its own inputs"
        )
    if inputs.packets is not None and workload.kind in PROBES:
        raise BadInput(f"{workload.label} is a probe, which takes no --packets")
