//! How a fast string instruction divides its work into steps.

/// The most that one step moves.
pub const STEP_BYTES: u64 = 64;
/// No page is smaller.
const PAGE_BYTES: u64 = 4096;

/// The bytes of the next step, of `count` elements of `size` bytes, and whether it is the last.
///
/// A step loads and then stores, so it must not read what it writes, even by another mapping. And it
/// leaves a page only as a single element, so that a fault finds all earlier elements done.
#[inline(never)]
pub(crate) fn step(count: u64, source: u64, dest: u64, size: u64) -> (u64, bool) {
    let room = |address: u64| PAGE_BYTES - address % PAGE_BYTES;
    let ahead = room(source.wrapping_sub(dest));
    let most = STEP_BYTES.min(room(source)).min(room(dest)).min(ahead);
    let elements = (most / size).max(1).min(count);
    (elements * size, count != 0 && elements == count)
}
