//! Integer arithmetic for an ISA whose every operation sets flags, and whose narrow registers are
//! parts of wide ones. A result of 8 or 16 bits keeps the rest of `a`.

use crate::bits::{self, BitsOp};
use crate::flags::{CARRY, HALF_CARRY, NEGATIVE, OVERFLOW, PARITY, ZERO};
use crate::integer::{add_with_carry, result_flags, rotate, signed, unsigned};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatusOp {
    /// Gives `b`.
    Move,
    Add,
    /// The carry flag is a borrow.
    Subtract,
    // These two take the carry from `c`.
    AddCarry,
    SubtractBorrow,
    Negate,
    And,
    Or,
    Xor,
    /// By `b`. The flags that it does not set, which for a count of zero is all, are those of `c`.
    Shift(Shift),
    /// Shifts `b` into `a`, by this count plus the low byte of `c`. Above that byte are the old flags.
    DoubleShift {
        left: bool,
        count: u8,
    },
    /// The low half. Carry and overflow say that it is not the whole product.
    Multiply {
        signed: bool,
    },
    /// Bit `b` of `a` goes to the carry.
    Bit(BitOp),
    /// The position of the lowest or highest one in `b`. Without any, all 64 bits of `a`.
    Scan {
        highest: bool,
    },
    CountOnes,
    Bits(BitsOp),
    /// The flags `a | b`, laid out as in x86's FLAGS.
    Pack,
    /// Sets the flags from `a`, in that layout.
    Unpack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Left,
    Right,
    Arithmetic,
    Rotate { left: bool },
    RotateWithCarry { left: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BitOp {
    Keep,
    Set,
    Clear,
    Flip,
}

/// Each flag, and its position when packed.
const PACKED: [(u64, u32); 6] =
    [(CARRY, 0), (PARITY, 2), (HALF_CARRY, 4), (ZERO, 6), (NEGATIVE, 7), (OVERFLOW, 11)];

pub fn pack(flags: u64) -> u64 {
    PACKED.iter().map(|&(flag, position)| u64::from(flags & flag != 0) << position).sum()
}

pub fn unpack(packed: u64) -> u64 {
    PACKED.iter().map(|&(flag, position)| flag * ((packed >> position) & 1)).sum()
}

/// `a`, with a result of this width written to it.
#[inline(always)]
pub(crate) fn merge(a: u64, result: u64, spare: u32) -> u64 {
    let mask = u64::MAX >> spare;
    (result & mask) | if spare > 32 { a & !mask } else { 0 }
}

#[inline(always)]
fn parity(result: u64) -> u64 {
    PARITY * u64::from((result as u8).count_ones() % 2 == 0)
}

#[inline(always)]
fn plain(result: u64, spare: u32) -> (u64, u64) {
    (result, result_flags(result, spare) | parity(result))
}

#[inline(always)]
fn sum(a: u64, b: u64, carry: bool, subtract: bool, spare: u32) -> (u64, u64) {
    let (result, flags) = add_with_carry(a, if subtract { !b } else { b }, carry != subtract, spare);
    let half_carry = HALF_CARRY * (((a ^ b ^ result) >> 4) & 1);
    (result, (flags ^ (CARRY * u64::from(subtract))) | parity(result) | half_carry)
}

/// The result, and the flags.
#[inline(always)]
pub(crate) fn execute(op: StatusOp, a: u64, b: u64, c: u64, spare: u32) -> (u64, u64) {
    let (result, flags) = match op {
        StatusOp::Move => (b, 0),
        StatusOp::Add => sum(a, b, false, false, spare),
        StatusOp::Subtract => sum(a, b, false, true, spare),
        StatusOp::And => plain(a & b, spare),
        StatusOp::Or => plain(a | b, spare),
        StatusOp::Xor => plain(a ^ b, spare),
        _ => return rarer(op, a, b, c, spare),
    };
    (merge(a, result, spare), flags)
}

#[inline(never)]
fn rarer(op: StatusOp, a: u64, b: u64, c: u64, spare: u32) -> (u64, u64) {
    let count_mask = if spare == 0 { 63 } else { 31 };
    let (result, flags) = match op {
        StatusOp::AddCarry => sum(a, b, c & CARRY != 0, false, spare),
        StatusOp::SubtractBorrow => sum(a, b, c & CARRY != 0, true, spare),
        StatusOp::Negate => sum(0, a, false, true, spare),
        StatusOp::Shift(how) => shift(how, unsigned(a, spare), b as u32 & count_mask, c, spare),
        StatusOp::DoubleShift { left, count } => match u32::from(count.wrapping_add(c as u8)) & count_mask {
            0 => (a, c >> 8),
            count => double_shift(left, unsigned(a, spare), unsigned(b, spare), count, spare),
        },
        StatusOp::Multiply { signed: is_signed } => {
            let low = a.wrapping_mul(b);
            let fits = if is_signed {
                signed(a, spare).checked_mul(signed(b, spare)) == Some(signed(low, spare))
            } else {
                unsigned(a, spare).checked_mul(unsigned(b, spare)) == Some(unsigned(low, spare))
            };
            (low, plain(low, spare).1 | if fits { 0 } else { CARRY | OVERFLOW })
        }
        StatusOp::Bit(how) => {
            let bit = 1 << (b as u32 & (63 - spare));
            let result = match how {
                BitOp::Keep => a,
                BitOp::Set => a | bit,
                BitOp::Clear => a & !bit,
                BitOp::Flip => a ^ bit,
            };
            (result, CARRY * u64::from(a & bit != 0))
        }
        StatusOp::Scan { highest } => match unsigned(b, spare) {
            0 => return (a, ZERO),
            bits => (if highest { bits.ilog2() } else { bits.trailing_zeros() }.into(), 0),
        },
        StatusOp::CountOnes => {
            let ones = unsigned(b, spare).count_ones();
            (ones.into(), ZERO * u64::from(ones == 0))
        }
        StatusOp::Bits(op) => bits::execute(op, a, b, spare),
        StatusOp::Pack => (pack(a | b), 0),
        StatusOp::Unpack => (0, unpack(a)),
        _ => unreachable!("`execute` does the common ones"),
    };
    (merge(a, result, spare), flags)
}

fn carry_and_overflow(carry: u64, overflow: u64) -> u64 {
    (CARRY * (carry & 1)) | (OVERFLOW * (overflow & 1))
}

/// The overflow flag is only defined for a count of one, where it says that the sign changed.
fn shifted(a: u64, result: u64, carry: u64, spare: u32) -> (u64, u64) {
    (result, plain(result, spare).1 | carry_and_overflow(carry, (a ^ result) >> (63 - spare)))
}

fn shift(how: Shift, a: u64, count: u32, old_flags: u64, spare: u32) -> (u64, u64) {
    let width = 64 - spare;
    let rotated = |result: u64, carry| {
        (result, (old_flags & !(CARRY | OVERFLOW)) | carry_and_overflow(carry, (a ^ result) >> (width - 1)))
    };
    match how {
        _ if count == 0 => (a, old_flags),
        Shift::Left => shifted(a, a << count, (a << (count - 1)) >> (width - 1), spare),
        Shift::Right => shifted(a, a >> count, a >> (count - 1), spare),
        Shift::Arithmetic => {
            let all_but_last = signed(a, spare) >> (count - 1);
            shifted(a, (all_but_last >> 1) as u64, all_but_last as u64, spare)
        }
        Shift::Rotate { left } => {
            let result = rotate(a, if left { count.wrapping_neg() } else { count } % width, spare);
            rotated(result, if left { result } else { result >> (width - 1) })
        }
        Shift::RotateWithCarry { left } => {
            let ring = (u128::from(old_flags & CARRY != 0) << width) | u128::from(a);
            let up = if left { count % (width + 1) } else { width + 1 - count % (width + 1) };
            let ring = (ring << up) | (ring >> (width + 1 - up));
            rotated(ring as u64, (ring >> width) as u64)
        }
    }
}

fn double_shift(left: bool, a: u64, b: u64, count: u32, spare: u32) -> (u64, u64) {
    let width = 64 - spare;
    let pair = |high: u64, low: u64| (u128::from(high) << width) | u128::from(low);
    if left {
        let all_but_last = pair(a, b) << (count - 1);
        shifted(a, (all_but_last >> (width - 1)) as u64, (all_but_last >> (2 * width - 1)) as u64, spare)
    } else {
        let all_but_last = pair(b, a) >> (count - 1);
        shifted(a, (all_but_last >> 1) as u64, all_but_last as u64, spare)
    }
}
