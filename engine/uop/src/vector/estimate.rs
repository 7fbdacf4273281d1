//! Arm's nine-bit estimates. Each takes a number in 512ths and gives one in 256ths, from 1 up to 2.

/// The reciprocal of a number from a half up to 1.
pub fn reciprocal(value: u64) -> u64 {
    let midpoint = 2 * value + 1;
    ((1 << 19) / midpoint).div_ceil(2)
}

/// The reciprocal of the square root of a number from a quarter up to 1.
pub fn reciprocal_root(value: u64) -> u64 {
    // From a half up, the steps are twice as long.
    let midpoint = if value < 256 { 2 * value + 1 } else { 2 * (value | 1) };
    (((1 << 28) - 1) / midpoint).isqrt().div_ceil(2)
}
