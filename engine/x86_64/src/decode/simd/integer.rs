//! Integer arithmetic, logic and shifts on lanes.

use super::operands::{movement, vector};
use crate::decode::builder::Builder;
use iced_x86::Mnemonic::{self, *};
use wrongpath_uop::Reg;
use wrongpath_uop::vector::Finish::{High, RoundingHalve, Saturate, SaturateUnsigned, Wrap};
use wrongpath_uop::vector::{Finish, IntegerOp, Kind, MoveOp, Second, Shape, VectorOp};

pub fn decode(b: &mut Builder) -> Option<()> {
    match b.instruction.mnemonic() {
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
        Pminub => (Minimum, false, Wrap, 8),
        Pminsw => (Minimum, true, Wrap, 16),
        Pmaxub => (Maximum, false, Wrap, 8),
        Pmaxsw => (Maximum, true, Wrap, 16),
        Pcmpeqb => (Equal, false, Wrap, 8),
        Pcmpeqw => (Equal, false, Wrap, 16),
        Pcmpeqd => (Equal, false, Wrap, 32),
        Pcmpgtb => (Greater, true, Wrap, 8),
        Pcmpgtw => (Greater, true, Wrap, 16),
        Pcmpgtd => (Greater, true, Wrap, 32),
        Pmullw => (Multiply, false, Wrap, 16),
        Pmulhw => (Multiply, true, High, 16),
        Pmulhuw => (Multiply, false, High, 16),
        Pmuludq => (IntegerOp::MultiplyLower, false, Wrap, 64),
        Pmaddwd => (IntegerOp::MultiplyHalves, true, Wrap, 32),
        Psadbw => (IntegerOp::ByteDistances, false, Wrap, 64),
        _ => return None,
    })
}

/// An operation that `cancels` gives a constant for a register and itself, and so waits for nothing.
fn sources(b: &mut Builder, cancels: bool) -> [Reg; 2] {
    let same = b.instruction.op0_register() == b.instruction.op1_register();
    if cancels && same { [Reg::ZERO; 2] } else { b.read_both() }
}

fn logic(b: &mut Builder, op: MoveOp) -> Option<()> {
    // It is the destination that PANDN inverts.
    let [first, second] = sources(b, op == MoveOp::Xor);
    b.produce_vector(movement(op, b.lanes(64)).of([second, first]))
}

fn shift(b: &mut Builder, op: IntegerOp, signed: bool, bits: u32) -> Option<()> {
    let op = VectorOp::new(Kind::Integer { op, signed, finish: Wrap }, b.lanes(bits));
    let uop = match b.immediate(1) {
        Some(count) => vector(op.with(Second::Immediate)).of([b.read_vector(0)]).imm(count.min(64)),
        None => vector(op.with(Second::Count)).of(b.read_both()),
    };
    b.produce_vector(uop)
}

fn pack(b: &mut Builder, finish: Finish, bits: u32) -> Option<()> {
    let op = VectorOp::new(Kind::Integer { op: IntegerOp::Add, signed: true, finish }, b.lanes(bits));
    let sources = b.read_both();
    b.produce_vector(vector(op.shaped(Shape::NarrowBoth)).of(sources))
}
