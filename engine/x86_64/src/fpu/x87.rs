//! What each x87 instruction does to the stack, the status word and its bytes of memory.

use super::COMPARISON_FLAGS;
use super::arithmetic::Basic;
use super::command::{Place, X87};
use super::image::{from_bytes, to_bytes};
use super::number::{Class, DOUBLE, EXTENDED, INDEFINITE, Number, SIGN, SINGLE, Wide, real};
use super::rounding::Environment;
use super::stack::Fpu;
use super::stack::status::{C0, C1, C2, C3, EXCEPTIONS, INVALID, STACK_FAULT};
use super::transcendental::is_out_of_range;
use crate::regs;
use iced_x86::Mnemonic::*;
use rustc_apfloat::{Float, Round};
use wrongpath_sim::Registers;
use wrongpath_uop::{flags, status};

/// One instruction under way.
struct Step<'a> {
    fpu: &'a mut Fpu,
    env: Environment,
    instruction: X87,
    bytes: &'a mut [u8],
}

/// Gives the bits that it raised in the status word, or `None` for an instruction that is not implemented.
pub fn execute(fpu: &mut Fpu, registers: &mut Registers, instruction: X87, bytes: &mut [u8]) -> Option<u16> {
    match instruction.mnemonic {
        Fnop => {}
        Fninit => fpu.initialise(),
        Fnclex => fpu.status &= !(EXCEPTIONS | STACK_FAULT),
        Fldcw => fpu.set_control_word(from_bytes(bytes) as u16),
        Fnstcw => to_bytes(fpu.control, bytes),
        Fnstsw if bytes.is_empty() => {
            registers.set(regs::RAX, (registers.get(regs::RAX) & !0xffff) | u64::from(fpu.status_word()));
        }
        Fnstsw => to_bytes(fpu.status_word(), bytes),
        Fldenv | Frstor => fpu.restore(bytes),
        Fnstenv => {
            fpu.save(bytes);
            fpu.control |= EXCEPTIONS;
        }
        Fnsave => {
            fpu.save(bytes);
            fpu.initialise();
        }
        _ => {
            fpu.status &= !C1;
            let mut step = Step { env: Environment::new(fpu.control), fpu, instruction, bytes };
            step.operate(registers)?;
            step.pop();
            step.fpu.status |= step.env.raised;
            return Some(step.env.raised);
        }
    }
    Some(0)
}

impl Step<'_> {
    fn operate(&mut self, registers: &mut Registers) -> Option<()> {
        let old_flags = registers.get(regs::FLAGS) | registers.get(regs::CARRY);
        let any = |mask: u64| old_flags & mask != 0;
        match self.instruction.mnemonic {
            Fld | Fild => self.load(),
            Fldz => self.push(0),
            Fld1 => self.constant(0x8000_0000_0000_0000_0000, 0),
            Fldpi => self.constant(0xc90f_daa2_2168_c234_c4c6, 1),
            Fldl2e => self.constant(0xb8aa_3b29_5c17_f0bb_be87, 0),
            Fldl2t => self.constant(0xd49a_784b_cd1b_8afe_492b, 1),
            Fldlg2 => self.constant(0x9a20_9a84_fbcf_f798_8f89, -2),
            Fldln2 => self.constant(0xb172_17f7_d1cf_79ab_c9e3, -1),
            Fst | Fstp | Fist | Fistp => self.store(),
            Fisttp => {
                self.env.rounding = Round::TowardZero;
                self.store();
            }
            Fxch => self.exchange(),
            Fcmovb => self.move_if(any(flags::CARRY)),
            Fcmovnb => self.move_if(!any(flags::CARRY)),
            Fcmove => self.move_if(any(flags::ZERO)),
            Fcmovne => self.move_if(!any(flags::ZERO)),
            Fcmovbe => self.move_if(any(flags::CARRY | flags::ZERO)),
            Fcmovnbe => self.move_if(!any(flags::CARRY | flags::ZERO)),
            Fcmovu => self.move_if(any(flags::PARITY)),
            Fcmovnu => self.move_if(!any(flags::PARITY)),
            Ffree | Ffreep => self.fpu.free(self.depth()),
            Fincstp => self.fpu.turn(1),
            Fdecstp => self.fpu.turn(7),

            Fadd | Faddp | Fiadd => self.basic(Wide::add_r),
            Fsub | Fsubp | Fisub => self.basic(Wide::sub_r),
            Fsubr | Fsubrp | Fisubr => self.basic(|a, b, rounding| b.sub_r(a, rounding)),
            Fmul | Fmulp | Fimul => self.basic(Wide::mul_r),
            Fdiv | Fdivp | Fidiv => self.basic(Wide::div_r),
            Fdivr | Fdivrp | Fidivr => self.basic(|a, b, rounding| b.div_r(a, rounding)),
            Fchs => self.change_sign(|raw| raw ^ SIGN),
            Fabs => self.change_sign(|raw| raw & !SIGN),
            Fsqrt => self.unary(Environment::square_root),
            Frndint => self.unary(Environment::round_to_whole),
            Fscale => self.binary(Environment::scale),
            Fprem => self.remainder(false),
            Fprem1 => self.remainder(true),
            Fxtract => self.extract(),

            F2xm1 => self.unary(Environment::power_less_one),
            Fyl2x => self.onto_second(|env, a, b| env.logarithm(a, b, false)),
            Fyl2xp1 => self.onto_second(|env, a, b| env.logarithm(a, b, true)),
            Fpatan => self.onto_second(Environment::angle),
            Fsin => self.circular(&[|sine, _| sine]),
            Fcos => self.circular(&[|_, cosine| cosine]),
            Fsincos => self.circular(&[|sine, _| sine, |_, cosine| cosine]),
            Fptan => self.circular(&[|sine, cosine| (sine / cosine).value, |_, _| real(false, 1, 0)]),

            Fcom | Fcomp | Fcompp | Ficom | Ficomp | Ftst => self.compare_to_codes(true),
            Fucom | Fucomp | Fucompp => self.compare_to_codes(false),
            Fcomi | Fcomip => self.compare_to_flags(registers, true),
            Fucomi | Fucomip => self.compare_to_flags(registers, false),
            Fxam => self.examine(),
            _ => return None,
        }
        Some(())
    }

    fn pop(&mut self) {
        let count = match self.instruction.mnemonic {
            Fstp | Fistp | Ffreep | Faddp | Fsubp | Fsubrp | Fmulp | Fdivp | Fdivrp => 1,
            Fcomp | Ficomp | Fucomp | Fcomip | Fucomip => 1,
            Fisttp | Fyl2x | Fyl2xp1 | Fpatan => 1,
            Fcompp | Fucompp => 2,
            _ => 0,
        };
        (0..count).for_each(|_| self.fpu.pop());
    }

    /// Of an instruction whose place is a register.
    fn depth(&self) -> u8 {
        let Place::Stack(depth) = self.instruction.place else { unreachable!("it has no memory form") };
        depth
    }

    /// An empty register is a stack fault, and then spoils a result as an unsupported encoding does.
    fn read(&mut self, depth: u8) -> Number {
        self.fpu.get(depth).map(Number::extended).unwrap_or_else(|| {
            self.env.raised |= INVALID | STACK_FAULT;
            Number { raw: INDEFINITE, class: Class::Unsupported }
        })
    }

    fn read_place(&mut self) -> Number {
        let bits = from_bytes(self.bytes);
        match self.instruction.place {
            Place::Stack(depth) => self.read(depth),
            Place::Float(4) => SINGLE.decode(bits),
            Place::Float(8) => DOUBLE.decode(bits),
            Place::Float(_) => Number::extended(bits),
            Place::Integer(bytes) => {
                let spare = 128 - 8 * u32::from(bytes);
                Number::exactly(Wide::from_i128((bits << spare) as i128 >> spare).value)
            }
        }
    }

    fn underflowed(&self) -> bool {
        self.env.raised & STACK_FAULT != 0
    }

    fn push(&mut self, raw: u128) {
        self.fpu.turn(7);
        let overflows = self.fpu.get(0).is_some();
        if overflows && !self.underflowed() {
            self.env.raised = INVALID | STACK_FAULT | C1;
        }
        self.fpu.set(0, if overflows { INDEFINITE } else { raw });
    }

    fn load(&mut self) {
        let number = self.read_place();
        // Only a conversion looks at what it loads.
        let converts = matches!(self.instruction.place, Place::Float(4 | 8));
        let nan = if converts { self.env.values([number]).err() } else { None };
        self.push(nan.unwrap_or(number.raw));
    }

    /// From its first 80 bits, and the power of two of the first.
    fn constant(&mut self, significand: u128, scale: i32) {
        self.push(EXTENDED.encode(self.env.nearest(real(false, significand, scale - 79), scale - 63)));
    }

    fn store(&mut self) {
        let number = self.read(0);
        let bits = match self.instruction.place {
            Place::Stack(depth) => return self.fpu.set(depth, number.raw),
            Place::Float(4) => self.env.narrow(number, SINGLE),
            Place::Float(8) => self.env.narrow(number, DOUBLE),
            Place::Float(_) => number.raw,
            Place::Integer(bytes) => self.env.integer(number, 8 * u32::from(bytes)) as u128,
        };
        to_bytes(bits, self.bytes);
    }

    fn exchange(&mut self) {
        let (top, other) = (self.read(0), self.read_place());
        self.fpu.set(0, other.raw);
        self.fpu.set(self.depth(), top.raw);
    }

    fn move_if(&mut self, holds: bool) {
        let (top, other) = (self.read(0), self.read_place());
        let chosen = if holds { other } else { top };
        self.fpu.set(0, if self.underflowed() { INDEFINITE } else { chosen.raw });
    }

    fn change_sign(&mut self, change: fn(u128) -> u128) {
        let top = self.read(0);
        self.fpu.set(0, if self.underflowed() { INDEFINITE } else { change(top.raw) });
    }

    fn unary(&mut self, operate: fn(&mut Environment, Number) -> Result<u128, u128>) {
        let top = self.read(0);
        let (Ok(result) | Err(result)) = operate(&mut self.env, top);
        self.fpu.set(0, result);
    }

    fn binary(&mut self, operate: impl FnOnce(&mut Environment, Number, Number) -> Result<u128, u128>) {
        let (a, b) = (self.read(self.instruction.target), self.read_place());
        let (Ok(result) | Err(result)) = operate(&mut self.env, a, b);
        self.fpu.set(self.instruction.target, result);
    }

    /// From the top and the register below it, into that one.
    fn onto_second(&mut self, operate: fn(&mut Environment, Number, Number) -> Result<u128, u128>) {
        let (a, b) = (self.read(0), self.read(1));
        let (Ok(result) | Err(result)) = operate(&mut self.env, a, b);
        self.fpu.set(1, result);
    }

    /// The first result replaces the angle, and a second is pushed. An angle that is too large only sets C2.
    fn circular(&mut self, results: &[fn(Wide, Wide) -> Wide]) {
        let angle = self.read(0);
        self.fpu.status &= !C2;
        if is_out_of_range(angle) {
            self.env.raised |= C2;
            return;
        }
        let [first, second] = [0, 1]
            .map(|at| results.get(at).map(|&pick| self.env.circular(angle, pick).unwrap_or_else(|nan| nan)));
        if let Some(second) = second {
            self.push(second);
        }
        let first = first.filter(|_| self.env.raised & STACK_FAULT == 0).unwrap_or(INDEFINITE);
        self.fpu.set(second.is_some().into(), first);
    }

    fn basic(&mut self, operate: Basic) {
        self.binary(|env, a, b| env.basic(operate, a, b));
    }

    fn remainder(&mut self, nearest: bool) {
        let (a, b) = (self.read(0), self.read(1));
        let result = self.env.remainder(a, b, nearest);
        self.fpu.status &= if result.is_ok() { !(C0 | C2 | C3) } else { !C2 };
        self.fpu.set(0, result.unwrap_or_else(|nan| nan));
    }

    fn extract(&mut self) {
        let top = self.read(0);
        let [exponent, significand] = self.env.extract(top).unwrap_or_else(|nan| [nan; 2]);
        self.push(significand);
        self.fpu.set(1, if self.env.raised & STACK_FAULT != 0 { INDEFINITE } else { exponent });
    }

    fn set_codes(&mut self, codes: u16) {
        self.fpu.status = (self.fpu.status & !(C0 | C2 | C3)) | codes;
    }

    /// The outcome, in the layout of FLAGS.
    fn compare(&mut self, signalling: bool) -> u16 {
        let a = self.read(0);
        let b = if self.instruction.mnemonic == Ftst { Number::extended(0) } else { self.read_place() };
        let order = self.env.compare(a, b, signalling);
        COMPARISON_FLAGS[order.map_or(3, |order| (order as i32 + 1) as usize)] as u16
    }

    /// The codes sit so that SAHF turns them into the flags.
    fn compare_to_codes(&mut self, signalling: bool) {
        let outcome = self.compare(signalling);
        self.set_codes(outcome << 8);
    }

    fn compare_to_flags(&mut self, registers: &mut Registers, signalling: bool) {
        let outcome = status::unpack(self.compare(signalling).into());
        registers.set(regs::FLAGS, outcome & !flags::CARRY);
        registers.set(regs::CARRY, outcome & flags::CARRY);
    }

    fn examine(&mut self) {
        let kind = match self.fpu.get(0).map(|raw| Number::extended(raw).class) {
            Some(Class::Unsupported) => 0,
            Some(Class::QuietNan | Class::SignallingNan) => C0,
            Some(Class::Normal) => C2,
            Some(Class::Infinity) => C2 | C0,
            Some(Class::Zero) => C3,
            None => C3 | C0,
            Some(Class::Denormal) => C3 | C2,
        };
        self.set_codes(if self.fpu.ring[self.fpu.slot(0)] & SIGN != 0 { kind | C1 } else { kind });
    }
}
