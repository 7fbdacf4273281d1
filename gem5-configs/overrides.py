"""A user's gem5 parameters, which follow the machine's."""

import ast
import re
from typing import Any

import m5.objects
from m5.params import NULL
from m5.SimObject import SimObject

import memory
from machine import Machine, Refused
from parameters import Parameters, has_parameter
from replacement import replace

_STEP = re.compile(r"([A-Za-z]\w*)(?:\[(\d+)\])?")
_CALL = re.compile(r"[A-Za-z]\w*\(.*\)")


def apply(root: Any, assignments: list[str], machine: Machine, parameters: Parameters) -> None:
    """Apply each `system.path.parameter=value`, and say so in the approximations.

    An object goes in before its parameters are set, so that it takes none of them away with it.
    """
    for assignment in sorted(assignments, key=lambda each: each.partition("=")[0].count(".")):
        _apply(root, assignment, machine, parameters)


def _apply(root: Any, assignment: str, machine: Machine, parameters: Parameters) -> None:
    path, equals, text = assignment.partition("=")
    *steps, name = path.strip().split(".")
    if not equals or not steps:
        raise Refused(f"the gem5 parameter {assignment!r} is not of the form system.PATH=VALUE")
    try:
        owner, (value, given) = _find(root, steps), _parse(text.strip())
        if isinstance(value, SimObject):
            owner, name, value = _fit(owner, name, value, machine)
        old = getattr(owner, name, None)
        if isinstance(value, SimObject) and isinstance(old, SimObject):
            unused = replace(owner, name, value, given, parameters)
            effect = f" leaves the machine's {', '.join(unused)} unused" if unused else ""
        elif has_parameter(owner, name):
            setattr(owner, name, value)
            effect = " overrides the machine" if parameters.forget(root, owner, name) else ""
        else:
            raise ValueError(f"{type(owner).__name__} has no parameter {name!r}")
    except Exception as error:  # gem5's parameter types raise errors of many kinds.
        raise Refused(f"the gem5 parameter {assignment!r}: {error}") from None
    machine.approximations.append(f"gem5 parameter {assignment}{effect}")


def _fit(owner: Any, name: str, value: Any, machine: Machine) -> tuple[Any, str, Any]:
    """Two kinds of object go one level deeper than the path that names them."""
    if isinstance(value, m5.objects.MemInterface) and name == "ram":
        return owner, name, memory.controller(owner, value, machine)
    # From v25.1 a direction predictor is a part of the branch predictor, and not a kind of it.
    is_direction = isinstance(value, getattr(m5.objects, "ConditionalPredictor", ()))
    if is_direction and name == "branchPred":
        return owner.branchPred, "conditionalBranchPred", value
    return owner, name, value


def _find(root: Any, steps: list[str]) -> Any:
    found = root
    for step in steps:
        match = _STEP.fullmatch(step)
        if not match or not hasattr(found, match[1]):
            raise ValueError(f"there is no object {step!r}")
        found = getattr(found, match[1])
        if match[2]:
            found = found[int(match[2])]
        elif isinstance(found, list) and len(found) == 1:
            found = found[0]
        if not isinstance(found, SimObject):
            raise ValueError(f"{step!r} is not one object")
    return found


def _parse(text: str) -> tuple[Any, list[str]]:
    """A literal, NULL, `Class(name=literal, ...)` with those names, or else the text itself."""
    if text == "NULL":
        return NULL, []
    if not _CALL.fullmatch(text):
        try:
            return ast.literal_eval(text), []
        except (ValueError, SyntaxError):
            return text, []
    name = text.partition("(")[0]
    kind, call = getattr(m5.objects, name, None), ast.parse(text, mode="eval").body
    if not (isinstance(kind, type) and issubclass(kind, SimObject)):
        raise ValueError(f"this gem5 has no class {name!r}")
    if getattr(kind, "abstract", False):
        raise ValueError(f"{name} is abstract; name a class that derives from it")
    values = getattr(call, "keywords", [])
    if not isinstance(call, ast.Call) or call.args or not isinstance(call.func, ast.Name):
        raise ValueError(f"write a new object as {name}(parameter=value, ...)")
    for each in values:
        if not has_parameter(kind, each.arg):
            raise ValueError(f"{name} has no parameter {each.arg!r}")
    given = {each.arg: _parse(ast.unparse(each.value))[0] for each in values}
    return kind(**given), list(given)
