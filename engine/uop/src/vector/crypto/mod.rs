//! The steps of ciphers and hashes, each on whole 128-bit values.

mod aes;
mod sha;
mod sm;

pub use sha::Sha1Function;

use super::lanes::lane;
use crate::Unit;
use std::ops::{BitAnd, BitXor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CryptoOp {
    /// ShiftRows, SubBytes and, if asked, MixColumns of `a ^ c`, or their inverses; then `^ b`.
    /// So Arm's round key is `c`, and x86's is `b`.
    AesRound {
        inverse: bool,
        mix: bool,
    },
    /// MixColumns of `a`, or its inverse.
    AesMix {
        inverse: bool,
    },
    /// For each odd word of `a`: its SubWord, then the RotWord of that `^` the immediate.
    AesKeyAssist,
    /// The 128-bit carry-less product of a half of `a` and a half of `b`. Bits 0 and 4 of the immediate
    /// number the halves.
    CarrylessMultiply,

    // Those of SHA-1, SHA-2 and SM3 update `c`. A schedule's next words take two steps.
    /// Four rounds on the state in `c` and the low word of `a`, with the message in `b`.
    Sha1Rounds(Sha1Function),
    /// The low word of `a`, as four rounds leave it for the state's fifth word.
    Sha1Rotate,
    Sha1Begin,
    Sha1Finish,
    /// Four rounds on one half of the state, with the other half in `a` and the message in `b`.
    Sha256Rounds {
        second_half: bool,
    },
    Sha256Begin,
    Sha256Finish,
    /// One of the two steps that make two rounds.
    Sha512Rounds {
        second_step: bool,
    },
    Sha512Begin,
    Sha512Finish,
    /// `a ^ b ^ c`.
    XorThree,
    /// `a ^ (b & !c)`.
    ClearAndXor,
    /// `a ^` each half of `b` rotated left by one.
    RotateAndXor,
    /// Each half of `a ^ b`, rotated right by the immediate.
    XorAndRotate,
    Sm3Sum,
    /// A round on one half of the state, with that sum in `a`. The immediate numbers the message's word in `b`.
    Sm3FirstHalf {
        late: bool,
    },
    Sm3SecondHalf {
        late: bool,
    },
    Sm3Begin,
    Sm3Finish,
    /// Four rounds on `a` with the keys in `b`, or four steps of the key schedule with its constants there.
    Sm4Rounds {
        schedule: bool,
    },
}

impl CryptoOp {
    /// Four rounds at once take as long as a multiplication.
    pub(super) fn unit(self) -> Unit {
        match self {
            Self::CarrylessMultiply => Unit::VectorMultiply,
            Self::Sha1Rounds(_) | Self::Sha256Rounds { .. } | Self::Sm4Rounds { .. } => Unit::VectorMultiply,
            _ => Unit::Vector,
        }
    }
}

#[inline(never)]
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
        CryptoOp::Sha1Rounds(function) => sha::sha1_rounds(function, c, a as u32, b),
        CryptoOp::Sha1Rotate => (a as u32).rotate_left(30).into(),
        CryptoOp::Sha1Begin => sha::sha1_begin(c, a, b),
        CryptoOp::Sha1Finish => sha::sha1_finish(c, a),
        CryptoOp::Sha256Rounds { second_half } => {
            sha::sha256_rounds(if second_half { [a, c] } else { [c, a] }, b)[usize::from(second_half)]
        }
        CryptoOp::Sha256Begin => sha::sha256_begin(c, a),
        CryptoOp::Sha256Finish => sha::sha256_finish(c, a, b),
        CryptoOp::Sha512Rounds { second_step: false } => sha::sha512_first_terms(c, a, b),
        CryptoOp::Sha512Rounds { second_step: true } => sha::sha512_second_terms(c, a, b),
        CryptoOp::Sha512Begin => sha::sha512_begin(c, a),
        CryptoOp::Sha512Finish => sha::sha512_finish(c, b, a),
        CryptoOp::XorThree => a ^ b ^ c,
        CryptoOp::ClearAndXor => a ^ (b & !c),
        CryptoOp::RotateAndXor => a ^ sha::rotate_halves(b, 63),
        CryptoOp::XorAndRotate => sha::rotate_halves(a ^ b, imm as u32),
        CryptoOp::Sm3Sum => sm::sm3_sum([a, b, c]),
        CryptoOp::Sm3FirstHalf { late } => sm::sm3_first_half(late, c, a, words(b)[imm as usize]),
        CryptoOp::Sm3SecondHalf { late } => sm::sm3_second_half(late, c, a, words(b)[imm as usize]),
        CryptoOp::Sm3Begin => sm::sm3_begin(c ^ a, b),
        CryptoOp::Sm3Finish => sm::sm3_finish(c, a, b),
        CryptoOp::Sm4Rounds { schedule } => sm::sm4_rounds(schedule, a, b),
    }
}

/// The bits of `y` where `x` has ones, and of `z` elsewhere.
fn choose<T: Copy + BitAnd<Output = T> + BitXor<Output = T>>(x: T, y: T, z: T) -> T {
    (x & (y ^ z)) ^ z
}

fn majority<T: Copy + BitAnd<Output = T> + BitXor<Output = T>>(x: T, y: T, z: T) -> T {
    choose(x ^ y, z, y)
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
