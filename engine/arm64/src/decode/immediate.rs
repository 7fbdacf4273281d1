//! Data processing with an immediate.

use super::register::add_or_subtract;
use super::word::Word;
use crate::regs::NZCV;
use wrongpath_uop::{Op, Reg, Uop};

pub fn decode(word: Word) -> Option<Uop> {
    let uop = match word.field(25, 23) {
        0b000 | 0b001 => return Some(relative_address(word)),
        0b010 => {
            let imm = u64::from(word.field(21, 10)) << (12 * word.field(22, 22));
            add_or_subtract(word, word.x_or_sp(0)).of([word.x_or_sp(5)]).imm(imm)
        }
        0b100 => logical(word)?,
        0b101 => move_wide(word)?,
        0b110 => bitfield(word)?,
        0b111 => extract(word)?,
        _ => return None,
    };
    Some(uop.bits(word.width()))
}

fn relative_address(word: Word) -> Uop {
    let offset = (word.signed(23, 5) << 2) | u64::from(word.field(30, 29));
    let address = if word.bit(31) {
        (word.pc & !0xfff).wrapping_add(offset << 12)
    } else {
        word.pc.wrapping_add(offset)
    };
    Uop::sum(word.dest(0), Reg::ZERO, address)
}

fn ones(count: u32) -> u64 {
    u64::MAX >> (64 - count)
}

/// A run of ones, rotated within an element that repeats.
fn pattern(word: Word) -> Option<u64> {
    let size = 1 << ((word.field(22, 22) << 6) | (!word.field(15, 10) & 63)).checked_ilog2()?;
    let (run, rotation) = (word.field(15, 10) % size + 1, word.field(21, 16) % size);
    (run < size && size <= word.width()).then(|| (ones(run) * (u64::MAX / ones(size))).rotate_right(rotation))
}

fn logical(word: Word) -> Option<Uop> {
    let uop = match word.field(30, 29) {
        3 => Uop::new(Op::AndFlags { invert: false }).to(word.dest(0)).flags_to(NZCV),
        kind => Uop::new([Op::And, Op::Or, Op::Xor][kind as usize]).to(word.x_or_sp(0)),
    };
    Some(uop.of([word.source(5)]).imm(pattern(word)?))
}

fn move_wide(word: Word) -> Option<Uop> {
    let (value, low) = (u64::from(word.field(20, 5)), 16 * word.field(22, 21));
    match word.field(30, 29) {
        _ if low >= word.width() => None,
        0 => Some(Uop::sum(word.dest(0), Reg::ZERO, !(value << low))),
        2 => Some(Uop::sum(word.dest(0), Reg::ZERO, value << low)),
        3 => Some(Uop::new(Op::Patch16 { low: low as u8 }).to(word.dest(0)).of([word.source(0)]).imm(value)),
        _ => None,
    }
}

fn bitfield(word: Word) -> Option<Uop> {
    let (width, rotate, top) = (word.width(), word.field(21, 16), word.field(15, 10));
    if word.bit(22) != word.bit(31) || rotate >= width || top >= width {
        return None;
    }
    // The field either moves down to bit 0, or starts there and moves up.
    let (down, up) = if top >= rotate { (rotate, 0) } else { (0, width - rotate) };
    let insert = Uop::new(Op::Insert { rotate: rotate as u8 }).imm(ones(top - down + 1) << up);
    let uop = match word.field(30, 29) {
        0 => {
            Uop::new(Op::SignedField { left: (63 - top) as u8, right: (63 - top + down) as u8, up: up as u8 })
        }
        1 => insert.of([Reg::ZERO, word.source(0)]),
        2 => insert,
        _ => return None,
    };
    Some(uop.to(word.dest(0)).of([word.source(5)]))
}

fn extract(word: Word) -> Option<Uop> {
    let right = word.field(15, 10);
    (word.matches(0x6020_0000, 0) && word.bit(22) == word.bit(31) && right < word.width()).then(|| {
        Uop::new(Op::Funnel { right: right as u8 }).to(word.dest(0)).of([word.source(5), word.source(16)])
    })
}
