//! Integer arithmetic at any width. `spare` is 64 less the width; inputs may hold anything there.

use crate::Modifier;

#[inline(always)]
pub fn unsigned(value: u64, spare: u32) -> u64 {
    value << spare >> spare
}

#[inline(always)]
pub fn signed(value: u64, spare: u32) -> i64 {
    (value << spare) as i64 >> spare
}

#[inline(always)]
pub fn rotate(value: u64, right: u32, spare: u32) -> u64 {
    funnel(value, value, right, spare)
}

#[inline(always)]
pub fn funnel(high: u64, low: u64, right: u32, spare: u32) -> u64 {
    (unsigned(low, spare) >> right) | (high << 1 << (63 - spare - right))
}

#[inline]
pub fn modify(value: u64, modifier: Modifier, shift: u32, spare: u32) -> u64 {
    match modifier {
        Modifier::Left => value << shift,
        Modifier::Right => unsigned(value, spare) >> shift,
        Modifier::Arithmetic => (signed(value, spare) >> shift) as u64,
        Modifier::Rotate => rotate(value, shift, spare),
        Modifier::Unsigned8 => unsigned(value, 56) << shift,
        Modifier::Unsigned16 => unsigned(value, 48) << shift,
        Modifier::Unsigned32 => unsigned(value, 32) << shift,
        Modifier::Signed8 => (signed(value, 56) << shift) as u64,
        Modifier::Signed16 => (signed(value, 48) << shift) as u64,
        Modifier::Signed32 => (signed(value, 32) << shift) as u64,
    }
}

/// The negative and zero flags of a result.
#[inline(always)]
pub fn result_flags(result: u64, spare: u32) -> u64 {
    let high = result << spare;
    (high >> 63 << 3) | (u64::from(high == 0) << 2)
}

/// The sum and its flags. A subtraction adds the inverse and a carry.
#[inline(always)]
pub fn add_with_carry(a: u64, b: u64, carry: bool, spare: u32) -> (u64, u64) {
    let (a, b) = (a << spare, b << spare);
    let (partial, first_carry) = a.overflowing_add(b);
    let (sum, second_carry) = partial.overflowing_add(u64::from(carry) << spare);
    let overflow = ((a ^ sum) & (b ^ sum)) >> 63;
    (sum >> spare, result_flags(sum, 0) | (u64::from(first_carry | second_carry) << 1) | overflow)
}

#[inline]
pub fn multiply_high(a: u64, b: u64, is_signed: bool, spare: u32) -> u64 {
    if is_signed {
        ((i128::from((a << spare) as i64) * i128::from(signed(b, spare))) >> 64) as u64
    } else {
        ((u128::from(a << spare) * u128::from(unsigned(b, spare))) >> 64) as u64
    }
}

/// `None` if the divisor is zero, or the quotient does not fit.
pub fn divide_wide(high: u64, low: u64, divisor: u64, is_signed: bool, spare: u32) -> Option<u64> {
    let low = unsigned(low, spare);
    if is_signed {
        let dividend = (i128::from(signed(high, spare)) << (64 - spare)) | i128::from(low);
        let quotient = dividend.checked_div(signed(divisor, spare).into())?;
        (quotient == signed(quotient as u64, spare).into()).then_some(quotient as u64)
    } else {
        let dividend = (u128::from(unsigned(high, spare)) << (64 - spare)) | u128::from(low);
        let quotient = dividend.checked_div(unsigned(divisor, spare).into())?;
        (quotient >> (64 - spare) == 0).then_some(quotient as u64)
    }
}

#[inline]
pub fn divide(a: u64, b: u64, is_signed: bool, spare: u32) -> u64 {
    match unsigned(b, spare) {
        0 => 0,
        _ if is_signed => signed(a, spare).wrapping_div(signed(b, spare)) as u64,
        divisor => unsigned(a, spare) / divisor,
    }
}

#[inline]
pub fn leading_signs(value: u64, spare: u32) -> u64 {
    let value = signed(value, spare);
    u64::from((value ^ (value >> 63)).leading_zeros() - spare - 1)
}

#[inline]
pub fn reverse_bytes(value: u64, group: u8) -> u64 {
    const EVEN: u64 = 0x00ff_00ff_00ff_00ff;
    match group {
        2 => ((value & EVEN) << 8) | ((value >> 8) & EVEN),
        4 => value.swap_bytes().rotate_left(32),
        _ => value.swap_bytes(),
    }
}

pub fn crc32(checksum: u64, data: u64, bytes: u8, castagnoli: bool) -> u64 {
    let polynomial = if castagnoli { 0x82f6_3b78 } else { 0xedb8_8320 };
    (0..8 * bytes)
        .fold(unsigned(checksum, 32), |crc, bit| (crc >> 1) ^ (polynomial * ((crc ^ (data >> bit)) & 1)))
}
