"""Options, declared once for the command line, the API, sweep files and the reference.

A model of options is a dataclass. Each field has a type from `wrongpath.model.values`, which
pydantic checks, and a `Flag` or an `Argument`, which says how it is typed and what it means:

    count: Annotated[int, within(1, 100), Flag("--count", "N", "How many.")] = 10
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from wrongpath.model.values import Source, complaint
from wrongpath.support.errors import BadInput, about

Model = TypeVar("Model")


@dataclass(frozen=True)
class Flag:
    """An option with a name on the command line. One without a `metavar` is a switch."""

    name: str
    metavar: str | None
    help: str
    panel: str | None = None
    """The heading under which `--help` lists it."""
    read: Callable[["Flag", Any], Any] = lambda _, given: given
    """From what was typed to the field's value."""
    in_files: bool = True
    """Whether a sweep file has it as a key."""


@dataclass(frozen=True)
class Argument:
    """An option that the command line knows by its place."""

    metavar: str
    help: str
    key: str | None = None
    """What a sweep file calls it, if not by the field's name."""


@dataclass(frozen=True)
class Group:
    """A field that holds another model, whose options stand among this one's."""

    model: type


@dataclass(frozen=True)
class Option:
    """One field of a model."""

    name: str
    annotation: Any
    typed: Flag | Argument
    is_required: bool
    group: str | None = None

    @property
    def key(self) -> str:
        """Its name in a sweep file."""
        return self.typed.key or self.name if isinstance(self.typed, Argument) else self.name

    @property
    def label(self) -> str:
        """Its name in a message about the command line."""
        return self.typed.name if isinstance(self.typed, Flag) and self.typed.metavar else self.name

    def check(self, value: Any, label: str, folder: Path | None = None) -> Any:
        """`label` is what the user called it, and `folder` that of the sweep file, if any."""
        source = Source(label, folder)
        with about(self.name):
            try:
                return TypeAdapter(self.annotation).validate_python(value, context=source)
            except ValidationError as error:
                raise BadInput(complaint(source.label, error)) from None


def commas(flag: Flag, given: Sequence[str]) -> list[str]:
    """For a flag that takes commas and may be repeated."""
    items = [item.strip() for value in given for item in value.split(",")]
    if not all(items):
        raise BadInput(f"{flag.name} {','.join(given)!r} has an empty item")
    return items


def assignments(flag: Flag, given: Sequence[str]) -> dict[str, str]:
    """For a flag that takes KEY=VALUE and may be repeated."""
    found: dict[str, str] = {}
    for value in given:
        key, equals, text = (part.strip() for part in value.partition("="))
        if not (key and equals and text):
            raise BadInput(f"{flag.name} takes {flag.metavar}, not {value!r}")
        if key in found:
            raise BadInput(f"{flag.name} names {key} twice")
        found[key] = text
    return found


def _marks(model: type) -> dict[str, tuple[Any, Flag | Argument | Group]]:
    return {
        name: (annotation, mark)
        for name, annotation in get_type_hints(model, include_extras=True).items()
        for mark in get_args(annotation)
        if isinstance(mark, Flag | Argument | Group)
    }


def options_of(model: type) -> list[Option]:
    """Those that the API takes by place, then the model's own, and then those that it inherits."""
    found, marks = [], _marks(model)
    order = [name for each in model.__mro__ for name in inspect.get_annotations(each)]
    for field in sorted(fields(model), key=lambda field: (field.kw_only, order.index(field.name))):
        annotation, mark = marks.get(field.name, (None, None))
        if isinstance(mark, Group):
            found += [replace(o, group=field.name) for o in options_of(mark.model)]
        elif mark is not None:
            is_required = field.default is MISSING and field.default_factory is MISSING
            found.append(Option(field.name, annotation, mark, is_required))
    return found


def build(model: type[Model], values: Mapping[str, Any]) -> Model:
    """From checked values by their options' names. It passes over those of other models."""
    own = {o.name: values[o.name] for o in options_of(model) if not o.group and o.name in values}
    for name, (_, mark) in _marks(model).items():
        if isinstance(mark, Group):
            own[name] = build(mark.model, values)
    return model(**own)


def checked(given: Model) -> Model:
    """A model that a program has filled in, with each value checked."""
    values = dict(vars(given))
    for option in options_of(type(given)):
        if not option.group:
            values[option.name] = option.check(values[option.name], option.name)
    for name, (_, mark) in _marks(type(given)).items():
        if isinstance(mark, Group) and values[name] is not None:
            values[name] = checked(values[name])
    return type(given)(**values)


def flags_given(given: object, model: type) -> list[str]:
    """The flags of `model` that have a value in `given`, which may be of a subclass."""
    return [each.label for each in options_of(model) if getattr(given, each.name) is not None]
