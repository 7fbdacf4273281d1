//! Floating point and Advanced SIMD.

use super::word::Word;
use wrongpath_uop::Uop;

/// Data processing: bits 27 to 25 are all ones. `None` for an encoding that is not implemented.
pub fn data(_word: Word, _out: &mut Vec<Uop>) -> Option<()> {
    None
}

/// The structure loads and stores, LD1 to ST4.
pub fn structure(_word: Word, _out: &mut Vec<Uop>) -> Option<()> {
    None
}
