"""BPF instructions as text, much as the verifier's log has them."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

_LD, _LDX, _ST, _STX, _ALU, _JMP, _JMP32, _ALU64 = range(8)
_ARITHMETIC = ("+", "-", "*", "/", "|", "&", "<<", ">>", "neg", "%", "^", "", "s>>", "end")
_TESTS = ("", "==", ">", ">=", "&", "!=", "s>", "s>=", "call", "exit", "<", "<=", "s<", "s<=")
_BITS = (32, 16, 8, 64)
_ATOMICS = {0x00: "add", 0x40: "or", 0x50: "and", 0xA0: "xor", 0xE0: "xchg", 0xF0: "cmpxchg"}
_ABSOLUTE, _INDIRECT, _MEMORY, _SIGNED, _ATOMIC = 1, 2, 3, 4, 6
WIDE, CALL = 0x18, 0x85
PSEUDO_CALL, PSEUDO_FUNCTION = 1, 4
"""The source registers that mark a call of a subprogram, and a load of its address."""
TAIL_CALL = 12
"""The helper's id."""
MAX_TAIL_CALLS = 33


class Instruction(NamedTuple):
    code: int
    target: int
    source: int
    offset: int
    constant: int


def decode(word: int) -> Instruction:
    code, registers, offset, constant = struct.unpack("<BBhi", word.to_bytes(8, "little"))
    return Instruction(code, registers & 15, registers >> 4, offset, constant)


def text(code: Sequence[Instruction], index: int) -> str:
    """Jumps name their target's index. The second half of a wide instruction is empty."""
    each = code[index]
    kind = each.code & 7
    if each.code == WIDE and index + 1 < len(code):
        return _wide(each, code[index + 1].constant, index)
    try:
        if kind in (_ALU, _ALU64):
            return _arithmetic(each)
        return _jump(each, index) if kind in (_JMP, _JMP32) else _access(each)
    except LookupError:
        return f"opcode {each.code:#04x}" if each.code else ""


def _operands(each: Instruction) -> tuple[str, str]:
    prefix = "w" if each.code & 7 in (_ALU, _JMP32) else "r"
    second = f"{prefix}{each.source}" if each.code & 8 else _number(each.constant)
    return f"{prefix}{each.target}", second


def _number(value: int) -> str:
    return str(value) if -1024 < value < 1024 else hex(value)


def _wide(each: Instruction, high: int, index: int) -> str:
    value = {
        0: hex((high << 32 | each.constant & 0xFFFF_FFFF) % 2**64),
        1: f"map[fd {each.constant}]",
        2: f"values of map[fd {each.constant}] + {high}",
        PSEUDO_FUNCTION: f"function at {index + 1 + each.constant}",
    }
    return f"r{each.target} = {value.get(each.source, f'kernel symbol {each.constant}')}"


def _arithmetic(each: Instruction) -> str:
    (first, second), operator = _operands(each), _ARITHMETIC[each.code >> 4]
    if operator == "neg":
        return f"{first} = -{first}"
    if operator == "end":
        order = "bswap" if each.code & 7 == _ALU64 else "be" if each.code & 8 else "le"
        return f"r{each.target} = {order}{each.constant} r{each.target}"
    if each.offset and not operator:
        return f"{first} = (s{each.offset}){second}"
    return f"{first} {'s' * bool(each.offset)}{operator}= {second}"


def _jump(each: Instruction, index: int) -> str:
    test = _TESTS[each.code >> 4]
    if test == "call" and each.source == PSEUDO_CALL:
        return f"call {index + 1 + each.constant}"
    if test == "call":
        return f"call {'kfunc' if each.source else 'helper'} {each.constant}"
    if test == "exit":
        return test
    if not test:
        return f"goto {index + 1 + (each.constant if each.code & 7 == _JMP32 else each.offset)}"
    first, second = _operands(each)
    return f"if {first} {test} {second} goto {index + 1 + each.offset}"


def _access(each: Instruction) -> str:
    kind, mode, bits = each.code & 7, each.code >> 5, _BITS[each.code >> 3 & 3]
    base = each.source if kind == _LDX else each.target
    place = f"*({'s' if mode == _SIGNED else 'u'}{bits} *)(r{base} {each.offset:+d})"
    fetches = "fetch_" * (each.constant & 1 and each.constant < 0xE0)
    atomic = _ATOMICS.get(each.constant & 0xF0, "?")
    return {
        (_LD, _ABSOLUTE): f"r0 = *(u{bits} *)skb[{each.constant}]",
        (_LD, _INDIRECT): f"r0 = *(u{bits} *)skb[r{each.source} {each.constant:+d}]",
        (_LDX, _MEMORY): f"r{each.target} = {place}",
        (_LDX, _SIGNED): f"r{each.target} = {place}",
        (_ST, _MEMORY): f"{place} = {_number(each.constant)}",
        (_STX, _MEMORY): f"{place} = r{each.source}",
        (_STX, _ATOMIC): f"atomic_{fetches}{atomic}({place[1:]}, r{each.source})",
    }[kind, mode]
