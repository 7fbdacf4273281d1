"""What x86-64's instructions do to the state. One that is not listed is a finding."""

import functools

import capstone
from capstone.x86 import X86_OP_IMM, X86_OP_MEM, X86_OP_REG

from confinement import values
from confinement.values import ANYTHING, PER_CPU

DECODER = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
DECODER.detail = True
_name = functools.cache(DECODER.reg_name)

BASE, FRAME, STACK = "r12", "rbp", "rsp"
ARGUMENTS = ("rdi", "rsi", "rdx", "rcx", "r8")
# The result comes first.
CALLER_SAVED = ("rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "flags")
REGISTERS = (*CALLER_SAVED, "rbx", "rbp", "r12", "r13", "r14", "r15")
CALL_BYTES = 8

_WHOLE = {
    **{part: f"r{x}x" for x in "abcd" for part in (f"r{x}x", f"e{x}x", f"{x}x", f"{x}l", f"{x}h")},
    **{part: f"r{x}" for x in ("si", "di", "bp", "sp") for part in (f"r{x}", f"e{x}", x, f"{x}l")},
    **{f"r{n}{size}": f"r{n}" for n in range(8, 16) for size in ("", "d", "w", "b")},
}
_BINARY = {
    "add": values.add,
    "sub": values.subtract,
    "and": values.bitwise_and,
    "or": values.bitwise_or,
    "xor": values.exclusive_or,
    "shl": values.shift_left,
    "shr": values.shift_right,
    "imul": values.multiply,
    **dict.fromkeys(("sar", "rol", "ror", "shlx", "shrx", "sarx", "rorx"), values.mixture),
}
_UNARY = ("not", "neg", "bswap", "inc", "dec")
_FLAG_READERS = ("adc", "sbb", "bts", "btr")
_NO_EFFECT = ("nop", "endbr64", "pause", "cli", "sti")


def execute(state, instruction):
    """Returns how the flow changes, as (kind, target), if it does."""
    name = instruction.mnemonic.removeprefix("lock ")
    operands = instruction.operands
    if name == "call" or name[0] == "j":
        target = operands[0].imm % (1 << 64) if operands[0].type == X86_OP_IMM else None
        if target is None and name != "call":
            state.flag("jumps indirectly")
            return "stop", None
        return {"call": "call", "jmp": "jump"}.get(name, "branch"), target
    if name in ("ret", "ud2", "int3"):
        return "return" if name == "ret" else "stop", None
    if name == "lfence":
        state.barrier()
    elif name not in _NO_EFFECT:
        _Step(state, instruction).run(name, operands)
    return None


class _Step:
    def __init__(self, state, instruction):
        self.state, self.instruction = state, instruction

    def address(self, operand):
        memory, state = operand.mem, self.state
        if _name(memory.base) == "rip":
            address = state.constant(self.instruction.address + self.instruction.size + memory.disp)
        elif memory.base:
            address = state.displace(state.get(_WHOLE[_name(memory.base)]), memory.disp)
        else:
            address = state.constant(memory.disp)
        if memory.index and _name(memory.index) != "riz":
            shift = values.number(memory.scale.bit_length() - 1)
            index = values.shift_left(state.get(_WHOLE[_name(memory.index)]), shift)
            address = values.add(address, index)
        if self.instruction.addr_size == 4:
            address = values.truncate(address, 32)
        return values.add(address, values.pointer(PER_CPU)) if memory.segment else address

    def read(self, operand):
        if operand.type == X86_OP_IMM:
            return self.state.constant(operand.imm)
        if operand.type == X86_OP_MEM:
            return self.state.load(self.address(operand), operand.size)
        value = self.state.get(_WHOLE[_name(operand.reg)])
        if _name(operand.reg).endswith("h"):
            value = values.mixture(value)
        return values.truncate(value, 8 * operand.size)

    def write(self, operand, value):
        value = values.truncate(value, 8 * operand.size)
        if operand.type == X86_OP_MEM:
            self.state.store(self.address(operand), operand.size, value)
            return
        register = _WHOLE[_name(operand.reg)]
        if operand.size < 4:
            value = values.bitwise_or(self.state.get(register), values.truncate(ANYTHING, 16))
        self.state.set(register, value)

    def push(self, value):
        top = self.state.displace(self.state.get(STACK), -8)
        self.state.cells[STACK] = top
        self.state.store(top, 8, value)

    def pop(self):
        state = self.state
        top = state.get(STACK)
        state.cells[STACK] = state.displace(top, 8)
        if state.cells.pop("pushed flags", ANYTHING).exact == self.instruction.address % (1 << 32):
            return ANYTHING
        return state.load(top, 8)

    def run(self, name, operands):
        state = self.state
        first, last = (operands[0], operands[-1]) if operands else (None, None)
        twice = len(operands) == 2 and first.type == last.type == X86_OP_REG
        twice = twice and first.reg == last.reg
        if name in ("mov", "movabs", "movzx"):
            self.write(first, self.read(last))
        elif name in ("movsx", "movsxd"):
            self.write(first, values.sign_extend(self.read(last), 8 * last.size))
        elif name == "cdqe":
            state.set("rax", values.sign_extend(state.get("rax"), 32))
        elif name == "lea":
            self.write(first, self.address(last))
        elif name == "cmp":
            state.compare(self.read(first), self.read(last))
        elif name == "sbb" and twice:
            self.write(first, state.borrow_mask())
        elif name.startswith("cmov"):
            self.write(first, values.join(self.read(first), self.read(last))._replace(source=None))
        elif name.startswith("set"):
            self.write(first, ANYTHING)
        elif name == "push":
            self.push(self.read(first))
        elif name == "pop":
            self.write(first, self.pop())
        elif name == "pushfq":
            self.push(ANYTHING)
            state.cells["pushed flags"] = values.number((self.instruction.address + 1) % (1 << 32))
        elif name == "leave":
            state.cells[STACK] = state.get(FRAME)
            state.set(FRAME, self.pop())
        else:
            self.compute(name, operands, twice)
            state.cells.pop("flags", None)

    def compute(self, name, operands, twice):
        state = self.state
        inputs = [self.read(operand) for operand in operands]
        if name in ("xor", "sub") and twice:
            self.write(operands[0], state.constant(0))
        elif name in _BINARY and len(operands) > 1:
            self.write(operands[0], _BINARY[name](*inputs[-2:]))
        elif name in _UNARY or (name in _BINARY and name != "imul"):
            self.write(operands[0], values.mixture(*inputs))
        elif name in (*_FLAG_READERS, "bsf", "bsr", "tzcnt"):
            self.write(operands[0], ANYTHING)
        elif name in ("xchg", "xadd"):
            self.write(operands[0], inputs[1] if name == "xchg" else values.add(*inputs))
            self.write(operands[1], inputs[0])
        elif name == "cmpxchg":
            self.write(operands[0], values.join(*inputs))
            state.set("rax", ANYTHING)
        elif name in ("mul", "imul", "div", "idiv", "cdq", "cqo"):
            for register in ("rax", "rdx"):
                state.set(register, ANYTHING)
        elif name not in ("test", "bt"):
            state.flag("an instruction that the checker does not know")
