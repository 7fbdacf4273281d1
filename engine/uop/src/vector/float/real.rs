//! Finite numbers before they are rounded.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
    NearestAway,
    /// To the odd neighbour, so that rounding again to fewer bits is still correct.
    Odd,
}

/// `significand * 2^exponent`, with a sign. A result that cannot be exact has at least 60 bits and
/// its lowest bit set, and so rounds as the exact one would.
#[derive(Clone, Copy)]
pub struct Real {
    pub negative: bool,
    pub significand: u128,
    pub exponent: i32,
}

impl Real {
    pub fn new(negative: bool, significand: u64, exponent: i32) -> Real {
        Real { negative, significand: significand.into(), exponent }
    }

    pub fn is_zero(self) -> bool {
        self.significand == 0
    }

    /// The power of two of the leading bit. Not for zero.
    pub fn scale(self) -> i32 {
        self.exponent + self.significand.ilog2() as i32
    }

    /// Times two to this power.
    pub fn scaled(self, power: i32) -> Real {
        Real { exponent: self.exponent + power, ..self }
    }

    /// The same number, with its leading bit moved up to this position. Not for zero.
    pub fn led_by(self, position: u32) -> Real {
        let left = position - self.significand.ilog2();
        Real { significand: self.significand << left, exponent: self.exponent - left as i32, ..self }
    }

    pub fn times(self, other: Real) -> Real {
        Real {
            negative: self.negative != other.negative,
            significand: self.significand * other.significand,
            exponent: self.exponent + other.exponent,
        }
    }

    /// Both must be exact. The rounding only decides the sign of a zero.
    pub fn plus(self, other: Real, rounding: Rounding) -> Real {
        let mut sum = if self.is_zero() {
            other
        } else if other.is_zero() {
            self
        } else {
            let (x, y) = (self.led_by(124), other.led_by(124));
            let (large, small) =
                if (x.exponent, x.significand) < (y.exponent, y.significand) { (y, x) } else { (x, y) };
            let right = (large.exponent - small.exponent).min(127) as u32;
            let aligned =
                (small.significand >> right) | u128::from(small.significand.trailing_zeros() < right);
            let same_sign = large.negative == small.negative;
            Real {
                significand: if same_sign {
                    large.significand + aligned
                } else {
                    large.significand - aligned
                },
                ..large
            }
        };
        if sum.is_zero() && self.negative != other.negative {
            sum.negative = rounding == Rounding::Down;
        }
        sum
    }

    /// Neither may be zero.
    pub fn over(self, other: Real) -> Real {
        let (dividend, divisor) = (self.led_by(126), other.led_by(63));
        let quotient = dividend.significand / divisor.significand;
        Real {
            negative: self.negative != other.negative,
            significand: quotient | u128::from(quotient * divisor.significand != dividend.significand),
            exponent: dividend.exponent - divisor.exponent,
        }
    }

    /// Of a number above zero.
    pub fn square_root(self) -> Real {
        let square = self.led_by(124 + (self.scale() & 1) as u32);
        let root = square.significand.isqrt();
        let significand = root | u128::from(root * root != square.significand);
        Real { negative: false, significand, exponent: square.exponent / 2 }
    }

    /// The magnitude as a whole number of `2^unit`, which must fit, and whether that is inexact.
    pub fn in_units(self, unit: i32, rounding: Rounding) -> (u128, bool) {
        if unit <= self.exponent {
            return (self.significand << (self.exponent - unit), false);
        }
        // No significand reaches bit 126, so any longer shift would round alike.
        let right = (unit - self.exponent).min(127);
        let (whole, half) = (self.significand >> right, 1 << (right - 1));
        let rest = self.significand - (whole << right);
        let away = match rounding {
            Rounding::NearestEven => rest + (whole & 1) > half,
            Rounding::NearestAway => rest >= half,
            Rounding::Up => !self.negative,
            Rounding::Down => self.negative,
            Rounding::TowardZero => false,
            Rounding::Odd => whole & 1 == 0,
        };
        (whole + u128::from(away && rest != 0), rest != 0)
    }
}
