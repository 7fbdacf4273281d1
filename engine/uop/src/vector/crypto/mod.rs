//! The steps of ciphers and hashes, each on whole 128-bit values.

mod aes;

use super::lanes::lane;
use crate::Unit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CryptoOp {
    /// ShiftRows, SubBytes and, if asked, MixColumns of `a ^ c`, or their inverses; then `^ b`.
    /// So Arm's round key is `c`, and x86's is `b`.
    AesRound { inverse: bool, mix: bool },
    /// MixColumns of `a`, or its inverse.
    AesMix { inverse: bool },
    /// For each odd word of `a`: its SubWord, then the RotWord of that `^` the immediate.
    AesKeyAssist,
    /// The 128-bit carry-less product of a half of `a` and a half of `b`. Bits 0 and 4 of the immediate
    /// number the halves.
    CarrylessMultiply,
}

impl CryptoOp {
    pub(super) fn unit(self) -> Unit {
        match self {
            Self::CarrylessMultiply => Unit::VectorMultiply,
            _ => Unit::Vector,
        }
    }
}

pub fn execute(op: CryptoOp, &[a, b, c]: &[u128; 3], imm: u64) -> u128 {
    match op {
        CryptoOp::AesRound { inverse, mix } => {
            let state = aes::shift_and_substitute(a ^ c, inverse);
            b ^ if mix { aes::mix_columns(state, inverse) } else { state }
        }
        CryptoOp::AesMix { inverse } => aes::mix_columns(a, inverse),
        CryptoOp::AesKeyAssist => aes::key_assist(a, imm as u8),
        CryptoOp::CarrylessMultiply => {
            carryless_product(lane(a, 64, imm as u32 & 1), lane(b, 64, (imm as u32 >> 4) & 1))
        }
    }
}

fn carryless_product(a: u64, b: u64) -> u128 {
    (0..64).fold(0, |sum, bit| sum ^ (u128::from(a * ((b >> bit) & 1)) << bit))
}

/// The four words of a value, from the lowest.
fn words(value: u128) -> [u32; 4] {
    std::array::from_fn(|index| (value >> (32 * index)) as u32)
}

fn from_words(words: [u32; 4]) -> u128 {
    words.iter().rev().fold(0, |value, &word| (value << 32) | u128::from(word))
}
