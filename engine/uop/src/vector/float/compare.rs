//! Comparisons, minima and maxima.

use super::environment::{Class, Environment, Operand};
use crate::flags;
use crate::vector::exceptions::INVALID;
use std::cmp::Ordering;

impl Environment {
    /// An integer that orders as the operand does, but with -0 below +0.
    fn rank(&self, operand: &Operand) -> i64 {
        let magnitude = (operand.raw & !self.source.sign()) as i64;
        if operand.value.negative { !magnitude } else { magnitude }
    }

    /// `None` if either is a NaN. A signalling comparison finds even a quiet one invalid.
    pub fn compare(&mut self, a: u64, b: u64, signalling: bool) -> Option<Ordering> {
        let (a, b) = (self.unpack(a), self.unpack(b));
        if a.is_nan() || b.is_nan() {
            if signalling || a.class == Class::SignallingNan || b.class == Class::SignallingNan {
                self.exceptions |= INVALID;
            }
            return None;
        }
        let both_zero = a.class == Class::Zero && b.class == Class::Zero;
        Some(if both_zero { Ordering::Equal } else { self.rank(&a).cmp(&self.rank(&b)) })
    }

    /// `a` if it compares with `b` as `wanted`, else `b`.
    pub fn first_if(&mut self, a: u64, b: u64, wanted: Ordering) -> u64 {
        let winner = if self.compare(a, b, true) == Some(wanted) { a } else { b };
        self.unpack(winner).raw
    }

    /// The lesser or the greater, as `wanted`.
    pub fn extreme(&mut self, a: u64, b: u64, wanted: Ordering, prefer_number: bool) -> u64 {
        let (a, b) = (self.unpack(a), self.unpack(b));
        match (a.class, b.class) {
            (Class::QuietNan, _) if prefer_number && !b.is_nan() => b.raw,
            (_, Class::QuietNan) if prefer_number && !a.is_nan() => a.raw,
            _ => {
                let winner = if self.rank(&a).cmp(&self.rank(&b)) == wanted { a } else { b };
                self.nan_among(&[a, b]).unwrap_or(winner.raw)
            }
        }
    }
}

pub fn as_flags(order: Option<Ordering>) -> u64 {
    match order {
        Some(Ordering::Less) => flags::NEGATIVE,
        Some(Ordering::Equal) => flags::ZERO | flags::CARRY,
        Some(Ordering::Greater) => flags::CARRY,
        None => flags::CARRY | flags::OVERFLOW,
    }
}
