//! The Memory Tagging Extension's instructions, which lie in the gaps of several groups.

use super::memory::both;
use super::system::zero_line;
use super::word::Word;
use super::{Mode, one};
use crate::operation::Operation;
use crate::regs::{NZCV, TEMP};
use crate::sysreg;
use wrongpath_uop::tag::{GRANULE_BYTES, TagAccess, TagOp};
use wrongpath_uop::{Access, LineOp, Modifier, Op, Ordering, Reg, Uop};

pub fn decode(word: Word, mode: Mode, out: &mut Vec<Uop>) -> Option<()> {
    if word.matches(0xbfc0_c000, 0x9180_0000) {
        one(out, add(word))
    } else if word.matches(0xdfe0_0000, 0x9ac0_0000) {
        one(out, two_sources(word)?)
    } else if word.matches(0xff20_0c00, 0xd920_0000) {
        load_or_whole_line(word, mode, out)
    } else if word.matches(0xff20_0000, 0xd920_0000) {
        store(word, out)
    } else if word.matches(0xfe40_0000, 0x6800_0000) {
        store_with_pair(word, out)
    } else if word.matches(0xfff8_f000, 0xd508_7000) {
        maintenance(word, mode, out)
    } else {
        // MSR TCO, with an immediate.
        word.matches(0xffff_f0ff, 0xd503_409f)
            .then(|| out.push(Operation::WriteField.uop(word.bits, Ordering::TagOverride)))
    }
}

/// Exempts the accesses of an instruction from checks, if they are of a literal, or of SP plus a constant
/// without write-back.
pub fn exempt(word: Word, uops: &mut [Uop]) {
    let literal = word.matches(0x3b00_0000, 0x1800_0000);
    let indexed = word.matches(0x3b20_0c00, 0x3820_0800);
    let from_sp = uops.iter().any(|uop| uop.sources[0] == word.sp);
    if literal || (from_sp && !indexed && uops.iter().all(|uop| uop.dest != word.sp)) {
        for uop in uops {
            if let Op::Load(access) | Op::LoadVector(access) | Op::Store(access) = &mut uop.op {
                *access = access.without_check();
            }
        }
    }
}

/// ADDG and SUBG.
fn add(word: Word) -> Uop {
    let offset = u64::from(word.field(21, 16)) * GRANULE_BYTES;
    Uop::new(Op::Tag(TagOp::Add { steps: word.field(13, 10) as u8 }))
        .to(word.x_or_sp(0))
        .of([word.x_or_sp(5)])
        .imm(if word.bit(30) { offset.wrapping_neg() } else { offset })
}

/// SUBP, SUBPS, IRG and GMI.
fn two_sources(word: Word) -> Option<Uop> {
    let (uop, pointer) = (|op| Uop::new(Op::Tag(op)), word.x_or_sp(5));
    Some(match (word.field(15, 10), word.bit(29)) {
        (0, sets_flags) => uop(TagOp::Difference)
            .to(word.dest(0))
            .flags_to(if sets_flags { NZCV } else { Reg::SINK })
            .of([pointer, word.x_or_sp(16)]),
        (4, false) => uop(TagOp::Random).to(word.x_or_sp(0)).flags_to(Reg::TAG_GENERATOR).of([
            pointer,
            word.source(16),
            Reg::TAG_GENERATOR,
        ]),
        (5, false) => uop(TagOp::Include).to(word.dest(0)).of([pointer, word.source(16)]),
        _ => return None,
    })
}

fn store_tags(access: TagAccess, base: Reg, data: Reg) -> Uop {
    Uop::new(Op::StoreTags(access)).of([base, Reg::ZERO, data])
}

/// LDG; and STZGM, STGM and LDGM, whose block is one line.
fn load_or_whole_line(word: Word, mode: Mode, out: &mut Vec<Uop>) -> Option<()> {
    let (base, data, offset) = (word.x_or_sp(5), word.source(0), word.signed(20, 12) << 4);
    let load = |access| Uop::new(Op::LoadTags(access)).to(word.dest(0));
    match word.field(23, 22) {
        1 => out.push(load(TagAccess::Granule).of([base, Reg::ZERO, data]).imm(offset)),
        _ if offset != 0 => return None,
        _ if !mode.el1 => out.push(Operation::Undefined.serial(word.bits)),
        0 => {
            out.push(Uop::new(Op::Add).to(TEMP[1]).of([Reg::ZERO, data]).modified(Modifier::Left, 56));
            out.push(store_tags(TagAccess::Line, base, TEMP[1]));
            zero_line(base, Access::of(16).without_check(), out);
        }
        2 => out.push(store_tags(TagAccess::Packed, base, data)),
        _ => out.push(load(TagAccess::Packed).of([base])),
    }
    Some(())
}

/// STG, STZG, ST2G and STZ2G. The first tag goes first, since it checks the alignment.
fn store(word: Word, out: &mut Vec<Uop>) -> Option<()> {
    let (form, base, offset) = (word.field(11, 10), word.x_or_sp(5), word.signed(20, 12) << 4);
    for granule in 0..=u64::from(word.bit(23)) {
        let at = (granule * GRANULE_BYTES).wrapping_add(if form == 1 { 0 } else { offset });
        out.push(store_tags(TagAccess::Granule, base, word.x_or_sp(0)).imm(at));
        if word.bit(22) {
            out.push(Uop::new(Op::Store(Access::of(16).without_check())).of([base]).imm(at));
        }
    }
    out.extend(word.bit(10).then(|| Uop::sum(base, base, offset)));
    Some(())
}

/// STGP. The tag is that of the address, which the offset can carry into.
fn store_with_pair(word: Word, out: &mut Vec<Uop>) -> Option<()> {
    let (form, base, offset) = (word.field(24, 23), word.x_or_sp(5), word.signed(21, 15) << 4);
    let at = match form {
        0 => return None,
        1 => 0,
        _ => offset,
    };
    out.extend([Uop::sum(TEMP[0], base, at), store_tags(TagAccess::Granule, base, TEMP[0]).imm(at)]);
    both(word, false, [Access::of(8).without_check(); 2], at, out);
    out.extend(word.bit(23).then(|| Uop::sum(base, base, offset)));
    Some(())
}

/// The forms of DC that reach tags.
fn maintenance(word: Word, mode: Mode, out: &mut Vec<Uop>) -> Option<()> {
    let ((_, op1, _, crm, op2), address) = (sysreg::name(word.bits), word.source(0));
    let (line, trap) = (|op| Uop::new(Op::Line(op)).of([address]), Operation::SystemTrap.serial(word.bits));
    match (op1, crm, op2) {
        // GVA and GZVA.
        (3, 4, 3 | 4) if !mode.zero_line => out.push(trap),
        (3, 4, 3 | 4) => {
            out.push(store_tags(TagAccess::Line, address, address));
            if op2 == 4 {
                zero_line(address, Access::of(16).without_check(), out);
            }
        }
        (3, 12 | 13, _) if !word.has.dpb => return None,
        (3, 10 | 12..=14, 3 | 5) if !mode.cache_maintenance => out.push(trap),
        // CGVAC, CGDVAC and their forms for persistence; CIGVAC and IGVAC; CIGDVAC and IGDVAC.
        (3, 10 | 12 | 13, 3 | 5) => out.push(line(LineOp::Clean)),
        (3, 14, 3) | (0, 6, 3) => out.push(line(LineOp::FlushTags)),
        (3, 14, 5) | (0, 6, 5) => out.extend([LineOp::Flush, LineOp::FlushTags].map(line)),
        _ => return None,
    }
    Some(())
}
