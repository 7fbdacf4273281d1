//! What reads the flags: conditional jumps, moves and sets, and the flags' own moves.

use super::builder::{Builder, General, setting_flags, shifted, status};
use crate::pstate::ALWAYS_SET;
use crate::regs::{CARRY, FLAGS, RAX};
use iced_x86::{ConditionCode, Mnemonic};
use wrongpath_uop::flags::{self, Condition, NEGATIVE, OVERFLOW, PARITY, ZERO};
use wrongpath_uop::status::{StatusOp, pack};
use wrongpath_uop::{Modifier, Op, Reg, Uop};

pub fn decode(b: &mut Builder) -> Option<()> {
    let instruction = b.instruction;
    match instruction.mnemonic() {
        Mnemonic::Lahf => {
            let packed = b.compute(status(StatusOp::Pack, 64).of([FLAGS, CARRY]));
            b.push(Uop::sum(packed, packed, ALWAYS_SET));
            b.write_general(General::AH, packed);
        }
        Mnemonic::Sahf => {
            let packed = b.compute(status(StatusOp::Pack, 64).of([FLAGS]));
            b.push(Uop::new(Op::Insert { rotate: 8 }).to(packed).of([RAX, packed]).imm(!pack(OVERFLOW)));
            b.push(setting_flags(status(StatusOp::Unpack, 64)).of([packed]));
        }
        _ if instruction.is_jcc_short_or_near() => {
            let (condition, sources) = condition(b)?;
            b.push(Uop::new(Op::BranchIf(condition)).of(sources).imm(instruction.near_branch_target()));
        }
        _ if instruction.op_count() == 1 && (b.is_memory(0) || b.general(0).is_some()) => set(b)?,
        _ if instruction.op_count() == 2 => select(b)?,
        _ => return None,
    }
    Some(())
}

/// The instruction's condition, and the two registers whose OR it holds for. Only the groups of
/// flags that it needs are among them.
fn condition(b: &mut Builder) -> Option<(Condition, [Reg; 2])> {
    use ConditionCode as Code;
    let code = b.instruction.condition_code();
    let less = |flags| (flags & NEGATIVE != 0) != (flags & OVERFLOW != 0);
    let any = |mask: u64| Condition::when(|flags| flags & mask != 0);
    let rest = [FLAGS, Reg::ZERO];
    let (Condition(table), sources) = match code {
        Code::o | Code::no => (any(OVERFLOW), rest),
        Code::b | Code::ae => (any(flags::CARRY), [CARRY, Reg::ZERO]),
        Code::e | Code::ne => (any(ZERO), rest),
        Code::be | Code::a => (any(flags::CARRY | ZERO), [FLAGS, CARRY]),
        Code::s | Code::ns => (any(NEGATIVE), rest),
        Code::p | Code::np => {
            (any(1), [b.compute(shifted(FLAGS, Modifier::Right, PARITY.ilog2())), Reg::ZERO])
        }
        Code::l | Code::ge => (Condition::when(less), rest),
        Code::le | Code::g => (Condition::when(|flags| less(flags) || flags & ZERO != 0), rest),
        _ => return None,
    };
    let negated =
        matches!(code, Code::no | Code::ae | Code::ne | Code::a | Code::ns | Code::np | Code::ge | Code::g);
    Some((Condition(if negated { !table } else { table }), sources))
}

fn set(b: &mut Builder) -> Option<()> {
    let (condition, [first, second]) = condition(b)?;
    let uop = |old| Uop::new(Op::SetIf(condition)).of([old, first, second]);
    if b.is_memory(0) {
        let value = b.compute(uop(Reg::ZERO));
        b.write(0, value);
    } else {
        b.modify(|b, value| b.push(uop(value).to(value)));
    }
    Some(())
}

/// `a` if the condition holds for `c`, else `b`.
pub fn choice(condition: Condition) -> Uop {
    Uop::new(Op::Select { condition, invert: false, increment: false })
}

fn select(b: &mut Builder) -> Option<()> {
    let (general, (condition, [first, second])) = (b.general(0)?, condition(b)?);
    let flags = if second == Reg::ZERO { first } else { b.all_flags() };
    let value = b.read(1);
    b.produce(general, choice(condition).of([value, general.reg, flags]));
    Some(())
}

pub fn zero_flag(set: bool) -> Condition {
    Condition::when(|flags| (flags & ZERO != 0) == set)
}
