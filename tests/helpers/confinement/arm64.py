"""What arm64's instructions do to the state. One that is not listed is a finding."""

import functools
import re

import capstone
from capstone import arm64 as operand_kinds

from confinement import values
from confinement.values import ANYTHING, PER_CPU, Trust, Value

DECODER = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
DECODER.detail = True

BASE, FRAME, STACK = "x28", "x25", "sp"
ARGUMENTS = ("x0", "x1", "x2", "x3", "x4")
# The result comes first.
CALLER_SAVED = (*(f"x{n}" for n in range(19)), "x29", "x30", "flags")
REGISTERS = tuple(f"x{n}" for n in range(31))
CALL_BYTES = 0

_ALIASES = {"fp": "x29", "lr": "x30", "ip0": "x16", "ip1": "x17", "wsp": "sp"}
_EXTENSIONS = {
    getattr(operand_kinds, f"ARM64_EXT_{sign}XT{letter}"): (extend, bits)
    for sign, extend in (("U", values.truncate), ("S", values.sign_extend))
    for letter, bits in (("B", 8), ("H", 16), ("W", 32))
}
_BINARY = {
    "add": values.add,
    "sub": values.subtract,
    "and": values.bitwise_and,
    "orr": values.bitwise_or,
    "eor": values.exclusive_or,
    "lsl": values.shift_left,
    "lsr": values.shift_right,
    "mul": values.multiply,
    "umull": values.multiply,
}
_MIXING = re.compile(
    r"asr|ror|[su]div|m(add|sub|neg)|[su]m(addl|subl|ull|ulh)|negs?|mvn|bics?|orn|eon|extr|clz"
    r"|rbit|rev(16|32)?|[su]bf(x|iz)|bf(i|xil)"
)
_CONDITIONAL = re.compile(r"cs(et|etm|inc|inv|neg)|c(inc|inv|neg)|adc|sbc")
_LOAD = re.compile(r"ld(u?r|a?xr|ar|apr|p)(?P<signed>s?)(?P<size>[bhw]?)")
_STORE = re.compile(r"st(u?r|lr|p|(?P<exclusive>l?xr))(?P<size>[bh]?)")
_ATOMIC = re.compile(r"((ld|st)(add|clr|eor|set)|swp|cas)a?l?(?P<size>[bh]?)")
_NO_EFFECT = ("nop", "dmb", "yield", "wfe", "sevl", "bti", "msr", "prfm", "isb", "dsb", "csdb")
# The return address, and the link that is saved with it. No program can name either.
_FRAME_RECORD = ("x29", "x30")
_SIZES = {"b": 1, "h": 2, "w": 4}


def execute(state, instruction):
    """Returns how the flow changes, as (kind, target), if it does."""
    name = instruction.mnemonic
    if name in ("b", "bl", "cbz", "cbnz", "tbz", "tbnz") or name.startswith("b."):
        kind = {"b": "jump", "bl": "call"}.get(name, "branch")
        return kind, instruction.operands[-1].imm % (1 << 64)
    step = _Step(state, instruction)
    if name == "blr":
        target = step.read(instruction.operands[0]).exact
        return "call", target and target % (1 << 64)
    if name in ("ret", "brk", "br"):
        if name == "br":
            state.flag("jumps indirectly")
        return "return" if name == "ret" else "stop", None
    after_dsb = state.cells.pop("dsb", ANYTHING).exact == 1
    if name == "sb" or (name == "isb" and after_dsb):
        state.barrier()
    elif name == "dsb":
        state.cells["dsb"] = values.number(1)
    elif name == "csdb":
        # Only now does a mask hold.
        for register, value in state.cells.items():
            if value.masks is not None and value.masks < 0:
                state.cells[register] = value._replace(masks=-value.masks)
    elif name not in _NO_EFFECT:
        step.run(name, instruction.operands)
    return None


@functools.cache
def _register(number):
    """Its name as a whole, and the bits that are meant."""
    name = DECODER.reg_name(number)
    name = _ALIASES.get(name, name)
    assert name[0] in "xw" or name == STACK, name
    return ("x" + name[1:], 32) if name[0] == "w" else (name, 64)


class _Step:
    def __init__(self, state, instruction):
        self.state, self.instruction = state, instruction

    def get(self, number):
        name, bits = _register(number)
        value = self.state.constant(0) if name == "xzr" else self.state.get(name)
        return values.truncate(value, bits)

    def adjust(self, value, operand):
        if operand.ext in _EXTENSIONS:
            extend, bits = _EXTENSIONS[operand.ext]
            value = extend(value, bits)
        shifts = {
            operand_kinds.ARM64_SFT_LSL: values.shift_left,
            operand_kinds.ARM64_SFT_LSR: values.shift_right,
        }
        if not operand.shift.value:
            return value
        amount = values.number(operand.shift.value)
        return shifts.get(operand.shift.type, values.mixture)(value, amount)

    def read(self, operand):
        if operand.type == operand_kinds.ARM64_OP_IMM:
            return self.state.constant(operand.imm << operand.shift.value)
        return self.adjust(self.get(operand.reg), operand)

    def write(self, operand, value):
        name, bits = _register(operand.reg)
        if name != "xzr":
            self.state.set(name, values.truncate(value, bits))

    def access(self, match, operands):
        state = self.state
        at = next(i for i, each in enumerate(operands) if each.type == operand_kinds.ARM64_OP_MEM)
        data, memory = operands[:at], operands[at].mem
        address = state.displace(self.get(memory.base), memory.disp)
        if memory.index:
            address = values.add(address, self.adjust(self.get(memory.index), operands[at]))
        size = _SIZES.get(match["size"]) or _register(data[-1].reg)[1] // 8
        if match.re is _ATOMIC:
            old = state.load(address, size)
            is_cas = match[1] == "cas"
            state.store(address, size, self.read(data[is_cas]))
            if not match[1].startswith("st"):
                self.write(data[not is_cas], old)
        elif match.re is _STORE and match["exclusive"]:
            state.store(address, size, self.read(data[1]))
            self.write(data[0], ANYTHING)
        else:
            for i, operand in enumerate(data):
                place = state.displace(address, i * size)
                if match.re is _STORE:
                    state.store(place, size, self.read(operand))
                    continue
                in_record = _register(operand.reg)[0] in _FRAME_RECORD
                value = state.load(place, size, return_address=in_record)
                self.write(
                    operand, values.sign_extend(value, 8 * size) if match["signed"] else value
                )
        if self.instruction.writeback:
            later = operands[at + 1].imm if len(operands) > at + 1 else 0
            state.set(_register(memory.base)[0], state.displace(address, later))

    def run(self, name, operands):
        state, first = self.state, operands[0]
        if match := _LOAD.fullmatch(name) or _STORE.fullmatch(name) or _ATOMIC.fullmatch(name):
            self.access(match, operands)
        elif name == "mrs":
            per_cpu = "tpidr_el" in self.instruction.op_str
            self.write(first, values.pointer(PER_CPU) if per_cpu else Value(trust=Trust.CLEAN))
        elif name == "cmp":
            state.compare(self.read(first), self.read(operands[1]))
        elif name in ("cmn", "tst", "ccmp", "ccmn"):
            state.cells.pop("flags", None)
        elif name == "ngc" and _register(operands[1].reg)[0] == "xzr":
            mask = state.borrow_mask()
            self.write(first, mask._replace(masks=mask.masks and -mask.masks))
        else:
            self.write(first, self.compute(name, first, [self.read(each) for each in operands[1:]]))
            if name in ("adds", "subs", "ands", "bics", "negs"):
                state.cells.pop("flags", None)

    def compute(self, name, first, inputs):
        if name in ("mov", "movz", "adr", "adrp"):
            return inputs[0]
        if name == "movn":
            return self.state.constant(~inputs[0].low)
        if name == "movk":
            old = self.state.cells.get(_register(first.reg)[0], ANYTHING)
            if old.exact is None or old.base:
                return values.mixture(old)
            kept = old.low & ~(0xFFFF << self.instruction.operands[1].shift.value)
            return self.state.constant(kept | inputs[0].low)
        if name.removesuffix("s") in _BINARY:
            return _BINARY[name.removesuffix("s")](*inputs)
        if re.fullmatch("[su]xt[bhw]", name):
            extend = values.sign_extend if name[0] == "s" else values.truncate
            return extend(inputs[0], 8 * _SIZES[name[3]])
        if name == "csel":
            return values.join(*inputs)._replace(source=None)
        if name in ("ubfx", "ubfiz"):
            field = values.truncate(values.mixture(inputs[0]), inputs[2].low)
            return field if name == "ubfx" else values.shift_left(field, inputs[1])
        if name in ("madd", "umaddl"):
            return values.add(values.multiply(*inputs[:2]), inputs[2])
        if _MIXING.fullmatch(name):
            return values.mixture(*inputs, *[self.read(first)] * name.startswith("bf"))
        if not _CONDITIONAL.fullmatch(name):
            self.state.flag("an instruction that the checker does not know")
        return ANYTHING
