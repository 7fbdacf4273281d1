//! Recent translations of pages that the functional core may access with no further check.

use crate::PAGE_BYTES;

const PAGES: usize = 1024;
/// Added to the right to fetch, for the pages that are guarded.
pub const GUARDED: u8 = 8;
const RIGHTS: usize = 16;
const PAGE_MASK: u64 = !(PAGE_BYTES - 1);

#[derive(Clone, Copy, Default)]
struct Shortcut {
    /// The virtual page, with the generation in its low bits.
    tag: u64,
    to_phys: u64,
}

pub struct Shortcuts {
    tables: Box<[Shortcut; RIGHTS * PAGES]>,
    /// Entries of other generations are void, so that clearing is one addition.
    generation: u64,
}

#[inline(always)]
fn slot(right: u8, address: u64) -> usize {
    usize::from(right) % RIGHTS * PAGES + (address / PAGE_BYTES) as usize % PAGES
}

impl Shortcuts {
    pub fn new() -> Shortcuts {
        let tables = vec![Shortcut::default(); RIGHTS * PAGES];
        Shortcuts { tables: tables.try_into().ok().expect("the length fits"), generation: 1 }
    }

    /// The slot is the first byte's and the tag the last byte's, so an access across pages misses.
    #[inline(always)]
    pub fn get(&self, right: u8, address: u64, bytes: u8) -> Option<u64> {
        let shortcut = &self.tables[slot(right, address)];
        let tag = (address.wrapping_add(u64::from(bytes) - 1) & PAGE_MASK) | self.generation;
        (shortcut.tag == tag).then(|| address.wrapping_add(shortcut.to_phys))
    }

    pub fn add(&mut self, right: u8, address: u64, phys: u64) {
        let tag = (address & PAGE_MASK) | self.generation;
        self.tables[slot(right, address)] = Shortcut { tag, to_phys: phys.wrapping_sub(address) };
    }

    pub fn clear(&mut self) {
        self.generation += 1;
        if self.generation == PAGE_BYTES {
            self.tables.fill(Shortcut::default());
            self.generation = 1;
        }
    }
}
