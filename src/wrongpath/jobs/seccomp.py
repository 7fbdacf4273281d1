"""Seccomp workloads: an allow-list in TOML, and the classic filter for it on each ISA."""

import errno
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from wrongpath.catalogue import manifests
from wrongpath.support.errors import BadInput, unknown
from wrongpath.toolchain import build

ALLOW = 0x7FFF0000
DENY = 0x00050000 | errno.EPERM
LOADER_CALLS = ("read", "write", "close", "ioctl", "brk", "mmap", "munmap", "exit_group")
"""The loader lives under the filter, and makes these."""

_KILL = 0x80000000
_AUDIT_ARCH = {"arm64": 0xC00000B7, "x86_64": 0xC000003E}
_NUMBER_OFFSET, _ARCH_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16
_LOAD, _AND, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06

_Word = Annotated[int, Field(ge=0, lt=1 << 32)]


# The limits on lengths keep every jump within 8 bits, and the filter within 4,096 instructions.
class _Condition(manifests.Table):
    argument: int = Field(ge=0, le=5)
    mask: _Word | None = None
    one_of: list[_Word] = Field(min_length=1, max_length=16)

    def holds(self, arguments: Sequence[int]) -> bool:
        value = arguments[self.argument]
        return (value if self.mask is None else value & self.mask) in self.one_of


class _Call(manifests.Table):
    call: str
    arguments: list[Annotated[int, Field(ge=0, lt=1 << 64)]] = Field(max_length=6)


class Policy(manifests.Table):
    allow: list[str] = Field(max_length=400)
    allow_if: dict[str, Annotated[list[_Condition], Field(min_length=1, max_length=6)]] = Field(
        default_factory=dict, max_length=24
    )
    measure: _Call

    @property
    def arguments(self) -> list[int]:
        """All six of the measured call."""
        return (self.measure.arguments + [0] * 6)[:6]

    @property
    def verdict(self) -> int:
        """On the measured call. This follows the rules, and knows nothing of the filter."""
        conditions = self.allow_if.get(self.measure.call)
        if conditions is None:
            return ALLOW if self.measure.call in self.allow else DENY
        return ALLOW if all(each.holds(self.arguments) for each in conditions) else DENY


def read_policy(path: Path) -> Policy:
    policy = manifests.parse(Policy, "seccomp policy", path)
    if missing := [call for call in LOADER_CALLS if call not in policy.allow]:
        raise BadInput(f"{path}: allow must list {', '.join(missing)}, which the loader calls")
    if both := [call for call in policy.allow_if if call in policy.allow]:
        raise BadInput(f"{path}: {both[0]} is in both allow and allow_if")
    return policy


def call_data(policy: Policy, isa: str) -> bytes:
    """The measured call as a struct seccomp_data."""
    number = _number(policy.measure.call, isa)
    return struct.pack("<IIQ6Q", number, _AUDIT_ARCH[isa], 0, *policy.arguments)


def compile_policy(policy: Policy, isa: str) -> bytes:
    """A filter that tries the calls one by one, in the file's order, with `allow` first."""
    return _compile(
        [(call, policy.allow_if.get(call, [])) for call in (*policy.allow, *policy.allow_if)], isa
    )


def compile_allow_list(calls: Sequence[str], isa: str) -> bytes:
    """It first reads an argument, since Linux would otherwise learn its answers and skip it."""
    return _instruction(_LOAD, _ARGUMENTS_OFFSET) + _compile([(call, []) for call in calls], isa)


def _compile(rules: Sequence[tuple[str, Sequence[_Condition]]], isa: str) -> bytes:
    code = _require(_ARCH_OFFSET, [_AUDIT_ARCH[isa]], otherwise=_KILL)
    code.append(_instruction(_LOAD, _NUMBER_OFFSET))
    for call, conditions in rules:
        body = [each for condition in conditions for each in _test(condition)]
        body.append(_instruction(_RETURN, ALLOW))
        code += [_instruction(_JUMP_IF_EQUAL, _number(call, isa), if_not=len(body)), *body]
    return b"".join([*code, _instruction(_RETURN, DENY)])


def _test(condition: _Condition) -> list[bytes]:
    low = _ARGUMENTS_OFFSET + 8 * condition.argument
    high_is_zero = _require(low + 4, [0]) if condition.mask is None else []
    return high_is_zero + _require(low, condition.one_of, condition.mask)


def _require(
    offset: int, values: Sequence[int], mask: int | None = None, otherwise: int = DENY
) -> list[bytes]:
    """Go on if the word at this offset is one of the values, or else return."""
    return [
        _instruction(_LOAD, offset),
        *([] if mask is None else [_instruction(_AND, mask)]),
        *(_instruction(_JUMP_IF_EQUAL, v, if_so=len(values) - i) for i, v in enumerate(values)),
        _instruction(_RETURN, otherwise),
    ]


def _instruction(code: int, operand: int, if_so: int = 0, if_not: int = 0) -> bytes:
    return struct.pack("<HBBI", code, if_so, if_not, operand)


def _number(call: str, isa: str) -> int:
    numbers = build.system_calls(isa)
    if call not in numbers:
        raise unknown(f"{isa} system call", call, numbers)
    return numbers[call]
