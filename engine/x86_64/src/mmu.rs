//! Paging with four levels.
//!
//! A walk changes nothing, so a mapping lacks the rights whose use would set an accessed or dirty
//! flag. The access then faults, [`settle`] sets the flags, and the access is tried again.

use crate::X86_64;
use crate::exception::{Exception, vector};
use crate::pstate::ALIGNMENT_CHECK;
use crate::sysreg::{CR0_WRITE_PROTECT, CR4_GLOBAL_PAGES, CR4_SMAP, CR4_SMEP, Stored};
use wrongpath_sim::{Cause, Intent, Mapping, PAGE_BYTES, PhysicalMemory, Ram, Walk};

// The bits of `Mapping::rights`.
const USER_READ: u8 = 0;
const USER_WRITE: u8 = 1;
const USER_FETCH: u8 = 2;
const KERNEL_READ: u8 = 3;
const KERNEL_WRITE: u8 = 4;
const KERNEL_FETCH: u8 = 5;
// The kernel's, while SMAP keeps it from the user's pages.
const GUARDED_READ: u8 = 6;
const GUARDED_WRITE: u8 = 7;

pub const PRESENT: u64 = 1 << 0;
pub const WRITABLE: u64 = 1 << 1;
const USER: u64 = 1 << 2;
const ACCESSED: u64 = 1 << 5;
const DIRTY: u64 = 1 << 6;
pub const LARGE: u64 = 1 << 7;
const GLOBAL: u64 = 1 << 8;
const NO_EXECUTE: u64 = 1 << 63;
const ADDRESS_BITS: u64 = 0x000f_ffff_ffff_f000;

impl X86_64 {
    #[inline(always)]
    pub(crate) fn right(&self, intent: Intent, kernel: bool) -> u8 {
        let is_guarded = self.stored.cr4 & CR4_SMAP != 0 && self.system_flags & ALIGNMENT_CHECK == 0;
        let [read, write, fetch] = match (kernel, is_guarded) {
            (false, _) => [USER_READ, USER_WRITE, USER_FETCH],
            (true, false) => [KERNEL_READ, KERNEL_WRITE, KERNEL_FETCH],
            (true, true) => [GUARDED_READ, GUARDED_WRITE, KERNEL_FETCH],
        };
        match intent {
            Intent::Read | Intent::Maintain => read,
            Intent::Write => write,
            Intent::Fetch => fetch,
        }
    }
}

struct Found {
    /// With all its rights.
    mapping: Mapping,
    accessed: bool,
    dirty: bool,
}

fn find(state: &Stored, ram: &Ram, address: u64, walk: &mut Walk) -> Result<Found, Cause> {
    if (address << 16) as i64 >> 16 != address as i64 {
        return Err(Cause::Malformed);
    }
    let (mut table, mut level) = (state.cr3, 0);
    // Each level can take rights away.
    let (mut in_all, mut in_any) = (u64::MAX, 0);
    loop {
        let shift = 39 - 9 * level;
        let entry = walk.read(ram, (table & ADDRESS_BITS) + 8 * ((address >> shift) & 511))?;
        if entry & PRESENT == 0 {
            return Err(Cause::Unmapped(level));
        }
        (in_all, in_any) = (in_all & entry, in_any | entry);
        if level == 3 || (level != 0 && entry & LARGE != 0) {
            let mapping = Mapping {
                phys: (entry & ADDRESS_BITS) >> shift << shift,
                shift,
                level,
                rights: rights(in_all, in_any, state),
                global: entry & GLOBAL != 0 && state.cr4 & CR4_GLOBAL_PAGES != 0,
                tagged: false,
                guarded: false,
            };
            return Ok(Found { mapping, accessed: in_all & ACCESSED != 0, dirty: entry & DIRTY != 0 });
        }
        (table, level) = (entry, level + 1);
    }
}

fn rights(in_all: u64, in_any: u64, state: &Stored) -> u8 {
    let (user, write, fetch) = (in_all & USER != 0, in_all & WRITABLE != 0, in_any & NO_EXECUTE == 0);
    let kernel_write = write || state.cr0 & CR0_WRITE_PROTECT == 0;
    [
        (USER_READ, user),
        (USER_WRITE, user && write),
        (USER_FETCH, user && fetch),
        (KERNEL_READ, true),
        (KERNEL_WRITE, kernel_write),
        (KERNEL_FETCH, fetch && !(user && state.cr4 & CR4_SMEP != 0)),
        (GUARDED_READ, !user),
        (GUARDED_WRITE, !user && kernel_write),
    ]
    .map(|(right, granted)| u8::from(granted) << right)
    .iter()
    .sum()
}

pub fn walk(state: &Stored, ram: &Ram, address: u64, walk: &mut Walk) -> Result<Mapping, Cause> {
    let Found { mapping, accessed, dirty } = find(state, ram, address, walk)?;
    let withheld = if dirty { 0 } else { (1 << USER_WRITE) | (1 << KERNEL_WRITE) | (1 << GUARDED_WRITE) };
    accessed
        .then_some(Mapping { rights: mapping.rights & !withheld, ..mapping })
        .ok_or(Cause::NotAccessed(mapping.level))
}

/// Translates an access that is sure to commit, and marks its page.
pub fn settle(
    system: &X86_64,
    memory: &mut PhysicalMemory,
    address: u64,
    intent: Intent,
    kernel: bool,
) -> Result<u64, Exception> {
    let mut walk = Walk::default();
    let found = find(&system.stored, memory, address, &mut walk);
    let phys = found.and_then(|found| found.mapping.resolve(address, system.right(intent, kernel))).map_err(
        |cause| {
            let facts = [
                matches!(cause, Cause::Forbidden(_)),
                intent == Intent::Write,
                !kernel,
                false,
                intent == Intent::Fetch,
            ];
            let error_code = facts.iter().enumerate().map(|(bit, &holds)| u64::from(holds) << bit).sum();
            match cause {
                Cause::Unmapped(_) | Cause::Forbidden(_) => {
                    Exception { vector: vector::PAGE_FAULT, error_code, address }
                }
                _ => Exception::PROTECTION,
            }
        },
    )?;
    for (level, &at) in walk.reads().iter().enumerate() {
        let writes = intent == Intent::Write && level == walk.reads().len() - 1;
        let entry = memory.read_u64(at) | ACCESSED | if writes { DIRTY } else { 0 };
        memory.write(at, &entry.to_le_bytes());
    }
    Ok(phys)
}

/// The accesses of system operations.
impl X86_64 {
    /// The runs of RAM behind an access of a page at most: its start, and where the rest is.
    fn runs(
        &self,
        memory: &mut PhysicalMemory,
        address: u64,
        length: usize,
        intent: Intent,
        kernel: bool,
    ) -> Result<([u64; 2], usize), Exception> {
        let first = length.min((PAGE_BYTES - address % PAGE_BYTES) as usize);
        let mut in_ram = |address| {
            let phys = settle(self, memory, address, intent, kernel)?;
            if memory.contains(phys) { Ok(phys) } else { Err(Exception::PROTECTION) }
        };
        let start = in_ram(address)?;
        let rest = if first < length { in_ram(address.wrapping_add(first as u64))? } else { start };
        Ok(([start, rest], first))
    }

    fn read_as(
        &self,
        kernel: bool,
        memory: &mut PhysicalMemory,
        address: u64,
        bytes: &mut [u8],
    ) -> Result<(), Exception> {
        let (starts, first) = self.runs(memory, address, bytes.len(), Intent::Read, kernel)?;
        let (head, tail) = bytes.split_at_mut(first);
        head.copy_from_slice(memory.slice(starts[0], first));
        tail.copy_from_slice(memory.slice(starts[1], tail.len()));
        Ok(())
    }

    pub(crate) fn write_as(
        &self,
        kernel: bool,
        memory: &mut PhysicalMemory,
        address: u64,
        bytes: &[u8],
    ) -> Result<(), Exception> {
        let (starts, first) = self.runs(memory, address, bytes.len(), Intent::Write, kernel)?;
        memory.write(starts[0], &bytes[..first]);
        memory.write(starts[1], &bytes[first..]);
        Ok(())
    }

    pub(crate) fn read_virtual(
        &self,
        memory: &mut PhysicalMemory,
        address: u64,
        bytes: &mut [u8],
    ) -> Result<(), Exception> {
        self.read_as(self.segments.in_kernel(), memory, address, bytes)
    }

    pub(crate) fn write_virtual(
        &self,
        memory: &mut PhysicalMemory,
        address: u64,
        bytes: &[u8],
    ) -> Result<(), Exception> {
        self.write_as(self.segments.in_kernel(), memory, address, bytes)
    }

    /// Reads words with the kernel's rights, or the user's.
    pub(crate) fn read_words<const N: usize>(
        &self,
        kernel: bool,
        memory: &mut PhysicalMemory,
        address: u64,
    ) -> Result<[u64; N], Exception> {
        let mut words = [[0; 8]; N];
        self.read_as(kernel, memory, address, words.as_flattened_mut())?;
        Ok(words.map(u64::from_le_bytes))
    }
}
