//! Memory tags: four bits in the top byte of a pointer, and four for each granule of memory.

use crate::integer::add_with_carry;

pub const GRANULE_BYTES: u64 = 16;
const POINTER_SHIFT: u32 = 56;

pub fn of_pointer(pointer: u64) -> u8 {
    (pointer >> POINTER_SHIFT) as u8 & 15
}

fn with_tag(pointer: u64, tag: u8) -> u64 {
    (pointer & !(15 << POINTER_SHIFT)) | (u64::from(tag) << POINTER_SHIFT)
}

/// The tags of the four granules of a line of 64 bytes, the first in the low bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineTags(pub u16);

impl LineTags {
    fn shift(address: u64) -> u64 {
        4 * (address / GRANULE_BYTES % 4)
    }

    pub fn at(self, address: u64) -> u8 {
        (self.0 >> LineTags::shift(address)) as u8 & 15
    }
}

/// Which tags a load or store of tags moves, and where its register has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagAccess {
    /// The granule's, as the tag of a pointer.
    Granule,
    /// The same, but a store gives the tag to the whole line.
    Line,
    /// The line's four, at their place among the sixteen of 256 bytes.
    Packed,
}

impl TagAccess {
    fn packed_shift(address: u64) -> u64 {
        16 * (address / 64 % 4)
    }

    /// The result of a load. `pointer` is what takes the tag.
    pub fn load(self, line: LineTags, address: u64, pointer: u64) -> u64 {
        match self {
            TagAccess::Granule | TagAccess::Line => with_tag(pointer, line.at(address)),
            TagAccess::Packed => u64::from(line.0) << TagAccess::packed_shift(address),
        }
    }

    /// The line's tags after a store.
    pub fn store(self, line: LineTags, address: u64, data: u64) -> LineTags {
        let (tag, shift) = (u16::from(of_pointer(data)), LineTags::shift(address));
        LineTags(match self {
            TagAccess::Granule => (line.0 & !(15 << shift)) | (tag << shift),
            TagAccess::Line => tag * 0x1111,
            TagAccess::Packed => (data >> TagAccess::packed_shift(address)) as u16,
        })
    }
}

/// What the system lets the current level do with tags.
#[derive(Clone, Copy, Debug, Default)]
pub struct TagControl {
    /// If not, every tag that is made or loaded is zero, and none is stored.
    pub enabled: bool,
    /// One bit for each tag that is never made.
    pub excluded: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagOp {
    /// `a` with a pseudo-random tag that is not in the set `b`. The generator's state is `c`, and its
    /// next state goes where flags do: the last tag in bits 0 to 3, a shift register in bits 8 to 23.
    Random,
    /// `a + b`, with the tag of `a` moved on by so many that are not excluded.
    Add { steps: u8 },
    /// The set `b`, with the tag of `a` added.
    Include,
    /// `a - b` without their top bytes, setting the flags.
    Difference,
}

/// The tag so many steps on, of those not excluded. With no step, the first from `tag` itself.
fn advance(tag: u8, steps: u8, excluded: u16) -> u8 {
    let candidates = (0..16).cycle().skip(usize::from(tag) + usize::from(steps != 0));
    let mut allowed = candidates.filter(|tag: &u8| (excluded >> tag) & 1 == 0);
    if excluded == u16::MAX { 0 } else { allowed.nth(steps.saturating_sub(1).into()).expect("it cycles") }
}

fn random(state: u64, excluded: u16) -> (u8, u64) {
    let shift = |bits: u16, _| (bits >> 1) | ((bits & 0b10_1101).count_ones() as u16 & 1) << 15;
    let bits = (0..4).fold((state >> 8) as u16, shift);
    let tag = advance(state as u8 & 15, (bits >> 12) as u8, excluded);
    (tag, (u64::from(bits) << 8) | u64::from(tag))
}

/// Gives the result and the flags.
#[inline(never)]
pub(crate) fn execute(op: TagOp, [a, b, c]: [u64; 3], control: TagControl) -> (u64, u64) {
    match op {
        TagOp::Random if !control.enabled => (with_tag(a, 0), c),
        TagOp::Random => {
            let (tag, state) = random(c, control.excluded | b as u16);
            (with_tag(a, tag), state)
        }
        TagOp::Add { steps } => {
            let tag = if control.enabled { advance(of_pointer(a), steps, control.excluded) } else { 0 };
            (with_tag(a.wrapping_add(b), tag), 0)
        }
        TagOp::Include => (b | (1 << of_pointer(a)), 0),
        TagOp::Difference => {
            let [a, b] = [a, b].map(|pointer| ((pointer << 8) as i64 >> 8) as u64);
            add_with_carry(a, !b, true, 0)
        }
    }
}
