//! Stage 1 translation with 4 KiB granules. Software manages the access and dirty flags.

use crate::features::Features;
use crate::sysreg::{SCTLR_MMU, SCTLR_WXN, Stored};
use wrongpath_sim::{Cause, Mapping, Ram, Walk};

// The bits of `Mapping::rights`.
pub const USER_READ: u8 = 0;
pub const USER_WRITE: u8 = 1;
pub const USER_FETCH: u8 = 2;
pub const KERNEL_READ: u8 = 3;
pub const KERNEL_WRITE: u8 = 4;
pub const KERNEL_FETCH: u8 = 5;
pub const KERNEL_READ_PAN: u8 = 6;
pub const KERNEL_WRITE_PAN: u8 = 7;

pub const TCR_A1: u32 = 22;
// The first bits of TCR's fields that come in pairs, for the lower and upper addresses.
const TCR_TBI0: u32 = 37;
const TCR_HPD0: u32 = 41;
pub const TCR_TBID0: u32 = 51;
pub const TCR_E0PD0: u32 = 55;

const ADDRESS_BITS: u64 = 0x0000_ffff_ffff_f000;
/// The attribute in MAIR of normal memory with tags.
pub const TAGGED: u8 = 0xf0;

#[inline(always)]
pub fn bit(value: u64, position: u32) -> bool {
    (value >> position) & 1 != 0
}

#[inline(always)]
pub fn ignores_top_byte(state: &Stored, address: u64) -> bool {
    bit(state.tcr, TCR_TBI0 + u32::from(bit(address, 55)))
}

pub fn fetch_ignores_top_byte(state: &Stored, address: u64) -> bool {
    ignores_top_byte(state, address) && !bit(state.tcr, TCR_TBID0 + u32::from(bit(address, 55)))
}

#[inline(always)]
pub fn without_top_byte(address: u64) -> u64 {
    ((address << 8) as i64 >> 8) as u64
}

#[inline(always)]
pub fn untagged(state: &Stored, address: u64) -> u64 {
    if ignores_top_byte(state, address) { without_top_byte(address) } else { address }
}

/// Where a branch to an address leads. A top byte that stays makes the fetch fault.
pub fn branch_target(state: &Stored, address: u64) -> u64 {
    if fetch_ignores_top_byte(state, address) { without_top_byte(address) } else { address }
}

/// Whether E0PD keeps an access with this right out of its half of the addresses.
#[inline(always)]
pub fn bars(state: &Stored, address: u64, right: u8) -> bool {
    state.tcr & (3 << TCR_E0PD0) != 0
        && matches!(right, USER_READ | USER_WRITE | USER_FETCH)
        && bit(state.tcr, TCR_E0PD0 + u32::from(bit(address, 55)))
        && state.sctlr & SCTLR_MMU != 0
}

/// The width of the addresses in one half.
pub fn input_bits(state: &Stored, upper: bool) -> u32 {
    64 - ((state.tcr >> (16 * u32::from(upper))) as u32 & 63).clamp(16, 39)
}

#[inline(always)]
pub fn address_space(state: &Stored) -> u16 {
    let asid = (state.ttbr[usize::from(bit(state.tcr, TCR_A1))] >> 48) as u16;
    if bit(state.tcr, 36) { asid } else { asid & 0xff }
}

pub fn walk(
    state: &Stored,
    has: &Features,
    ram: &Ram,
    address: u64,
    walk: &mut Walk,
) -> Result<Mapping, Cause> {
    if state.sctlr & SCTLR_MMU == 0 {
        if address >> 40 != 0 {
            return Err(Cause::Unmapped(0));
        }
        return Ok(Mapping {
            phys: address & ADDRESS_BITS,
            shift: 12,
            level: 3,
            rights: u8::MAX,
            global: true,
            tagged: false,
            guarded: false,
        });
    }
    let upper = bit(address, 55);
    let control = state.tcr >> (16 * u32::from(upper));
    let input_bits = input_bits(state, upper);
    let in_range = (if upper { !address } else { address }) >> input_bits == 0;
    if !in_range || bit(control, 7) {
        return Err(Cause::Unmapped(0));
    }

    let input = address & ((1 << input_bits) - 1);
    let mut table = state.ttbr[usize::from(upper)] & 0x0000_ffff_ffff_fff8;
    let (mut inherited, inherits) = (0, !bit(state.tcr, TCR_HPD0 + u32::from(upper)));
    let mut level = 3 - ((input_bits - 13) / 9) as u8;
    loop {
        let shift = 12 + 9 * (3 - level);
        let descriptor = walk.read(ram, table + 8 * ((input >> shift) & 511))?;
        match (descriptor & 3, level) {
            (3, 0..=2) => {
                (table, level) = (descriptor & ADDRESS_BITS, level + 1);
                inherited |= if inherits { descriptor } else { 0 };
            }
            (3, 3) | (1, 1 | 2) if !bit(descriptor, 10) => return Err(Cause::NotAccessed(level)),
            (3, 3) | (1, 1 | 2) => {
                let phys = (descriptor & ADDRESS_BITS) >> shift << shift;
                let rights = rights(descriptor, inherited, state.sctlr & SCTLR_WXN != 0);
                let tagged = has.mte && state.mair.to_le_bytes()[(descriptor >> 2) as usize & 7] == TAGGED;
                let (global, guarded) = (!bit(descriptor, 11), has.bti && bit(descriptor, 50));
                return Ok(Mapping { phys, shift, level, rights, global, tagged, guarded });
            }
            _ => return Err(Cause::Unmapped(level)),
        }
    }
}

/// `tables` is the OR of the table descriptors above the leaf, each of which can take rights away.
fn rights(leaf: u64, tables: u64, writable_never_runs: bool) -> u8 {
    let user = bit(leaf, 6) && !bit(tables, 61);
    let write = !bit(leaf, 7) && !bit(tables, 62);
    let user_write = user && write;
    let user_fetch = !(bit(leaf, 54) || bit(tables, 60) || (writable_never_runs && user_write));
    let kernel_fetch = !(bit(leaf, 53) || bit(tables, 59) || user_write || (writable_never_runs && write));
    [
        (USER_READ, user),
        (USER_WRITE, user_write),
        (USER_FETCH, user_fetch),
        (KERNEL_READ, true),
        (KERNEL_WRITE, write),
        (KERNEL_FETCH, kernel_fetch),
        (KERNEL_READ_PAN, !user),
        (KERNEL_WRITE_PAN, write && !user),
    ]
    .iter()
    .fold(0, |rights, &(right, granted)| rights | (u8::from(granted) << right))
}
