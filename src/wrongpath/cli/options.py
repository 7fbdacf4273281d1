"""Typer's parameters, made from models of options."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import typer

from wrongpath.model.options import Argument, Flag, Option, build, options_of

Function = Callable[..., None]


def taking(*models: type) -> Callable[[Function], Function]:
    """Give a command the options of these models, whose instances are its first arguments."""
    options = [option for model in models for option in options_of(model)]

    def decorate(command: Function) -> Function:
        def wrapper(**typed: Any) -> None:
            values = {
                option.name: option.check(_read(option, given), option.label)
                for option in options
                if (given := typed.pop(option.name)) is not None and given not in ((), [])
            }
            command(*(build(model, values) for model in models), **typed)

        own = list(inspect.signature(command).parameters.values())[len(models) :]
        parameters = [*map(_parameter, options), *(p.replace(kind=p.KEYWORD_ONLY) for p in own)]
        parameters.sort(key=lambda each: each.default is not each.empty)
        wrapper.__doc__ = command.__doc__
        wrapper.__dict__["__signature__"] = inspect.Signature(parameters)
        wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
        return wrapper

    return decorate


def _read(option: Option, given: Any) -> Any:
    return option.typed.read(option.typed, given) if isinstance(option.typed, Flag) else given


def _parameter(option: Option) -> inspect.Parameter:
    """What is not typed is None, so that the default is the model's."""
    typed, kinds = option.typed, set(_kinds(option.annotation))
    kind: Any = list[str] if kinds & {Sequence, Mapping} else int if int in kinds else str
    kind = float if float in kinds else kind
    if isinstance(typed, Argument):
        info = typer.Argument(metavar=typed.metavar, help=typed.help, show_default=False)
    else:
        kind = kind if typed.metavar else bool
        info = typer.Option(
            typed.name,
            metavar=typed.metavar,
            help=typed.help,
            rich_help_panel=typed.panel,
            show_default=False,
        )
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if option.is_required else None,
        annotation=Annotated[kind if option.is_required else kind | None, info],
    )


def _kinds(annotation: Any) -> Iterator[Any]:
    """The classes that a value may have."""
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, UnionType):
        for each in inner[:1] if origin is Annotated else inner:
            yield from _kinds(each)
    else:
        yield origin or annotation
