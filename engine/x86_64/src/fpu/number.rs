//! The x87's three formats, and the wider one in which it is worked out here.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::{IeeeFloat, Semantics};

pub struct WideSemantics;

impl Semantics for WideSemantics {
    const BITS: usize = 128;
    const EXP_BITS: usize = 18;
}

/// 110 bits of precision, and so much range that no result overflows or underflows before it is rounded.
pub type Wide = IeeeFloat<WideSemantics>;

#[derive(Clone, Copy)]
pub struct Format {
    exponent_bits: u32,
    /// With the leading bit.
    pub precision: u32,
    /// Only the extended format stores the leading bit.
    stored_bits: u32,
}

pub const SINGLE: Format = Format { exponent_bits: 8, precision: 24, stored_bits: 23 };
pub const DOUBLE: Format = Format { exponent_bits: 11, precision: 53, stored_bits: 52 };
pub const EXTENDED: Format = Format { exponent_bits: 15, precision: 64, stored_bits: 64 };

// Bits of the extended format.
pub const SIGN: u128 = 1 << 79;
pub const QUIET: u128 = 1 << 62;
const LEADING: u128 = 1 << 63;
const INFINITY: u128 = (0x7fff << 64) | LEADING;
/// The NaN that an invalid operation gives.
pub const INDEFINITE: u128 = SIGN | INFINITY | QUIET;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Zero,
    Denormal,
    Normal,
    Infinity,
    QuietNan,
    SignallingNan,
    /// The exponent is not zero, but the leading bit is.
    Unsupported,
}

#[derive(Clone, Copy)]
pub struct Number {
    /// In the extended format.
    pub raw: u128,
    /// In the format that it came in.
    pub class: Class,
}

impl Format {
    /// The power of two of the largest number.
    pub fn highest_scale(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// That of the smallest normal one.
    pub fn lowest_scale(self) -> i32 {
        1 - self.highest_scale()
    }

    fn assemble(self, negative: bool, exponent: u128, significand: u128) -> u128 {
        let head = (u128::from(negative) << self.exponent_bits) | exponent;
        (head << self.stored_bits) | (significand & ones(self.stored_bits))
    }

    /// The format must hold it exactly.
    pub fn encode(self, value: Wide) -> u128 {
        let leading = 1 << (self.precision - 1);
        if value.is_infinite() {
            return self.assemble(value.is_negative(), ones(self.exponent_bits), leading);
        }
        let scale = value.ilogb().max(self.lowest_scale());
        let significand = in_units(value, scale + 1 - self.precision as i32);
        let exponent = if significand < leading { 0 } else { scale + self.highest_scale() };
        self.assemble(value.is_negative(), exponent as u128, significand)
    }

    /// From the extended format, with as much of the payload as fits.
    pub fn encode_nan(self, raw: u128) -> u128 {
        self.assemble(raw & SIGN != 0, ones(self.exponent_bits), (raw & ones(64)) >> (64 - self.precision))
    }

    /// Of single or double precision.
    pub fn decode(self, bits: u128) -> Number {
        let negative = bits >> (self.stored_bits + self.exponent_bits) != 0;
        let exponent = (bits >> self.stored_bits) & ones(self.exponent_bits);
        let fraction = (bits & ones(self.stored_bits)) << (64 - self.precision);
        if exponent == 0 {
            let number = Number::exactly(real(negative, fraction, self.lowest_scale() - 63));
            return if fraction == 0 { number } else { Number { class: Class::Denormal, ..number } };
        }
        let exponent = if exponent == ones(self.exponent_bits) {
            ones(EXTENDED.exponent_bits)
        } else {
            exponent + (EXTENDED.highest_scale() - self.highest_scale()) as u128
        };
        Number::extended(EXTENDED.assemble(negative, exponent, LEADING | fraction))
    }
}

impl Number {
    pub fn extended(raw: u128) -> Number {
        let class = match raw & !SIGN {
            0 => Class::Zero,
            INFINITY => Class::Infinity,
            magnitude if magnitude >> 64 == 0 => Class::Denormal,
            _ if raw & LEADING == 0 => Class::Unsupported,
            magnitude if magnitude < INFINITY => Class::Normal,
            _ if raw & QUIET != 0 => Class::QuietNan,
            _ => Class::SignallingNan,
        };
        Number { raw, class }
    }

    pub fn exactly(value: Wide) -> Number {
        Number::extended(EXTENDED.encode(value))
    }

    /// `None` for a NaN or an unsupported encoding.
    pub fn value(self) -> Option<Wide> {
        let negative = self.raw & SIGN != 0;
        let exponent = ((self.raw & !SIGN) >> 64).max(1) as i32 - EXTENDED.highest_scale();
        match self.class {
            Class::Zero | Class::Denormal | Class::Normal => {
                Some(real(negative, self.raw & ones(64), exponent - 63))
            }
            Class::Infinity => Some(if negative { -Wide::INFINITY } else { Wide::INFINITY }),
            Class::QuietNan | Class::SignallingNan | Class::Unsupported => None,
        }
    }
}

/// `significand * 2^exponent`, with a sign.
pub fn real(negative: bool, significand: u128, exponent: i32) -> Wide {
    let magnitude = Wide::from_u128(significand).value.scalbn(exponent);
    if negative { -magnitude } else { magnitude }
}

/// The magnitude as a number of `2^unit`, which must be whole and must fit.
pub fn in_units(value: Wide, unit: i32) -> u128 {
    value.abs().scalbn(-unit).to_u128(128).value
}

pub fn ones(bits: u32) -> u128 {
    (1 << bits) - 1
}
