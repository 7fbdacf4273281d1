//! Decoded code, cached in blocks by physical address. A store to a page drops its blocks.

use crate::{PAGE_BYTES, Ram, System};
use rustc_hash::FxHashMap;
use wrongpath_uop::{Unit, Uop};

const MAX_BLOCK_INSTRUCTIONS: u32 = 64;
const RECENT_BLOCKS: usize = 1 << 13;
/// Dropped blocks leave their micro-ops behind. Past so many, everything is decoded anew.
const MAX_UOPS: usize = 1 << 21;

/// Straight-line code within one page. Only its last micro-op can branch, or be a system operation.
#[derive(Clone, Copy, Default)]
pub struct Block {
    /// Its micro-ops in [`CodeCache::uops`]. They stay there until the next lookup, even if it is dropped.
    pub start: u32,
    pub end: u32,
    pub instructions: u32,
    pub bytes: u32,
}

/// Micro-ops hold absolute addresses, so the virtual address is part of the key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    pc: u64,
    phys_and_mode: u64,
}

impl Key {
    const NONE: Key = Key { pc: 0, phys_and_mode: u64::MAX };

    #[inline(always)]
    fn slot(self) -> usize {
        ((self.pc >> 2) ^ (self.pc >> 15)) as usize % RECENT_BLOCKS
    }
}

pub struct CodeCache {
    pub uops: Vec<Uop>,
    recent: Box<[(Key, Block); RECENT_BLOCKS]>,
    blocks: FxHashMap<Key, Block>,
    /// For each page of RAM, whether `keys_by_page` has it.
    holds_code: Vec<bool>,
    keys_by_page: FxHashMap<usize, Vec<Key>>,
    /// Set when a page starts to hold code, for whoever lets stores past [`CodeCache::written`].
    pub gained_page: bool,
}

impl CodeCache {
    pub fn new(ram: &Ram) -> CodeCache {
        let recent = vec![(Key::NONE, Block::default()); RECENT_BLOCKS];
        CodeCache {
            uops: Vec::new(),
            recent: recent.try_into().ok().expect("the length fits"),
            blocks: FxHashMap::default(),
            holds_code: vec![false; (ram.size() / PAGE_BYTES) as usize],
            keys_by_page: FxHashMap::default(),
            gained_page: false,
        }
    }

    #[inline(always)]
    pub fn block<S: System>(&mut self, system: &S, ram: &Ram, pc: u64, phys: u64, mode: u8) -> Block {
        let key = Key { pc, phys_and_mode: (phys << 8) | u64::from(mode) };
        let (found, block) = self.recent[key.slot()];
        if found == key { block } else { self.find_or_decode(system, ram, key, phys) }
    }

    #[inline(never)]
    fn find_or_decode<S: System>(&mut self, system: &S, ram: &Ram, key: Key, phys: u64) -> Block {
        let block = self.blocks.get(&key).copied().unwrap_or_else(|| {
            if self.uops.len() > MAX_UOPS {
                *self = CodeCache::new(ram);
            }
            let block = self.decode(system, ram, key.pc, phys);
            let page = ram.page_index(phys);
            self.gained_page |= !std::mem::replace(&mut self.holds_code[page], true);
            self.keys_by_page.entry(page).or_default().push(key);
            self.blocks.insert(key, block);
            block
        });
        self.recent[key.slot()] = (key, block);
        block
    }

    fn decode<S: System>(&mut self, system: &S, ram: &Ram, pc: u64, phys: u64) -> Block {
        let bytes = ram.slice(phys, (PAGE_BYTES - phys % PAGE_BYTES) as usize);
        let mut block = Block { start: self.uops.len() as u32, ..Block::default() };
        loop {
            let (first, offset) = (self.uops.len(), block.bytes);
            let length =
                system.decode(&bytes[offset as usize..], pc.wrapping_add(offset.into()), &mut self.uops);
            let last = self.uops.len() - 1;
            for (at, uop) in self.uops.iter_mut().enumerate().skip(first) {
                *uop = Uop { offset: offset as u16, length, first: at == first, last: at == last, ..*uop };
            }
            block.instructions += 1;
            block.bytes += u32::from(length);
            let ends = self.uops[last].op.is_branch() || self.uops[last].unit == Unit::Commit;
            if ends || block.instructions == MAX_BLOCK_INSTRUCTIONS || block.bytes as usize >= bytes.len() {
                return Block { end: self.uops.len() as u32, ..block };
            }
        }
    }

    /// Drops the code of a page that is being written.
    #[inline(always)]
    pub fn written(&mut self, page: usize) {
        if self.holds_code[page] {
            self.drop_page(page);
        }
    }

    #[cold]
    fn drop_page(&mut self, page: usize) {
        self.holds_code[page] = false;
        for key in self.keys_by_page.remove(&page).unwrap_or_default() {
            self.blocks.remove(&key);
            self.recent[key.slot()].0 = Key::NONE;
        }
    }
}
