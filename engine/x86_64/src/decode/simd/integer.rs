//! Integer arithmetic, logic and shifts on lanes.

use super::operands::{movement, vector, x86};
use crate::decode::builder::Builder;
use iced_x86::Mnemonic::{self, *};
use wrongpath_uop::Reg;
use wrongpath_uop::vector::Finish::{High, RoundingHalve, Saturate, SaturateUnsigned, Wrap};
use wrongpath_uop::vector::{Finish, IntegerOp, Kind, MoveOp, Second, Shape, VectorOp, X86Op};

pub fn decode(b: &mut Builder) -> Option<()> {
    if let Some((op, bits)) = special(b.mnemonic()) {
        return b.produce_from_both(x86(op, b.lanes(bits)));
    }
    match b.mnemonic() {
        Pand | Andps | Andpd => logic(b, MoveOp::And),
        Pandn | Andnps | Andnpd => logic(b, MoveOp::AndNot),
        Por | Orps | Orpd => logic(b, MoveOp::Or),
        Pxor | Xorps | Xorpd => logic(b, MoveOp::Xor),
        Psllw => shift(b, IntegerOp::Shift, false, 16),
        Pslld => shift(b, IntegerOp::Shift, false, 32),
        Psllq => shift(b, IntegerOp::Shift, false, 64),
        Psrlw => shift(b, IntegerOp::ShiftRight, false, 16),
        Psrld => shift(b, IntegerOp::ShiftRight, false, 32),
        Psrlq => shift(b, IntegerOp::ShiftRight, false, 64),
        Psraw => shift(b, IntegerOp::ShiftRight, true, 16),
        Psrad => shift(b, IntegerOp::ShiftRight, true, 32),
        Packsswb => pack(b, Saturate, 8),
        Packssdw => pack(b, Saturate, 16),
        Packuswb => pack(b, SaturateUnsigned, 8),
        Packusdw => pack(b, SaturateUnsigned, 16),
        Phaddw => on_pairs(b, IntegerOp::Add, Wrap, 16),
        Phaddd => on_pairs(b, IntegerOp::Add, Wrap, 32),
        Phaddsw => on_pairs(b, IntegerOp::Add, Saturate, 16),
        Phsubw => on_pairs(b, IntegerOp::Subtract, Wrap, 16),
        Phsubd => on_pairs(b, IntegerOp::Subtract, Wrap, 32),
        Phsubsw => on_pairs(b, IntegerOp::Subtract, Saturate, 16),
        Pabsb => magnitude(b, 8),
        Pabsw => magnitude(b, 16),
        Pabsd => magnitude(b, 32),
        Pmovsxbw => extend(b, true, 8, 16),
        Pmovsxbd => extend(b, true, 8, 32),
        Pmovsxbq => extend(b, true, 8, 64),
        Pmovsxwd => extend(b, true, 16, 32),
        Pmovsxwq => extend(b, true, 16, 64),
        Pmovsxdq => extend(b, true, 32, 64),
        Pmovzxbw => extend(b, false, 8, 16),
        Pmovzxbd => extend(b, false, 8, 32),
        Pmovzxbq => extend(b, false, 8, 64),
        Pmovzxwd => extend(b, false, 16, 32),
        Pmovzxwq => extend(b, false, 16, 64),
        Pmovzxdq => extend(b, false, 32, 64),
        Phminposuw => b.produce_from_last(x86(X86Op::LeastLane, b.lanes(16))),
        Mpsadbw => {
            b.produce_from_both(x86(X86Op::SlidingDistances, b.lanes(16)).imm(b.selector()? >> (3 * b.half)))
        }
        mnemonic => {
            let (op, signed, finish, bits) = arithmetic(mnemonic)?;
            let sources =
                sources(b, matches!(op, IntegerOp::Subtract | IntegerOp::Equal | IntegerOp::Greater));
            let op = VectorOp::new(Kind::Integer { op, signed, finish }, b.lanes(bits));
            b.produce_vector(vector(op).of(sources))
        }
    }
}

/// The operation, whether it is signed, what becomes of its result, and the bits in a lane.
fn arithmetic(mnemonic: Mnemonic) -> Option<(IntegerOp, bool, Finish, u32)> {
    use IntegerOp::{Add, Equal, Greater, Maximum, Minimum, Multiply, Subtract};
    Some(match mnemonic {
        Paddb => (Add, false, Wrap, 8),
        Paddw => (Add, false, Wrap, 16),
        Paddd => (Add, false, Wrap, 32),
        Paddq => (Add, false, Wrap, 64),
        Paddsb => (Add, true, Saturate, 8),
        Paddsw => (Add, true, Saturate, 16),
        Paddusb => (Add, false, Saturate, 8),
        Paddusw => (Add, false, Saturate, 16),
        Psubb => (Subtract, false, Wrap, 8),
        Psubw => (Subtract, false, Wrap, 16),
        Psubd => (Subtract, false, Wrap, 32),
        Psubq => (Subtract, false, Wrap, 64),
        Psubsb => (Subtract, true, Saturate, 8),
        Psubsw => (Subtract, true, Saturate, 16),
        Psubusb => (Subtract, false, Saturate, 8),
        Psubusw => (Subtract, false, Saturate, 16),
        Pavgb => (Add, false, RoundingHalve, 8),
        Pavgw => (Add, false, RoundingHalve, 16),
        Pminsb => (Minimum, true, Wrap, 8),
        Pminub => (Minimum, false, Wrap, 8),
        Pminsw => (Minimum, true, Wrap, 16),
        Pminuw => (Minimum, false, Wrap, 16),
        Pminsd => (Minimum, true, Wrap, 32),
        Pminud => (Minimum, false, Wrap, 32),
        Pmaxsb => (Maximum, true, Wrap, 8),
        Pmaxub => (Maximum, false, Wrap, 8),
        Pmaxsw => (Maximum, true, Wrap, 16),
        Pmaxuw => (Maximum, false, Wrap, 16),
        Pmaxsd => (Maximum, true, Wrap, 32),
        Pmaxud => (Maximum, false, Wrap, 32),
        Pcmpeqb => (Equal, false, Wrap, 8),
        Pcmpeqw => (Equal, false, Wrap, 16),
        Pcmpeqd => (Equal, false, Wrap, 32),
        Pcmpeqq => (Equal, false, Wrap, 64),
        Pcmpgtb => (Greater, true, Wrap, 8),
        Pcmpgtw => (Greater, true, Wrap, 16),
        Pcmpgtd => (Greater, true, Wrap, 32),
        Pcmpgtq => (Greater, true, Wrap, 64),
        Pmulld => (Multiply, false, Wrap, 32),
        Pmullw => (Multiply, false, Wrap, 16),
        Pmulhw => (Multiply, true, High, 16),
        Pmulhuw => (Multiply, false, High, 16),
        Pmuludq => (IntegerOp::MultiplyLower, false, Wrap, 64),
        Pmaddwd => (IntegerOp::MultiplyHalves, true, Wrap, 32),
        Psadbw => (IntegerOp::ByteDistances, false, Wrap, 64),
        _ => return None,
    })
}

/// Those on two sources that are no such arithmetic, and the bits in a lane.
fn special(mnemonic: Mnemonic) -> Option<(X86Op, u32)> {
    Some(match mnemonic {
        Psignb => (X86Op::TimesSign, 8),
        Psignw => (X86Op::TimesSign, 16),
        Psignd => (X86Op::TimesSign, 32),
        Pmaddubsw => (X86Op::MultiplyBytes, 16),
        Pmulhrsw => (X86Op::MultiplyFractions, 16),
        Pmuldq => (X86Op::MultiplyLowerSigned, 64),
        Vpsllvd => (X86Op::ShiftLeft, 32),
        Vpsllvq => (X86Op::ShiftLeft, 64),
        Vpsrlvd => (X86Op::ShiftRight { signed: false }, 32),
        Vpsrlvq => (X86Op::ShiftRight { signed: false }, 64),
        Vpsravd => (X86Op::ShiftRight { signed: true }, 32),
        _ => return None,
    })
}

/// An operation that `cancels` gives a constant for a register and itself, and so waits for nothing.
fn sources(b: &mut Builder, cancels: bool) -> [Reg; 2] {
    let same = b.instruction.op_register(b.last() - 1) == b.instruction.op_register(b.last());
    if cancels && same { [Reg::ZERO; 2] } else { b.read_both() }
}

fn logic(b: &mut Builder, op: MoveOp) -> Option<()> {
    // It is the first source that PANDN inverts.
    let [first, second] = sources(b, op == MoveOp::Xor);
    b.produce_vector(movement(op, b.lanes(64)).of([second, first]))
}

fn shift(b: &mut Builder, op: IntegerOp, signed: bool, bits: u32) -> Option<()> {
    let op = VectorOp::new(Kind::Integer { op, signed, finish: Wrap }, b.lanes(bits));
    let uop = match b.selector() {
        Some(count) => vector(op.with(Second::Immediate)).of([b.read_last()]).imm(count.min(64)),
        None => vector(op.with(Second::Count)).of(b.read_both()),
    };
    b.produce_vector(uop)
}

fn on_signed(b: &Builder, op: IntegerOp, finish: Finish, bits: u32) -> VectorOp {
    VectorOp::new(Kind::Integer { op, signed: true, finish }, b.lanes(bits))
}

fn pack(b: &mut Builder, finish: Finish, bits: u32) -> Option<()> {
    b.produce_from_both(vector(on_signed(b, IntegerOp::Add, finish, bits).shaped(Shape::NarrowBoth)))
}

fn on_pairs(b: &mut Builder, op: IntegerOp, finish: Finish, bits: u32) -> Option<()> {
    b.produce_from_both(vector(on_signed(b, op, finish, bits).shaped(Shape::Pairs)))
}

fn magnitude(b: &mut Builder, bits: u32) -> Option<()> {
    b.produce_from_last(vector(on_signed(b, IntegerOp::Distance, Wrap, bits)))
}

fn extend(b: &mut Builder, signed: bool, from_bits: u8, bits: u32) -> Option<()> {
    let first = b.half as u64 * u64::from(b.lanes(bits).count());
    let op = if signed { X86Op::SignExtend { from_bits } } else { X86Op::ZeroExtend { from_bits } };
    b.produce_from_last(x86(op, b.lanes(bits)).imm(first))
}
