//! Arithmetic: what each operation makes of zeros, infinities and NaNs.

use super::environment::Class::{Infinity, Number, QuietNan, SignallingNan, Zero};
use super::environment::{Environment, Operand};
use super::real::Real;
use crate::vector::estimate;
use crate::vector::exceptions::DIVIDE_BY_ZERO;

/// A term of a sum, which is not a NaN.
#[derive(Clone, Copy)]
struct Term {
    infinite: bool,
    value: Real,
}

impl Term {
    fn of(operand: &Operand) -> Term {
        Term { infinite: operand.class == Infinity, value: operand.value }
    }

    /// `None` for infinity times zero.
    fn product(a: &Operand, b: &Operand) -> Option<Term> {
        match (a.class, b.class) {
            (Infinity, Zero) | (Zero, Infinity) => None,
            _ => Some(Term {
                infinite: a.class == Infinity || b.class == Infinity,
                value: a.value.times(b.value),
            }),
        }
    }
}

impl Environment {
    fn sum(&mut self, x: Term, y: Term) -> u64 {
        match (x.infinite, y.infinite) {
            (false, false) => self.pack(x.value.plus(y.value, self.rounding)),
            (true, true) if x.value.negative != y.value.negative => self.invalid(),
            (true, _) => self.infinity(x.value.negative),
            (_, true) => self.infinity(y.value.negative),
        }
    }

    fn divided_by_zero(&mut self, negative: bool) -> u64 {
        self.exceptions |= DIVIDE_BY_ZERO;
        self.infinity(negative)
    }

    pub fn add(&mut self, a: u64, b: u64, subtract: bool) -> u64 {
        let (a, mut b) = (self.unpack(a), self.unpack(b));
        self.nan_among(&[a, b]).unwrap_or_else(|| {
            b.value.negative ^= subtract;
            self.sum(Term::of(&a), Term::of(&b))
        })
    }

    pub fn multiply(&mut self, a: u64, b: u64, extended: bool) -> u64 {
        let (a, b) = (self.unpack(a), self.unpack(b));
        let negative = a.value.negative != b.value.negative;
        self.nan_among(&[a, b]).unwrap_or_else(|| match Term::product(&a, &b) {
            Some(Term { infinite: false, value }) => self.pack(value),
            Some(_) => self.infinity(negative),
            None if extended => self.pack(Real::new(negative, 2, 0)),
            None => self.invalid(),
        })
    }

    pub fn multiply_add(&mut self, a: u64, b: u64, c: u64) -> u64 {
        let (a, b, c) = (self.unpack(a), self.unpack(b), self.unpack(c));
        // On x86 the factors' NaNs come first, and any NaN outranks infinity times zero.
        if let Some(nan) = self.rules.x86.then(|| self.nan_among(&[a, b, c])).flatten() {
            return nan;
        }
        match Term::product(&a, &b) {
            Some(product) => self.nan_among(&[c, a, b]).unwrap_or_else(|| self.sum(product, Term::of(&c))),
            None if c.class == SignallingNan => self.propagate(&c),
            None => self.invalid(),
        }
    }

    pub fn long_multiply_add(&mut self, a: u64, b: u64, c: u64) -> u64 {
        let (a, b) = (self.widened(a), self.widened(b));
        let narrow = std::mem::replace(&mut self.source, self.result);
        let sum = self.multiply_add(a, b, c);
        self.source = narrow;
        sum
    }

    /// The same operand in the result's format. Even a signalling NaN stays what it is.
    fn widened(&mut self, raw: u64) -> u64 {
        let operand = self.unpack(raw);
        if matches!(operand.class, Zero | Number) {
            return self.pack(operand.value);
        }
        self.infinity(operand.value.negative) | self.payload(&operand)
    }

    /// `(constant + a * b) * 2^power`, where infinity times zero is zero.
    pub fn newton_step(&mut self, a: u64, b: u64, constant: u64, power: i32) -> u64 {
        let (a, b) = (self.unpack(a), self.unpack(b));
        let constant = Term { infinite: false, value: Real::new(false, constant, power) };
        self.nan_among(&[a, b]).unwrap_or_else(|| match Term::product(&a, &b) {
            Some(product) => self.sum(Term { value: product.value.scaled(power), ..product }, constant),
            None => self.pack(constant.value),
        })
    }

    pub fn divide(&mut self, a: u64, b: u64) -> u64 {
        let (a, b) = (self.unpack(a), self.unpack(b));
        let negative = a.value.negative != b.value.negative;
        self.nan_among(&[a, b]).unwrap_or_else(|| match (a.class, b.class) {
            (Number, Number) => self.pack(a.value.over(b.value)),
            (Zero, Zero) | (Infinity, Infinity) => self.invalid(),
            (Infinity, _) => self.infinity(negative),
            (_, Zero) => self.divided_by_zero(negative),
            _ => self.zero(negative),
        })
    }

    pub fn square_root(&mut self, a: u64) -> u64 {
        let a = self.unpack(a);
        match a.class {
            QuietNan | SignallingNan => self.propagate(&a),
            Number | Infinity if a.value.negative => self.invalid(),
            Number => self.pack(a.value.square_root()),
            Zero | Infinity => a.raw,
        }
    }

    pub fn reciprocal_estimate(&mut self, a: u64) -> u64 {
        let a = self.unpack(a);
        match a.class {
            QuietNan | SignallingNan => self.propagate(&a),
            Zero => self.divided_by_zero(a.value.negative),
            Infinity => self.zero(a.value.negative),
            Number => {
                let estimate = estimate::reciprocal(leading_bits(a.value, 9));
                self.pack(Real::new(a.value.negative, estimate, -9 - a.value.scale()))
            }
        }
    }

    pub fn reciprocal_root_estimate(&mut self, a: u64) -> u64 {
        let a = self.unpack(a);
        match a.class {
            QuietNan | SignallingNan => self.propagate(&a),
            Zero => self.divided_by_zero(a.value.negative),
            _ if a.value.negative => self.invalid(),
            Infinity => self.zero(false),
            Number => {
                // Take out an even power of two, to leave a number from a quarter up to 1.
                let scale = a.value.scale();
                let estimate = estimate::reciprocal_root(leading_bits(a.value, 8 + (scale & 1) as u32));
                self.pack(Real::new(false, estimate, -9 - (scale >> 1)))
            }
        }
    }

    pub fn reciprocal_exponent(&mut self, a: u64) -> u64 {
        let a = self.unpack(a);
        let all_ones = self.result.infinity();
        let inverse = (!a.raw & all_ones).min(all_ones - self.result.smallest_normal());
        self.nan_among(&[a]).unwrap_or(self.result.signed(a.value.negative, inverse))
    }
}

fn leading_bits(value: Real, count: u32) -> u64 {
    (value.led_by(63).significand >> (64 - count)) as u64
}
