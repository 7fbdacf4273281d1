"""The table [slurm] of a sweep file: two keys of the lab's, and any options of sbatch."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import StrictInt, StringConstraints, TypeAdapter, ValidationError

from wrongpath.model.options import Argument, options_of
from wrongpath.model.values import within
from wrongpath.studies.sweep.slurm import Slurm
from wrongpath.support import typed_file
from wrongpath.support.errors import BadInput, about

_THE_LABS = {"array", "output", "error", "ntasks", "nodes", "wrap", "export"}
_OPTION: TypeAdapter[dict[str, str | int]] = TypeAdapter(
    dict[
        Annotated[str, StringConstraints(pattern=r"^\w+$")],
        Annotated[str, StringConstraints(pattern=r"^\P{C}*$")] | StrictInt | Literal[True],
    ]
)


@dataclass(frozen=True)
class _Limits:
    runs_per_task: Annotated[int, within(1, 100_000), Argument("", "Runs in each task.")]
    max_tasks_at_once: Annotated[int, within(1, 100_000), Argument("", "Of one array.")]


def read(table: Any) -> Slurm:
    if not isinstance(table, dict):
        raise BadInput(f"slurm takes a table, written [slurm], not {table!r:.60}")
    given = typed_file.flat(table)
    limits = {
        o.name: o.check(given.pop(o.name), o.name) for o in options_of(_Limits) if o.name in given
    }
    for key, value in given.items():
        with about(key):
            if key in _THE_LABS:
                raise BadInput(f"{key} is the lab's to set")
            try:
                _OPTION.validate_python({key: value}, strict=True)
            except ValidationError:
                raise BadInput(
                    f"{key!r} is no option of sbatch, or its value is not one line of text, "
                    "a whole number or true"
                ) from None
    return Slurm(given, **limits)
