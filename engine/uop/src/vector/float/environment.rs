//! What every operation shares: the controls, the flags raised, unpacking, NaNs and rounding.

use super::control::Rules;
use super::format::Format;
use super::real::{Real, Rounding};
use crate::vector::exceptions::{DIVIDE_BY_ZERO, INEXACT, INPUT_DENORMAL, INVALID, OVERFLOW, UNDERFLOW};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Zero,
    /// Finite, and not zero.
    Number,
    Infinity,
    QuietNan,
    SignallingNan,
}

#[derive(Clone, Copy)]
pub struct Operand {
    /// After any flush to zero.
    pub raw: u64,
    pub class: Class,
    /// Only its sign means anything for an infinity or a NaN.
    pub value: Real,
}

impl Operand {
    pub fn is_nan(&self) -> bool {
        matches!(self.class, Class::QuietNan | Class::SignallingNan)
    }
}

pub struct Environment {
    pub source: Format,
    pub result: Format,
    pub rounding: Rounding,
    pub rules: Rules,
    /// These two are of the current lane.
    pub exceptions: u8,
    met_nan: bool,
}

impl Environment {
    pub fn new(rules: Rules, source_bits: u32, result_bits: u32) -> Environment {
        Environment {
            source: Format::new(source_bits, rules.alternative_half),
            result: Format::new(result_bits, rules.alternative_half),
            rounding: rules.rounding,
            rules,
            exceptions: 0,
            met_nan: false,
        }
    }

    /// The exceptions of one lane. x86 reports a denormal operand only if nothing graver came first.
    #[inline]
    pub fn end_lane(&mut self) -> u8 {
        let raised = std::mem::take(&mut self.exceptions);
        let graver = std::mem::take(&mut self.met_nan) || raised & (INVALID | DIVIDE_BY_ZERO) != 0;
        if self.rules.x86 && graver { raised & !INPUT_DENORMAL } else { raised }
    }

    #[inline]
    pub fn unpack(&mut self, mut raw: u64) -> Operand {
        let format = self.source;
        let normal = format.smallest_normal();
        if (1..normal).contains(&(raw & !format.sign())) {
            let half = format.bits == 16;
            let flush = if half { self.rules.flush_half } else { self.rules.flush_operands };
            // Arm reports the operands that it flushes, and x86 those that it does not. Neither reports a half.
            if flush != self.rules.x86 && !half {
                self.exceptions |= INPUT_DENORMAL;
            }
            if flush {
                raw &= format.sign();
            }
        }
        let magnitude = raw & !format.sign();
        let class = match magnitude {
            0 => Class::Zero,
            _ if magnitude <= format.largest() => Class::Number,
            _ if magnitude == format.infinity() => Class::Infinity,
            _ if magnitude & format.quiet() != 0 => Class::QuietNan,
            _ => Class::SignallingNan,
        };
        self.met_nan |= magnitude > format.infinity();
        let above_lowest = (magnitude >> format.fraction_bits).saturating_sub(1);
        let exponent = format.lowest_scale() + above_lowest as i32 - format.fraction_bits as i32;
        Operand {
            raw,
            class,
            value: Real::new(raw != magnitude, magnitude - above_lowest * normal, exponent),
        }
    }

    /// The result of an operation that has no meaning.
    pub fn invalid(&mut self) -> u64 {
        self.exceptions |= INVALID;
        self.result.signed(self.rules.x86, self.result.default_nan())
    }

    /// The result if any operand is a NaN: the first one, though Arm prefers a signalling one.
    #[inline]
    pub fn nan_among(&mut self, operands: &[Operand]) -> Option<u64> {
        let first = operands.iter().find(|operand| operand.is_nan())?;
        let signalling = operands.iter().find(|operand| operand.class == Class::SignallingNan);
        if self.rules.x86 {
            self.exceptions |= if signalling.is_some() { INVALID } else { 0 };
            return Some(self.propagate(first));
        }
        Some(self.propagate(signalling.unwrap_or(first)))
    }

    #[cold]
    pub fn propagate(&mut self, nan: &Operand) -> u64 {
        if nan.class == Class::SignallingNan {
            self.exceptions |= INVALID;
        }
        if self.rules.default_nan {
            return self.result.default_nan();
        }
        self.result.signed(nan.value.negative, self.result.default_nan() | self.payload(nan))
    }

    /// Its fraction, as far as the result's has room.
    pub fn payload(&self, nan: &Operand) -> u64 {
        nan.raw << (64 - self.source.fraction_bits) >> (64 - self.result.fraction_bits)
    }

    pub fn zero(&self, negative: bool) -> u64 {
        self.result.signed(negative, 0)
    }

    pub fn infinity(&self, negative: bool) -> u64 {
        self.result.signed(negative, self.result.infinity())
    }

    pub fn pack(&mut self, value: Real) -> u64 {
        self.pack_rounding(value, self.rounding)
    }

    pub fn pack_rounding(&mut self, value: Real, rounding: Rounding) -> u64 {
        let format = self.result;
        if value.is_zero() {
            return self.zero(value.negative);
        }
        let tiny = value.scale() < format.lowest_scale() && !self.rounds_to_normal(value, rounding);
        if tiny && if format.bits == 16 { self.rules.flush_half } else { self.rules.flush_results } {
            self.exceptions |= if self.rules.x86 { UNDERFLOW | INEXACT } else { UNDERFLOW };
            return self.zero(value.negative);
        }
        let scale = value.scale().max(format.lowest_scale());
        let (significand, inexact) = value.in_units(scale - format.fraction_bits as i32, rounding);
        // The leading bit, and any carry out of the rounding, add themselves to the exponent.
        let magnitude = (((scale - format.lowest_scale()) as u128) << format.fraction_bits) + significand;
        if magnitude > format.largest().into() {
            return self.overflow(value.negative, rounding);
        }
        if inexact {
            self.exceptions |= if tiny { UNDERFLOW | INEXACT } else { INEXACT };
        }
        format.signed(value.negative, magnitude as u64)
    }

    /// x86 does not call a number tiny if rounding it to full precision gives the smallest normal one.
    #[cold]
    fn rounds_to_normal(&self, value: Real, rounding: Rounding) -> bool {
        let unit = value.scale() - self.result.fraction_bits as i32;
        self.rules.x86 && unit + value.in_units(unit, rounding).0.ilog2() as i32 == self.result.lowest_scale()
    }

    #[cold]
    pub fn overflow(&mut self, negative: bool, rounding: Rounding) -> u64 {
        let format = self.result;
        self.exceptions |= if format.finite_only { INVALID } else { OVERFLOW | INEXACT };
        let to_infinity = match rounding {
            Rounding::NearestEven | Rounding::NearestAway => true,
            Rounding::Up => !negative,
            Rounding::Down => negative,
            Rounding::TowardZero | Rounding::Odd => false,
        };
        format.signed(
            negative,
            if to_infinity && !format.finite_only { format.infinity() } else { format.largest() },
        )
    }
}
