//! Complex numbers: an even lane is a real part, and the next one its imaginary part.

use crate::vector::lanes::lane;
use crate::vector::{Lanes, Second, VectorOp};

/// The numbers of `b` that the operation takes, each times `i` to this power. Only signs change.
pub fn turned(op: VectorOp, b: u128, imm: u64, quarters: u8) -> u128 {
    let (bits, quarters) = (op.lanes.bits(), u32::from(quarters));
    op.lanes.build(|index| {
        let pair = if op.second == Second::Element { 2 * imm as u32 } else { index & !1 };
        // One turn takes (x, y) to (-y, x).
        let negated = (quarters + 1 - (index & 1)) & 2 != 0;
        lane(b, bits, pair + ((index ^ quarters) & 1)) ^ (u64::from(negated) << (bits - 1))
    })
}

/// One part of each number, in both of its lanes.
pub fn one_part(lanes: Lanes, a: u128, imaginary: bool) -> u128 {
    lanes.build(|index| lane(a, lanes.bits(), (index & !1) + u32::from(imaginary)))
}
