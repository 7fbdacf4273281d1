//! What each micro-op does. Both cores inline this one `match`.

use crate::integer::{self, add_with_carry, result_flags};
use crate::tag::{self, TagControl};
use crate::vector::{self, FloatControl};
use crate::{Access, Class, LineOp, Modifier, Op, Uop, flags, status, string};

/// A core, as the micro-op that it is executing sees it.
pub trait Executor {
    type Outcome;

    fn source(&self, slot: usize) -> u64;
    fn wide_source(&self, slot: usize) -> u128;
    fn next_pc(&self) -> u64;
    fn now(&self) -> u64;
    fn float_control(&self) -> FloatControl;
    fn tag_control(&self) -> TagControl;

    fn set_result(&mut self, value: u64);
    fn set_wide_result(&mut self, value: u128);
    fn set_flags(&mut self, value: u64);
    fn set_carry(&mut self, value: u64);
    /// Zeroes all of the register that the flags would go to.
    fn clear_second(&mut self);
    /// Adds to the sticky floating-point exception flags.
    fn raise_float(&mut self, exceptions: u8);

    // Each micro-op ends in exactly one of these.
    fn done(&mut self) -> Self::Outcome;
    fn finish_instruction(&mut self) -> Self::Outcome;
    /// As `done`, for the last step of a fast string instruction.
    #[inline(always)]
    fn end_string(&mut self) -> Self::Outcome {
        self.done()
    }
    fn arithmetic_fault(&mut self) -> Self::Outcome;
    fn branch(&mut self, taken: bool, target: u64) -> Self::Outcome;
    fn load(&mut self, address: u64, access: Access) -> Self::Outcome;
    fn load_vector(&mut self, address: u64, access: Access) -> Self::Outcome;
    /// The data is source 2. It need not be ready yet.
    fn store(&mut self, address: u64, access: Access) -> Self::Outcome;
    /// `plain` is what [`Uop::sized`] gives. A load of nothing has its result already.
    #[inline(always)]
    fn part(&mut self, address: u64, plain: Option<Op>) -> Self::Outcome {
        match plain {
            Some(Op::LoadVector(access)) => self.load_vector(address, access),
            Some(Op::Store(access)) => self.store(address, access),
            _ => self.done(),
        }
    }
    fn load_tags(&mut self, address: u64) -> Self::Outcome;
    fn store_tags(&mut self, address: u64) -> Self::Outcome;
    fn prefetch(&mut self, address: u64) -> Self::Outcome;
    fn line(&mut self, address: u64, op: LineOp) -> Self::Outcome;
    fn pointer_code(&mut self) -> Self::Outcome;
    fn system(&mut self) -> Self::Outcome;
}

#[inline(always)]
fn operand(uop: &Uop, source: u64) -> u64 {
    let modified = if uop.modifier == Modifier::Left {
        source << uop.shift
    } else {
        integer::modify(source, uop.modifier, uop.shift.into(), uop.spare_bits.into())
    };
    modified.wrapping_add(uop.imm)
}

#[inline(always)]
fn b<X: Executor>(uop: &Uop, core: &X) -> u64 {
    operand(uop, core.source(1))
}

#[inline(always)]
fn at<X: Executor>(uop: &Uop, core: &X) -> u64 {
    address(uop, core.source(0), core.source(1))
}

/// The address that a memory operation forms from its first two sources.
#[inline(always)]
pub fn address(uop: &Uop, base: u64, index: u64) -> u64 {
    base.wrapping_add(operand(uop, index))
}

#[inline(always)]
fn with_flags<X: Executor>(core: &mut X, (result, flags): (u64, u64)) -> u64 {
    core.set_flags(flags);
    result
}

#[inline(always)]
pub fn execute<X: Executor>(uop: &Uop, core: &mut X) -> X::Outcome {
    let spare = u32::from(uop.spare_bits);
    let a = core.source(0);
    let result = match uop.op {
        Op::Nop | Op::Barrier(_) => return core.done(),
        Op::Move => a,
        Op::Add => a.wrapping_add(b(uop, core)),
        Op::Sub => a.wrapping_sub(b(uop, core)),
        Op::And => a & b(uop, core),
        Op::Or => a | b(uop, core),
        Op::Xor => a ^ b(uop, core),
        Op::AndNot => a & !b(uop, core),
        Op::OrNot => a | !b(uop, core),
        Op::XorNot => a ^ !b(uop, core),
        Op::AddFlags => with_flags(core, add_with_carry(a, b(uop, core), false, spare)),
        Op::SubFlags => with_flags(core, add_with_carry(a, !b(uop, core), true, spare)),
        Op::AndFlags { invert } => {
            let result = a & invert_if(invert, b(uop, core));
            with_flags(core, (result, result_flags(result, spare)))
        }
        Op::AddCarry { invert } => {
            let carry = core.source(2) & flags::CARRY != 0;
            with_flags(core, add_with_carry(a, invert_if(invert, b(uop, core)), carry, spare))
        }
        Op::CompareIf { condition, subtract, otherwise } => {
            let (_, flags) = add_with_carry(a, invert_if(subtract, b(uop, core)), subtract, spare);
            core.set_flags(if condition.holds(core.source(2)) { flags } else { otherwise.into() });
            return core.done();
        }
        Op::MapFlags => (uop.imm >> (4 * (a & 15))) & 15,
        Op::NarrowFlags { bits } => {
            let overflow = ((a >> bits) ^ (a >> (bits - 1))) & flags::OVERFLOW;
            result_flags(a, 64 - u32::from(bits)) | (core.source(2) & flags::CARRY) | overflow
        }
        Op::Select { condition, invert, increment } => {
            let other = invert_if(invert, b(uop, core)).wrapping_add(increment.into());
            if condition.holds(core.source(2)) { a } else { other }
        }
        Op::SetIf(condition) => status::merge(a, condition.holds(b(uop, core) | core.source(2)).into(), 56),
        Op::Status(op) => {
            let b = core.source(1).wrapping_add(uop.imm);
            let (result, flags) = status::execute(op, a, b, core.source(2), spare);
            core.set_result(result);
            core.set_flags(flags & !flags::CARRY);
            core.set_carry(flags & flags::CARRY);
            return core.done();
        }
        Op::Shift(how) => integer::modify(a, how, core.source(1) as u32 & (63 - spare), spare),
        Op::Insert { rotate } => {
            (integer::rotate(a, rotate.into(), spare) & uop.imm) | (core.source(1) & !uop.imm)
        }
        Op::Patch16 { low } => (a & !(0xffff << low)) | (uop.imm << low),
        Op::SignedField { left, right, up } => (((a << left) as i64 >> right) << up) as u64,
        Op::Funnel { right } => integer::funnel(a, core.source(1), right.into(), spare),
        Op::MultiplyAdd { subtract } => {
            let product = operand(uop, a).wrapping_mul(b(uop, core));
            core.source(2).wrapping_add(if subtract { product.wrapping_neg() } else { product })
        }
        Op::MultiplyHigh { signed } => integer::multiply_high(a, b(uop, core), signed, spare),
        Op::Divide { signed } => integer::divide(a, b(uop, core), signed, spare),
        Op::DivideWide { signed } => {
            match integer::divide_wide(core.source(2), a, b(uop, core), signed, spare) {
                Some(quotient) => quotient,
                None => return core.arithmetic_fault(),
            }
        }
        Op::LeadingZeros => (uop.narrow(a).leading_zeros() - spare).into(),
        Op::LeadingSigns => integer::leading_signs(a, spare),
        Op::ReverseBits => a.reverse_bits() >> spare,
        Op::ReverseBytes { group } => integer::reverse_bytes(a, group),
        Op::Crc32 { bytes, castagnoli } => integer::crc32(a, b(uop, core), bytes, castagnoli),
        Op::Vector(op) => {
            let sources = [core.wide_source(0), core.wide_source(1), core.wide_source(2)];
            let (result, exceptions) = vector::execute(op, sources, uop.imm, core.float_control());
            core.raise_float(exceptions);
            if uop.dest.class() == Class::Vector || uop.dest.class() == Class::Upper {
                core.set_wide_result(result);
                core.clear_second();
                return core.done();
            }
            result as u64
        }
        Op::Tag(op) => {
            with_flags(core, tag::execute(op, [a, b(uop, core), core.source(2)], core.tag_control()))
        }
        Op::PointerCode => return core.pointer_code(),
        Op::Cycles => core.now(),
        Op::FinishIfZero => return if a == 0 { core.finish_instruction() } else { core.done() },
        Op::StringStep { size } => {
            let (bytes, is_last) = string::step(a, core.source(1), core.source(2), size.into());
            core.set_result(bytes);
            return if is_last { core.end_string() } else { core.done() };
        }
        Op::Jump(_) => {
            core.set_result(core.next_pc());
            return core.branch(true, uop.imm);
        }
        Op::JumpIndirect(_) => {
            core.set_result(core.next_pc());
            return core.branch(true, a);
        }
        Op::BranchIf(condition) => return core.branch(condition.holds(a | core.source(1)), uop.imm),
        Op::BranchBits { left, right, if_zero } => {
            return core.branch((a << left >> right == 0) == if_zero, uop.imm);
        }
        Op::Load(access) => return core.load(at(uop, core), access),
        Op::LoadVector(access) => return core.load_vector(at(uop, core), access),
        Op::Store(access) => return core.store(at(uop, core), access),
        Op::LoadPart | Op::StorePart => {
            core.set_wide_result(0);
            return core.part(a.wrapping_add(uop.imm), uop.sized(core.source(1)));
        }
        Op::LoadTags(_) => return core.load_tags(at(uop, core)),
        Op::StoreTags(_) => return core.store_tags(at(uop, core)),
        Op::Prefetch => return core.prefetch(at(uop, core)),
        Op::Line(op) => return core.line(at(uop, core), op),
        Op::System(_) => return core.system(),
    };
    core.set_result(uop.narrow(result));
    core.done()
}

#[inline(always)]
fn invert_if(invert: bool, value: u64) -> u64 {
    if invert { !value } else { value }
}
