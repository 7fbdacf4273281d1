//! Exclusives, ordered accesses and the LSE atomics. There is one core, and interrupts come only
//! between instructions, so a load and a store make an atomic. A store that fails its condition
//! writes back what was there.

use super::memory::{both, moving};
use super::one;
use super::word::{Word, condition};
use crate::regs::{MONITOR, TEMP, TEMP_FLAGS};
use wrongpath_uop::{Access, Op, Reg, Uop};

// Condition codes.
const EQUAL: u32 = 0;
const HIGHER: u32 = 8;
const LOWER: u32 = 3;
const GREATER: u32 = 12;
const LESS: u32 = 11;

/// The aligned memory that an instruction works on: one element, or a pair.
#[derive(Clone, Copy)]
struct Place {
    base: Reg,
    bytes: u32,
    elements: usize,
}

impl Place {
    fn access(self, element: usize) -> Access {
        Access::of(self.bytes).aligned_to(if element == 0 {
            self.bytes * self.elements as u32
        } else {
            self.bytes
        })
    }

    fn offset(self, element: usize) -> u64 {
        element as u64 * u64::from(self.bytes)
    }

    /// Into the first temporaries. `reads` is whether the instruction counts as a read, for its tag check.
    fn load(self, reads: bool, out: &mut Vec<Uop>) {
        let access = |n| Access { unchecked: !reads, ..self.access(n) };
        let load = |n| Uop::new(Op::Load(access(n))).to(TEMP[n]).of([self.base]).imm(self.offset(n));
        out.extend((0..self.elements).map(load));
    }

    fn store(self, element: usize, data: Reg) -> Uop {
        Uop::new(Op::Store(self.access(element))).of([self.base, Reg::ZERO, data]).imm(self.offset(element))
    }

    /// Stores `data` if the temporary flags say "equal", and otherwise what was loaded.
    fn store_if_equal(self, data: [Reg; 2], out: &mut Vec<Uop>) {
        for n in 0..self.elements {
            out.extend([select(EQUAL, data[n], TEMP[n]).to(TEMP[2 + n]), self.store(n, TEMP[2 + n])]);
        }
    }
}

fn compare(a: Reg, b: Reg) -> Uop {
    Uop::new(Op::SubFlags).flags_to(TEMP_FLAGS).of([a, b])
}

fn select(code: u32, then: Reg, otherwise: Reg) -> Uop {
    Uop::new(Op::Select { condition: condition(code), invert: false, increment: false })
        .of([then, otherwise, TEMP_FLAGS])
}

fn single(word: Word) -> Place {
    Place { base: word.x_or_sp(5), bytes: 1 << word.field(31, 30), elements: 1 }
}

/// Lets the instruction have any address, if it is LDAR or STLR, LDAPR, or LDAPUR or STLUR.
pub fn free_if_ordered(word: Word, uops: &mut [Uop]) {
    let ordered = [(0x3fa0_0000, 0x0880_0000), (0x3fff_fc00, 0x38bf_c000), (0x3f20_0c00, 0x1900_0000)];
    if let [Uop { op: Op::Load(access) | Op::Store(access), .. }] = uops {
        if ordered.iter().any(|&(mask, value)| word.matches(mask, value)) {
            access.alignment_mask = 0;
        }
    }
}

pub fn exclusive_or_ordered(word: Word, out: &mut Vec<Uop>) -> Option<()> {
    let pair = Place { bytes: 4 << word.field(30, 30), elements: 2, ..single(word) };
    match (word.bit(23), word.bit(21)) {
        (false, false) => exclusive(word, single(word), out),
        (false, true) if word.bit(31) => exclusive(word, pair, out),
        (true, false) => out.push(moving(word, 0, word.bit(22), single(word).access(0)).of([pair.base])),
        _ if word.field(14, 10) != 31 => return None,
        (true, true) => compare_and_swap(word, single(word), out),
        _ if word.bit(16) || word.bit(0) => return None,
        (false, true) => compare_and_swap(word, pair, out),
    }
    Some(())
}

fn exclusive(word: Word, place: Place, out: &mut Vec<Uop>) {
    if word.bit(22) {
        // A fault clears the monitor again, on the way back from its handler.
        out.push(Uop::sum(MONITOR, place.base, 1));
        match place.elements {
            1 => out.push(moving(word, 0, true, place.access(0)).of([place.base])),
            _ => both(word, true, [0, 1].map(|n| place.access(n)), 0, out),
        }
        return;
    }
    place.load(false, out);
    out.push(compare(MONITOR, place.base).imm(1));
    place.store_if_equal([word.source(0), word.source(10)], out);
    out.extend([
        select(EQUAL, Reg::ZERO, Reg::ZERO).imm(1).to(word.dest(16)),
        Uop::sum(MONITOR, Reg::ZERO, 0),
    ]);
}

fn compare_and_swap(word: Word, place: Place, out: &mut Vec<Uop>) {
    // The second registers of CASP are the odd ones after the first.
    let words = [word, Word { bits: word.bits | (1 << 16) | 1, ..word }];
    place.load(true, out);
    out.push(compare(TEMP[0], word.source(16)).bits(8 * place.bytes));
    if place.elements == 2 {
        let op = Op::CompareIf { condition: condition(EQUAL), subtract: true, otherwise: 0 };
        out.push(
            Uop::new(op)
                .flags_to(TEMP_FLAGS)
                .of([TEMP[1], words[1].source(16), TEMP_FLAGS])
                .bits(8 * place.bytes),
        );
    }
    place.store_if_equal(words.map(|word| word.source(0)), out);
    out.extend((0..place.elements).map(|n| Uop::sum(words[n].dest(16), TEMP[n], 0)));
}

pub fn read_modify_write(word: Word, out: &mut Vec<Uop>) -> Option<()> {
    let (place, operand, [old, new, ..]) = (single(word), word.source(16), TEMP);
    let kind = word.field(15, 12) as usize;
    if kind == 12 && word.matches(0x00df_0000, 0x009f_0000) {
        // LDAPR.
        return one(out, moving(word, 0, true, place.access(0)).of([place.base]));
    }
    place.load(true, out);
    match kind {
        0..=3 => out.push(Uop::new([Op::Add, Op::AndNot, Op::Xor, Op::Or][kind]).to(new).of([old, operand])),
        4..=7 => {
            let keep_old = [GREATER, LESS, HIGHER, LOWER][kind - 4];
            out.extend([compare(old, operand).bits(8 * place.bytes), select(keep_old, old, operand).to(new)]);
        }
        8 => {}
        _ => return None,
    }
    out.push(place.store(0, if kind == 8 { operand } else { new }));
    if word.dest(0) != Reg::SINK {
        out.push(Uop::sum(word.dest(0), old, 0));
    }
    Some(())
}
