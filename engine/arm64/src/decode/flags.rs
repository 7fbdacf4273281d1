//! The instructions of FlagM and FlagM2, which lie in the gaps of two groups.

use super::word::Word;
use crate::regs::NZCV;
use wrongpath_uop::flags::{CARRY, NEGATIVE, OVERFLOW, ZERO};
use wrongpath_uop::{Op, Reg, Uop};

pub fn decode(word: Word) -> Option<Uop> {
    Some(match word.bits {
        0xd500_401f => map(|[n, z, c, v]| [n, z, !c, v]), // CFINV
        0xd500_403f => map(|[_, z, c, _]| [!c && !z, z && c, c || z, !c && z]), // XAFLAG
        0xd500_405f => map(|[_, z, c, v]| [false, z || v, c && !v, false]), // AXFLAG
        // RMIF.
        _ if word.matches(0xffe0_7c10, 0xba00_0400) => {
            Uop::new(Op::Insert { rotate: word.field(20, 15) as u8 })
                .to(NZCV)
                .of([word.source(5), NZCV])
                .imm(word.field(3, 0).into())
        }
        // SETF8 and SETF16.
        _ if word.matches(0xffff_bc1f, 0x3a00_080d) => {
            Uop::new(Op::NarrowFlags { bits: 8 << word.field(14, 14) }).to(NZCV).of([
                word.source(5),
                Reg::ZERO,
                NZCV,
            ])
        }
        _ => return None,
    })
}

fn map(change: fn([bool; 4]) -> [bool; 4]) -> Uop {
    const FLAGS: [u64; 4] = [NEGATIVE, ZERO, CARRY, OVERFLOW];
    let changed = |old: u64| -> u64 {
        let new = change(FLAGS.map(|flag| old & flag != 0));
        FLAGS.iter().zip(new).map(|(flag, set)| flag * u64::from(set)).sum()
    };
    Uop::new(Op::MapFlags).to(NZCV).of([NZCV]).imm((0..16).map(|old| changed(old) << (4 * old)).sum())
}
