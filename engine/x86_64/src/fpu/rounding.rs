//! What every x87 operation shares: the controls, the flags raised, NaNs and rounding.

use super::number::{Class, EXTENDED, Format, INDEFINITE, Number, QUIET, SIGN, Wide, ones, real};
use super::stack::status::{C1, DENORMAL, INEXACT, INVALID, OVERFLOW, UNDERFLOW};
use rustc_apfloat::{Float, Round};

pub struct Environment {
    pub rounding: Round,
    /// Of the basic arithmetic.
    pub precision: u32,
    /// Where underflow is not masked, even an exact result raises it.
    underflow_masked: bool,
    /// Bits for the status word.
    pub raised: u16,
}

impl Environment {
    pub fn new(control: u16) -> Environment {
        use Round::{NearestTiesToEven, TowardNegative, TowardPositive, TowardZero};
        Environment {
            rounding: [NearestTiesToEven, TowardNegative, TowardPositive, TowardZero]
                [usize::from(control >> 10) & 3],
            precision: [24, 64, 53, 64][usize::from(control >> 8) & 3],
            underflow_masked: control & UNDERFLOW != 0,
            raised: 0,
        }
    }

    /// The result of an operation that has no meaning. That outranks a denormal operand.
    pub fn invalid(&mut self) -> u128 {
        self.raised = (self.raised & !DENORMAL) | INVALID;
        INDEFINITE
    }

    /// The operands' values, or else the NaN that is the result.
    pub fn values<const N: usize>(&mut self, operands: [Number; N]) -> Result<[Wide; N], u128> {
        let any = |class| operands.iter().any(|operand| operand.class == class);
        if any(Class::Unsupported) {
            return Err(self.invalid());
        }
        if any(Class::SignallingNan) {
            self.raised |= INVALID;
        }
        // The larger payload wins, and then the positive sign.
        let nans =
            operands.iter().filter(|operand| matches!(operand.class, Class::QuietNan | Class::SignallingNan));
        if let Some(nan) = nans.max_by_key(|nan| (nan.raw & !SIGN, nan.raw & SIGN == 0)) {
            return Err(nan.raw | QUIET);
        }
        if any(Class::Denormal) {
            self.raised |= DENORMAL;
        }
        Ok(operands.map(|operand| operand.value().expect("the others have returned")))
    }

    /// To a whole number of `2^unit`, raising nothing.
    pub fn nearest(&self, value: Wide, unit: i32) -> Wide {
        value.scalbn(-unit).round_to_integral(self.rounding).value.scalbn(unit)
    }

    /// Reports on a rounding, and gives its result.
    pub fn rounded(&mut self, exact: Wide, result: Wide) -> Wide {
        if result != exact {
            self.raised |= if result.abs() > exact.abs() { INEXACT | C1 } else { INEXACT };
        }
        result
    }

    /// Rounds to so many bits, within the format's range.
    pub fn pack(&mut self, value: Wide, format: Format, precision: u32) -> u128 {
        if !value.is_finite_non_zero() {
            return format.encode(value);
        }
        let unit = |scale: i32| scale + 1 - precision as i32;
        let mut result = self.nearest(value, unit(value.ilogb()));
        if result.ilogb() > format.highest_scale() {
            self.raised |= OVERFLOW;
            let away = if value.is_negative() { Round::TowardNegative } else { Round::TowardPositive };
            result = if self.rounding == Round::NearestTiesToEven || self.rounding == away {
                Wide::INFINITY.copy_sign(value)
            } else {
                real(value.is_negative(), ones(precision), unit(format.highest_scale()))
            };
        } else if result.ilogb() < format.lowest_scale() {
            result = self.nearest(value, unit(format.lowest_scale()));
            if result != value || !self.underflow_masked {
                self.raised |= UNDERFLOW;
            }
        }
        format.encode(self.rounded(value, result))
    }

    pub fn pack_extended(&mut self, value: Wide) -> u128 {
        self.pack(value, EXTENDED, EXTENDED.precision)
    }
}
