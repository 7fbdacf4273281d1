//! x86's twelve-bit approximations, in single precision. The architecture only bounds their error, and
//! vendors differ. These are the rounded result for the middle of the interval that holds the operand.

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0xff << 23;
const QUIET: u32 = 1 << 22;

pub fn reciprocal(a: u32) -> u32 {
    let magnitude = match a & !SIGN {
        nan if nan > INFINITY => nan | QUIET,
        tiny if tiny & INFINITY == 0 => INFINITY,
        // From 2^126 up, the result would be denormal.
        0x7e80_0000.. => 0,
        number => to_twelve_bits(1.0 / middle(number, 11)),
    };
    (a & SIGN) | magnitude
}

pub fn reciprocal_root(a: u32) -> u32 {
    match a {
        _ if a & !SIGN > INFINITY => a | QUIET,
        _ if a & INFINITY == 0 => (a & SIGN) | INFINITY,
        SIGN.. => SIGN | INFINITY | QUIET,
        INFINITY => 0,
        _ => to_twelve_bits(1.0 / middle(a, 10).sqrt()),
    }
}

/// The middle of the numbers that share so many leading bits of fraction.
fn middle(number: u32, bits: u32) -> f64 {
    let half = QUIET >> bits;
    f32::from_bits((number & !(half - 1)) | half).into()
}

fn to_twelve_bits(value: f64) -> u32 {
    const HALF: u64 = 1 << 39;
    (f64::from_bits((value.to_bits() + HALF) & !(2 * HALF - 1)) as f32).to_bits()
}
