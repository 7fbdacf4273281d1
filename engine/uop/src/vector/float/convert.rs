//! Conversions: between precisions, to whole numbers, and to and from fixed point.

use super::environment::Class::{Infinity, Number, QuietNan, SignallingNan, Zero};
use super::environment::Environment;
use super::real::{Real, Rounding};
use crate::integer;
use crate::vector::exceptions::{INEXACT, INPUT_DENORMAL, INVALID};
use crate::vector::lanes::clamp;

impl Environment {
    pub fn convert(&mut self, a: u64, rounding: Rounding) -> u64 {
        let a = self.unpack(a);
        match a.class {
            Zero | Number => self.pack_rounding(a.value, rounding),
            Infinity if self.result.finite_only => self.overflow(a.value.negative, rounding),
            Infinity => self.infinity(a.value.negative),
            QuietNan | SignallingNan if self.result.finite_only => {
                self.exceptions |= INVALID;
                self.zero(a.value.negative)
            }
            QuietNan | SignallingNan => self.propagate(&a),
        }
    }

    pub fn round_to_whole(&mut self, a: u64, rounding: Rounding, raise_inexact: bool) -> u64 {
        let a = self.unpack(a);
        match a.class {
            QuietNan | SignallingNan => self.propagate(&a),
            Number if a.value.exponent < 0 => {
                let (significand, inexact) = a.value.in_units(0, rounding);
                if inexact && raise_inexact {
                    self.exceptions |= INEXACT;
                }
                self.pack(Real { significand, exponent: 0, ..a.value })
            }
            Zero | Number | Infinity => a.raw,
        }
    }

    pub fn round_to_fit(&mut self, a: u64, bits: u32, rounding: Rounding) -> u64 {
        let a = self.unpack(a);
        let limit = 1 << (bits - 1);
        match a.class {
            Zero => return a.raw,
            Number if a.value.scale() < 64 => {
                let (significand, inexact) = a.value.in_units(0, rounding);
                if significand < u128::from(limit) + u128::from(a.value.negative) {
                    self.exceptions |= if inexact { INEXACT } else { 0 };
                    return self.pack(Real { significand, exponent: 0, ..a.value });
                }
            }
            _ => {}
        }
        self.exceptions |= INVALID;
        self.pack(Real::new(true, limit, 0))
    }

    /// Also says whether converting it back would give the same bits.
    pub fn float_to_wrapped(&mut self, raw: u64) -> (u32, bool) {
        let a = self.unpack(raw);
        let (magnitude, inexact) = match a.class {
            Zero => return (0, raw == 0),
            Number if a.value.exponent < 32 => a.value.in_units(0, Rounding::TowardZero),
            // Any multiple of 2^32 stands for the rest.
            _ => (1 << 32, false),
        };
        let whole = if a.value.negative { -(magnitude as i128) } else { magnitude as i128 };
        let fits = i32::try_from(whole).is_ok();
        self.exceptions |= if fits { u8::from(inexact) * INEXACT } else { INVALID };
        (whole as u32, fits && !inexact)
    }

    pub fn float_to_fixed(&mut self, a: u64, fraction_bits: i32, signed: bool, rounding: Rounding) -> u64 {
        const TOO_LARGE: u128 = 1 << 64;
        let a = self.unpack(a);
        let (magnitude, inexact) = match a.class {
            QuietNan | SignallingNan => {
                self.exceptions |= INVALID;
                return 0;
            }
            Zero => return 0,
            Number if a.value.scale() + fraction_bits < 64 => a.value.in_units(-fraction_bits, rounding),
            Number | Infinity => (TOO_LARGE, false),
        };
        let whole = if a.value.negative { -(magnitude as i128) } else { magnitude as i128 };
        let clamped = clamp(whole, self.result.bits, signed);
        if clamped != whole {
            self.exceptions |= INVALID;
        } else if inexact {
            self.exceptions |= INEXACT;
        }
        clamped as u64
    }

    pub fn float_to_integer(&mut self, a: u64, rounding: Rounding) -> u64 {
        let whole = self.float_to_fixed(a, 0, true, rounding);
        self.exceptions &= !INPUT_DENORMAL;
        if self.exceptions & INVALID != 0 { self.result.sign() } else { whole }
    }

    pub fn fixed_to_float(&mut self, a: u64, fraction_bits: i32, signed: bool) -> u64 {
        let extended = integer::signed(a, 64 - self.source.bits);
        let negative = signed && extended < 0;
        self.pack(Real::new(negative, if negative { extended.unsigned_abs() } else { a }, -fraction_bits))
    }
}
