//! Shuffles, blends, broadcasts, interleaving, and shifts by whole bytes.

use super::operands::{copy_of, movement, permutation, x86};
use crate::decode::builder::Builder;
use crate::regs;
use iced_x86::Mnemonic::*;
use wrongpath_uop::Reg;
use wrongpath_uop::vector::{MoveOp, X86Op};

pub fn decode(b: &mut Builder) -> Option<()> {
    let selector = b.selector().unwrap_or(0);
    let [s0, s1, s2, s3] = [0, 2, 4, 6].map(|low| (selector >> low) & 3);
    // These have a bit for each lane of both halves.
    let pair = if b.half == 0 { s0 } else { s1 };
    match b.mnemonic() {
        Punpcklbw => interleave(b, 8, false),
        Punpcklwd => interleave(b, 16, false),
        Punpckldq | Unpcklps => interleave(b, 32, false),
        Punpcklqdq | Unpcklpd => interleave(b, 64, false),
        Punpckhbw => interleave(b, 8, true),
        Punpckhwd => interleave(b, 16, true),
        Punpckhdq | Unpckhps => interleave(b, 32, true),
        Punpckhqdq | Unpckhpd => interleave(b, 64, true),
        Pshufw => shuffle(b, 16, &[s0, s1, s2, s3]),
        Pshuflw => shuffle(b, 16, &[s0, s1, s2, s3, 4, 5, 6, 7]),
        Pshufhw => shuffle(b, 16, &[0, 1, 2, 3, 4 + s0, 4 + s1, 4 + s2, 4 + s3]),
        Vpermilps if b.selector().is_none() => shuffle_by(b, 32),
        Vpermilpd if b.selector().is_none() => shuffle_by(b, 64),
        Pshufd | Vpermilps => shuffle(b, 32, &[s0, s1, s2, s3]),
        Vpermilpd => shuffle(b, 64, &[pair & 1, pair >> 1]),
        Movsldup => shuffle(b, 32, &[0, 0, 2, 2]),
        Movshdup => shuffle(b, 32, &[1, 1, 3, 3]),
        Shufps => shuffle_both(b, 32, &[s0, s1, 4 + s2, 4 + s3]),
        Shufpd => shuffle_both(b, 64, &[pair & 1, 2 + (pair >> 1)]),
        Pshufb => b.produce_from_both(x86(X86Op::ShuffleBytes, b.lanes(8))),
        Insertps => {
            let from = if b.is_memory(b.last()) { 4 } else { 4 + s3 };
            let source = |lane| if lane == s2 { from } else { lane };
            shuffle_both(
                b,
                32,
                &[0, 1, 2, 3].map(|lane| if (selector >> lane) & 1 == 0 { source(lane) } else { 8 }),
            )
        }
        Pblendw => blend(b, 16, selector),
        Blendps | Vpblendd => blend(b, 32, selector >> (4 * b.half)),
        Blendpd => blend(b, 64, pair),
        Pblendvb => blend_by_sign(b, 8),
        Blendvps => blend_by_sign(b, 32),
        Blendvpd => blend_by_sign(b, 64),
        Vpbroadcastb => broadcast(b, 8),
        Vpbroadcastw => broadcast(b, 16),
        Vpbroadcastd | Vbroadcastss => broadcast(b, 32),
        Vpbroadcastq | Vbroadcastsd | Movddup => broadcast(b, 64),
        Vbroadcastf128 | Vbroadcasti128 => b.produce_from_last(copy_of(Reg::ZERO)),
        Psrldq => window(b, [b.xmm(b.last())?, Reg::ZERO], selector.min(16)),
        Pslldq => window(b, [Reg::ZERO, b.xmm(b.last())?], 16 - selector.min(16)),
        Palignr => {
            let [high, low] = b.read_both();
            window(b, [low, high], selector.min(2 * u64::from(b.lanes(8).count())))
        }
        _ => None,
    }
}

fn interleave(b: &mut Builder, bits: u32, upper: bool) -> Option<()> {
    b.produce_from_both(movement(MoveOp::Zip { ways: 2 }, b.lanes(bits)).imm(upper.into()))
}

fn shuffle(b: &mut Builder, bits: u32, order: &[u64]) -> Option<()> {
    b.produce_from_last(permutation(b.lanes(bits), order.iter().copied()))
}

fn shuffle_both(b: &mut Builder, bits: u32, order: &[u64]) -> Option<()> {
    b.produce_from_both(permutation(b.lanes(bits), order.iter().copied()))
}

/// A lane of 64 bits has its number in bit 1.
fn shuffle_by(b: &mut Builder, bits: u32) -> Option<()> {
    let [source, numbers] = b.read_both();
    b.produce_vector(
        x86(X86Op::PermuteBy, b.lanes(bits)).of([source, source, numbers]).imm((bits == 64).into()),
    )
}

fn blend(b: &mut Builder, bits: u32, from_second: u64) -> Option<()> {
    let count = u64::from(b.lanes(bits).count());
    b.produce_from_both(permutation(
        b.lanes(bits),
        (0..count).map(|lane| lane + count * ((from_second >> lane) & 1)),
    ))
}

/// SSE takes the signs from XMM0.
fn blend_by_sign(b: &mut Builder, bits: u32) -> Option<()> {
    let (first, signs) = if b.is_vex() { (1, b.xmm(3)?) } else { (0, regs::ymm(0)[0]) };
    let sources = [b.read_vector(first), b.read_vector(first + 1), signs];
    b.produce_vector(x86(X86Op::BlendBySign, b.lanes(bits)).of(sources))
}

fn broadcast(b: &mut Builder, bits: u32) -> Option<()> {
    b.produce_from_last(movement(MoveOp::Broadcast, b.lanes(bits)))
}

fn window(b: &mut Builder, sources: [Reg; 2], first_byte: u64) -> Option<()> {
    b.produce_vector(movement(MoveOp::Window, b.lanes(8)).of(sources).imm(first_byte))
}
