//! SSE4.2's comparisons of strings.

use super::operands::x86;
use crate::decode::builder::{Builder, shifted};
use crate::regs::{self, RAX, RCX, RDX};
use iced_x86::Mnemonic::*;
use wrongpath_uop::vector::{Lanes, TextOp, X86Op};
use wrongpath_uop::{Modifier, Reg};

pub fn decode(b: &mut Builder) -> Option<()> {
    let (gives_mask, length_bits) = match b.mnemonic() {
        Pcmpistri => (false, None),
        Pcmpistrm => (true, None),
        Pcmpestri => (false, Some(32)),
        Pcmpestrm => (true, Some(32)),
        Pcmpestri64 => (false, Some(64)),
        Pcmpestrm64 => (true, Some(64)),
        _ => return None,
    };
    let ([set, text], mode) = (b.read_both(), b.selector()?);
    let lanes = b.lanes(8 << (mode & 1));
    let (lengths, explicit) = length_bits.map_or((Reg::ZERO, 0), |bits| {
        (b.compute(x86(X86Op::Text(TextOp::Lengths), Lanes::scalar(bits)).of([RAX, RDX])), TextOp::EXPLICIT)
    });
    let found =
        b.compute(x86(X86Op::Text(TextOp::Compare), lanes).of([set, text, lengths]).imm(mode | explicit));
    if gives_mask {
        b.produce_lower(regs::ymm(0), x86(X86Op::Text(TextOp::Mask), lanes).of([found]).imm(mode));
    } else {
        b.push(shifted(found, Modifier::Right, 32).to(RCX));
    }
    b.set_flags(found)
}
