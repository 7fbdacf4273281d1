//! Shuffles, interleaving, and shifts by whole bytes.

use super::operands::movement;
use crate::decode::builder::Builder;
use iced_x86::Mnemonic::*;
use wrongpath_uop::Reg;
use wrongpath_uop::vector::MoveOp;

pub fn decode(b: &mut Builder) -> Option<()> {
    let selectors = b.immediate(2).unwrap_or(0);
    let [s0, s1, s2, s3] = [0, 2, 4, 6].map(|low| (selectors >> low) & 3);
    match b.instruction.mnemonic() {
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
        Pshufd => shuffle(b, 32, &[s0, s1, s2, s3]),
        Shufps => shuffle_both(b, 32, &[s0, s1, 4 + s2, 4 + s3]),
        Shufpd => shuffle_both(b, 64, &[s0 & 1, 2 + (s0 >> 1)]),
        Psrldq => window(b, [b.xmm(0)?, Reg::ZERO], b.immediate(1)?.min(16)),
        Pslldq => window(b, [Reg::ZERO, b.xmm(0)?], 16 - b.immediate(1)?.min(16)),
        _ => None,
    }
}

fn interleave(b: &mut Builder, bits: u32, upper: bool) -> Option<()> {
    let sources = b.read_both();
    b.produce_vector(movement(MoveOp::Zip { ways: 2 }, b.lanes(bits)).of(sources).imm(upper.into()))
}

fn shuffle(b: &mut Builder, bits: u32, order: &[u64]) -> Option<()> {
    let source = b.read_vector(1);
    permute(b, bits, [source, Reg::ZERO], order)
}

fn shuffle_both(b: &mut Builder, bits: u32, order: &[u64]) -> Option<()> {
    let sources = b.read_both();
    permute(b, bits, sources, order)
}

fn permute(b: &mut Builder, bits: u32, sources: [Reg; 2], order: &[u64]) -> Option<()> {
    let imm = order.iter().rfold(0, |imm, lane| (imm << 4) | lane);
    b.produce_vector(movement(MoveOp::Permute, b.lanes(bits)).of(sources).imm(imm))
}

fn window(b: &mut Builder, sources: [Reg; 2], first_byte: u64) -> Option<()> {
    b.produce_vector(movement(MoveOp::Window, b.lanes(8)).of(sources).imm(first_byte))
}
