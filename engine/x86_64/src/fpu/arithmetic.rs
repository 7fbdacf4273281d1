//! The x87's arithmetic and conversions. An `Err` is also a result: a NaN.

use super::number::{Class, EXTENDED, Format, Number, Wide, in_units, real};
use super::rounding::Environment;
use super::stack::status::{C0, C1, C2, C3, DENORMAL, DIVIDE_BY_ZERO, INVALID};
use rustc_apfloat::{Float, Round, Status, StatusAnd};
use std::cmp::Ordering;

pub type Basic = fn(Wide, Wide, Round) -> StatusAnd<Wide>;

impl Environment {
    pub fn basic(&mut self, operate: Basic, a: Number, b: Number) -> Result<u128, u128> {
        let [a, b] = self.values([a, b])?;
        let StatusAnd { status, mut value } = operate(a, b, Round::TowardZero);
        if value.is_nan() {
            return Err(self.invalid());
        }
        if status.contains(Status::DIV_BY_ZERO) {
            self.divided_by_zero();
        } else if status.contains(Status::INEXACT) {
            // Rounded to odd, it rounds again as the exact result would.
            value = Wide::from_bits(value.to_bits() | 1);
        } else if value.is_zero() {
            // The rounding decides the sign of a sum that cancels.
            value = operate(a, b, self.rounding).value;
        }
        Ok(self.pack(value, EXTENDED, self.precision))
    }

    pub fn divided_by_zero(&mut self) {
        self.raised = (self.raised & !DENORMAL) | DIVIDE_BY_ZERO;
    }

    pub fn square_root(&mut self, a: Number) -> Result<u128, u128> {
        let [value] = self.values([a])?;
        if value.is_negative() && !value.is_zero() {
            return Err(self.invalid());
        }
        if !value.is_finite_non_zero() {
            return Ok(a.raw);
        }
        let unit = (value.ilogb() - 126) & !1;
        let square = in_units(value, unit);
        let root = square.isqrt();
        // The root has 64 bits. The rest tells the next one, and whether any follow.
        let rest = square - root * root;
        let longer = (root << 2) | (u128::from(rest > root) << 1) | u128::from(rest != 0);
        Ok(self.pack(real(false, longer, unit / 2 - 2), EXTENDED, self.precision))
    }

    pub fn round_to_whole(&mut self, a: Number) -> Result<u128, u128> {
        let [value] = self.values([a])?;
        Ok(EXTENDED.encode(self.rounded(value, self.nearest(value, 0))))
    }

    /// `a` times two to the whole part of `b`.
    pub fn scale(&mut self, a: Number, b: Number) -> Result<u128, u128> {
        /// From any number, this leads out of range.
        const FAR: i128 = 40_000;
        let [a, b] = self.values([a, b])?;
        let value = if b.is_infinite() {
            (a * if b.is_negative() { Wide::ZERO } else { b }).value
        } else {
            let limit = Wide::from_i128(FAR).value;
            a.scalbn(Float::max(Float::min(b, limit), -limit).to_i128(32).value as i32)
        };
        if value.is_nan() { Err(self.invalid()) } else { Ok(self.pack_extended(value)) }
    }

    /// The exponent and the significand.
    pub fn extract(&mut self, a: Number) -> Result<[u128; 2], u128> {
        let [value] = self.values([a])?;
        let parts = match a.class {
            Class::Zero => {
                self.divided_by_zero();
                [-Wide::INFINITY, value]
            }
            Class::Infinity => [Wide::INFINITY, value],
            _ => [Wide::from_i128(value.ilogb().into()).value, value.scalbn(-value.ilogb())],
        };
        Ok(parts.map(|part| EXTENDED.encode(part)))
    }

    /// Raises C2 if the remainder is only partial, and otherwise the quotient's low bits as C0, C3 and C1.
    pub fn remainder(&mut self, a: Number, b: Number, nearest: bool) -> Result<u128, u128> {
        let [a, b] = self.values([a, b])?;
        if a.is_infinite() || b.is_zero() {
            return Err(self.invalid());
        }
        if a.is_zero() || b.is_infinite() || a.ilogb() - b.ilogb() < -1 {
            return Ok(self.pack_extended(a));
        }
        // A step takes 32 to 63 bits off a longer gap.
        let gap = a.ilogb() - b.ilogb();
        let left_over = if gap < 64 { 0 } else { gap - (32 + gap % 32) };
        let b = b.scalbn(left_over);
        let unit = a.ilogb().min(b.ilogb()) - 63;
        let (dividend, divisor) = (in_units(a, unit), in_units(b, unit));
        let (quotient, rest) = (dividend / divisor, dividend % divisor);
        let beyond = nearest && left_over == 0 && 2 * rest + (quotient & 1) > divisor;
        let quotient = quotient + u128::from(beyond);
        self.raised |= match left_over {
            0 => (0..).zip([C1, C3, C0]).map(|(bit, code)| code * ((quotient >> bit) & 1) as u16).sum(),
            _ => C2,
        };
        Ok(self.pack_extended(real(
            a.is_negative() != beyond,
            if beyond { divisor - rest } else { rest },
            unit,
        )))
    }

    /// `None` if either is not a number. A signalling comparison finds even a quiet NaN invalid.
    pub fn compare(&mut self, a: Number, b: Number, signalling: bool) -> Option<Ordering> {
        let order = self.values([a, b]).ok().and_then(|[a, b]| a.partial_cmp(&b));
        if order.is_none() && signalling {
            self.raised |= INVALID;
        }
        order
    }

    pub fn narrow(&mut self, a: Number, format: Format) -> u128 {
        let value = self.values([a]);
        self.raised &= !DENORMAL;
        match value {
            Ok([value]) => self.pack(value, format, format.precision),
            Err(nan) => format.encode_nan(nan),
        }
    }

    /// What does not fit gives the most negative integer.
    pub fn integer(&mut self, a: Number, bits: u32) -> i128 {
        let lowest = -1 << (bits - 1);
        let range = Wide::from_i128(lowest).value..Wide::from_i128(-lowest).value;
        match a.value().map(|value| (value, self.nearest(value, 0))) {
            Some((value, whole)) if range.contains(&whole) => self.rounded(value, whole).to_i128(128).value,
            _ => {
                self.raised |= INVALID;
                lowest
            }
        }
    }
}
