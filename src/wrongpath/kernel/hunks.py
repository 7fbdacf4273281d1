"""Applying the lab's own patches, whose hunks have little context.

`patch` and `git apply` take the match nearest to a hunk's line number, which with little context
may be the wrong one. Here line numbers mean nothing: a hunk's old lines, its anchor, must be in
just one place of the function or structure that its header names, or else of the file.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from wrongpath.support.errors import RunFailed

_FILE = re.compile(r"^(?:diff --git .*\n)?(?:index .*\n)?--- \S+\n\+\+\+ b/(\S+)\n", re.M)
_HUNK = re.compile(r"^@@ [-+\d, ]+ @@ ?(.*)\n", re.M)
_ONLY_WITHOUT = re.compile(r"^Only-without: (\w+)$", re.M)
# A definition starts in the first column, as does a label.
_DEFINITION = re.compile(r"(?!\w+:)[A-Za-z_]")


class MisfitError(RunFailed):
    """A hunk has no place in this Linux, or several."""


@dataclass(frozen=True)
class Hunk:
    scope: str
    """The function or structure. If empty, the whole file."""
    old: Sequence[str]
    new: Sequence[str]

    def places(self, lines: Sequence[str]) -> list[int]:
        return [
            start
            for start, line in enumerate(lines)
            if line == self.old[0]
            and lines[start : start + len(self.old)] == self.old
            and (not self.scope or _name(self.scope) == _name(_definition_above(lines, start)))
        ]


def description(patch: bytes) -> str:
    """All that comes before the first file."""
    return _FILE.split(_text(patch))[0]


def apply(name: str, patch: bytes, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Those of `files` that the patch changes, as it leaves them.

    A patch with the line `Only-without: WORD` changes no file that has this word.
    """
    head, *rest = _FILE.split(_text(patch))
    condition = _ONLY_WITHOUT.search(head)
    changed: dict[str, bytes] = {}
    for path, body in zip(rest[::2], rest[1::2], strict=True):
        if path not in files:
            raise MisfitError(f"{name} does not apply: there is no file {path}")
        text = _text(changed.get(path, files[path]))
        if not (condition and re.search(rf"\b{condition[1]}\b", text)):
            changed[path] = _patched(name, path, body, text).encode(errors="surrogateescape")
    return changed


def _patched(name: str, path: str, body: str, text: str) -> str:
    lines, done = text.split("\n"), 0
    result: list[str] = []
    for number, hunk in enumerate(_hunks(body), 1):
        places = hunk.places(lines) if hunk.old else []
        if len(places) != 1 or places[0] < done:
            where = f"{hunk.scope} of {path}" if hunk.scope else path
            anchor = "".join(f"\n    {line}" for line in hunk.old)
            raise MisfitError(
                f"{name} does not apply: its hunk {number} for {where} needs these lines, "
                f"which {_fault(places)}:{anchor}"
            )
        result += [*lines[done : places[0]], *hunk.new]
        done = places[0] + len(hunk.old)
    return "\n".join([*result, *lines[done:]])


def _fault(places: Sequence[int]) -> str:
    if len(places) > 1:
        return f"are there {len(places)} times"
    return "do not come after the hunk before it" if places else "are not there"


def _hunks(body: str) -> Iterator[Hunk]:
    _, *parts = _HUNK.split(body)
    for scope, text in zip(parts[::2], parts[1::2], strict=True):
        lines = text.removesuffix("\n").split("\n")
        old, new = ([line[1:] for line in lines if line[:1] != other] for other in "+-")
        yield Hunk(scope, old, new)


def _definition_above(lines: Sequence[str], start: int) -> str:
    return next(filter(_DEFINITION.match, reversed(lines[:start])), "")


def _name(definition: str) -> str:
    """A function keeps its name when it gains a parameter."""
    function = re.search(r"(\w+)\(", definition)
    return function[1] if function else definition.strip(" {")


def _text(content: bytes) -> str:
    return content.decode(errors="surrogateescape")
