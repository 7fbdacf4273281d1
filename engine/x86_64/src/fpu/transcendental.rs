//! The x87's transcendental functions. Each is a series in the wide format, rounded once.
//!
//! Vendors promise an error below one unit in the last place, and so differ in that place now and then.
//! As on the hardware, an angle is reduced by a π of 66 bits.

use super::number::{Number, Wide, in_units, real};
use super::rounding::Environment;
use super::stack::status::INEXACT;
use rustc_apfloat::Float;

const PI: u128 = 0xc90f_daa2_2168_c234_c4c6_628b_80dc_1cd1;
const LN_2: u128 = 0xb172_17f7_d1cf_79ab_c9e3_b398_03f2_f6af;
/// In units of 2^-65.
const SHORT_RIGHT_ANGLE: u128 = PI >> 62;

fn whole(number: i32) -> Wide {
    Wide::from_i128(number.into()).value
}

fn plus(a: Wide, b: Wide) -> Wide {
    (a + b).value
}

fn times(a: Wide, b: Wide) -> Wide {
    (a * b).value
}

fn over(a: Wide, b: Wide) -> Wide {
    (a / b).value
}

fn pi() -> Wide {
    real(false, PI, -126)
}

fn ln_2() -> Wide {
    real(false, LN_2, -128)
}

/// Adds ever smaller terms, until they change nothing. `next` is given each one's number from 1, and the last.
fn series(first: Wide, mut next: impl FnMut(i32, Wide) -> Wide) -> Wide {
    let (mut sum, mut term) = (first, first);
    for number in 1.. {
        term = next(number, term);
        if plus(sum, term) == sum {
            break;
        }
        sum = plus(sum, term);
    }
    sum
}

/// `x + x * square / 3 + x * square^2 / 5 + ...`: the inverse tangent, or the hyperbolic one.
fn odd_series(x: Wide, square: Wide) -> Wide {
    let mut power = x;
    series(x, |number, _| {
        power = times(power, square);
        over(power, whole(2 * number + 1))
    })
}

/// `log2(1 + x)`, for a small `x`.
fn log_near_one(x: Wide) -> Wide {
    let ratio = over(x, plus(x, whole(2)));
    over(odd_series(ratio, times(ratio, ratio)).scalbn(1), ln_2())
}

fn log(x: Wide) -> Wide {
    if x.is_zero() {
        -Wide::INFINITY
    } else if x.is_negative() {
        Wide::NAN
    } else if x.is_infinite() {
        x
    } else {
        // What is left is from 0.75 up to 1.5.
        let power = over(x, real(false, 3, -2)).ilogb();
        plus(whole(power), log_near_one(plus(x.scalbn(-power), whole(-1))))
    }
}

/// Of a number from 0 to 1.
fn inverse_tangent(x: Wide) -> Wide {
    if x > real(false, 1, -1) {
        return plus(pi().scalbn(-2), inverse_tangent(over(plus(x, whole(-1)), plus(x, whole(1)))));
    }
    odd_series(x, -times(x, x))
}

/// For an angle below 2^63.
fn sine_and_cosine(angle: Wide) -> [Wide; 2] {
    let (quadrant, x) = if angle.abs() < real(false, 3, -2) {
        (0, angle.abs())
    } else {
        let units = in_units(angle, -65);
        let (quadrant, rest) = (units / SHORT_RIGHT_ANGLE, units % SHORT_RIGHT_ANGLE);
        let beyond = 2 * rest > SHORT_RIGHT_ANGLE;
        (
            quadrant + u128::from(beyond),
            real(beyond, if beyond { SHORT_RIGHT_ANGLE - rest } else { rest }, -65),
        )
    };
    let square = -times(x, x);
    let [sine, cosine] = [(x, 1), (whole(1), 0)].map(|(first, odd)| {
        series(first, |number, term| {
            over(times(term, square), whole((2 * number + odd) * (2 * number + odd - 1)))
        })
    });
    let turning = [sine, cosine, -sine, -cosine];
    let [sine, cosine] = [quadrant, quadrant + 1].map(|turn| turning[turn as usize % 4]);
    [if angle.is_negative() { -sine } else { sine }, cosine]
}

/// Whether an angle is a number, but too large for FSIN and its kin.
pub fn is_out_of_range(angle: Number) -> bool {
    angle.value().is_some_and(|value| value.is_finite_non_zero() && value.ilogb() >= 63)
}

impl Environment {
    /// A result that is neither zero nor infinite counts as inexact.
    fn approximation(&mut self, value: Wide) -> Result<u128, u128> {
        if value.is_nan() {
            return Err(self.invalid());
        }
        if value.is_finite_non_zero() {
            self.raised |= INEXACT;
        }
        Ok(self.pack_extended(value))
    }

    /// `2^a - 1`. It is only defined from -1 to 1, and for the infinities.
    pub fn power_less_one(&mut self, a: Number) -> Result<u128, u128> {
        let [x] = self.values([a])?;
        if x == -Wide::INFINITY {
            return Ok(self.pack_extended(whole(-1)));
        }
        let exponent = times(x, ln_2());
        self.approximation(match x {
            _ if x == whole(-1) => x.scalbn(-1),
            _ if x.abs() >= whole(1) => x,
            _ => series(exponent, |number, term| over(times(term, exponent), whole(number + 1))),
        })
    }

    /// `b * log2(a)`, or `b * log2(1 + a)`.
    pub fn logarithm(&mut self, a: Number, b: Number, plus_one: bool) -> Result<u128, u128> {
        let [x, y] = self.values([a, b])?;
        let logarithm = match plus_one {
            true if x.abs() < real(false, 1, -1) => log_near_one(x),
            true => log(plus(x, whole(1))),
            false => log(x),
        };
        if logarithm == -Wide::INFINITY && y.is_finite_non_zero() {
            self.divided_by_zero();
        }
        self.approximation(times(y, logarithm))
    }

    /// That of the point `(a, b)`.
    pub fn angle(&mut self, a: Number, b: Number) -> Result<u128, u128> {
        let [x, y] = self.values([a, b])?;
        let acute = match (x.abs(), y.abs()) {
            _ if y.is_zero() => Wide::ZERO,
            (x, y) if x == y => pi().scalbn(-2),
            (x, y) if x > y => inverse_tangent(over(y, x)),
            (x, y) => plus(pi().scalbn(-1), -inverse_tangent(over(x, y))),
        };
        self.approximation(if x.is_negative() { plus(pi(), -acute) } else { acute }.copy_sign(y))
    }

    /// What `pick` makes of an angle's sine and cosine.
    pub fn circular(&mut self, a: Number, pick: fn(Wide, Wide) -> Wide) -> Result<u128, u128> {
        let [angle] = self.values([a])?;
        if angle.is_infinite() {
            return Err(self.invalid());
        }
        let [sine, cosine] = sine_and_cosine(angle);
        let value = pick(sine, cosine);
        if angle.is_zero() { Ok(self.pack_extended(value)) } else { self.approximation(value) }
    }
}
