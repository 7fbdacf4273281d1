//! Floating point and Advanced SIMD.
//!
//! Each file decodes one or two of the architecture's encoding groups, in both their vector and
//! their scalar form.

mod by_element;
mod crypto;
mod fields;
mod float_scalar;
mod immediate;
mod permute;
mod reduce;
mod shift;
mod structure;
mod three_registers;
mod two_registers;

pub use structure::structure;

use super::word::Word;
use fields::Fields;
use wrongpath_uop::Uop;

/// Data processing: bits 27 to 25 are all ones. `None` for an encoding that is not implemented.
pub fn data(word: Word, out: &mut Vec<Uop>) -> Option<()> {
    let f = Fields::new(word);
    let uop = if let Some(uop) = crypto::decode(word) {
        Some(uop)
    } else if word.bit(28) && !word.bit(30) {
        float_scalar::decode(word, out)
    } else if word.bit(31) {
        None
    } else if word.bit(24) {
        match (word.bit(10), word.field(23, 19)) {
            (false, _) => by_element::decode(f),
            (true, 0) => immediate::decode(f),
            (true, 1..16) => shift::decode(f),
            _ => None,
        }
    } else if word.bit(21) {
        match (word.field(11, 10), word.field(20, 17)) {
            (0b01 | 0b11, _) => three_registers::same(f),
            (0b00, _) => three_registers::different(f),
            (_, 0b0000) => two_registers::decode(f),
            (_, 0b1000) => reduce::decode(f, out),
            (_, 0b1100) if word.bit(22) => two_registers::float(f.half()?),
            _ => None,
        }
    } else if word.bit(15) && word.bit(10) {
        three_registers::extra(f)
    } else if word.matches(0x0040_c400, 0x0040_0400) {
        three_registers::float(f.half()?)
    } else {
        permute::decode(f, out)
    };
    // Decoders give their last micro-op. The few that need more have pushed the earlier ones.
    out.push(uop?);
    Some(())
}
