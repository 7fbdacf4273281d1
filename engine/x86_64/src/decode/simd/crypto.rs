//! AES-NI and PCLMULQDQ.

use super::operands::vector;
use crate::decode::builder::Builder;
use iced_x86::Mnemonic::*;
use wrongpath_uop::vector::{CryptoOp, VectorOp};

pub fn decode(b: &mut Builder) -> Option<()> {
    let imm = b.selector().unwrap_or(0);
    let uop = |op| vector(VectorOp::crypto(op)).imm(imm);
    let round = |inverse, mix| uop(CryptoOp::AesRound { inverse, mix });
    match b.mnemonic() {
        Aesenc => b.produce_from_both(round(false, true)),
        Aesenclast => b.produce_from_both(round(false, false)),
        Aesdec => b.produce_from_both(round(true, true)),
        Aesdeclast => b.produce_from_both(round(true, false)),
        Aesimc => b.produce_from_last(uop(CryptoOp::AesMix { inverse: true })),
        Aeskeygenassist => b.produce_from_last(uop(CryptoOp::AesKeyAssist)),
        Pclmulqdq => b.produce_from_both(uop(CryptoOp::CarrylessMultiply)),
        _ => None,
    }
}
