//! The layouts of half, single and double precision.

#[derive(Clone, Copy)]
pub struct Format {
    pub bits: u32,
    pub fraction_bits: u32,
    /// Arm's alternative half precision spends the highest exponent on numbers, not infinities and NaNs.
    pub finite_only: bool,
}

impl Format {
    pub fn new(bits: u32, alternative_half: bool) -> Format {
        let fraction_bits = match bits {
            16 => 10,
            32 => 23,
            _ => 52,
        };
        Format { bits, fraction_bits, finite_only: alternative_half && bits == 16 }
    }

    pub fn sign(self) -> u64 {
        1 << (self.bits - 1)
    }

    /// The lowest bit of the exponent, which is also the smallest normal number.
    pub fn smallest_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    /// The power of two of the smallest normal number.
    pub fn lowest_scale(self) -> i32 {
        2 - (1 << (self.bits - self.fraction_bits - 2))
    }

    pub fn infinity(self) -> u64 {
        self.sign() - self.smallest_normal()
    }

    pub fn largest(self) -> u64 {
        if self.finite_only { self.sign() - 1 } else { self.infinity() - 1 }
    }

    /// The bit that makes a NaN quiet.
    pub fn quiet(self) -> u64 {
        self.smallest_normal() >> 1
    }

    pub fn default_nan(self) -> u64 {
        self.infinity() | self.quiet()
    }

    pub fn signed(self, negative: bool, magnitude: u64) -> u64 {
        if negative { self.sign() | magnitude } else { magnitude }
    }
}
