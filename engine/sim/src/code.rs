//! Decoded code, cached in blocks by physical address. A store to a page drops its blocks.

use crate::config::LINE_BYTES;
use crate::{PAGE_BYTES, Ram, System};
use rustc_hash::FxHashMap;
use std::ops::Range;
use wrongpath_uop::{Role, Unit, Uop};

const MAX_BLOCK_INSTRUCTIONS: u32 = 64;
const RECENT_BLOCKS: usize = 1 << 13;
/// Dropped blocks leave their micro-ops behind. Past so many, everything is decoded anew.
const MAX_UOPS: usize = 1 << 21;

/// No instruction is longer.
const MAX_INSTRUCTION_BYTES: usize = 16;

/// Straight-line code within one page, or one instruction across two. Only its last micro-op can
/// branch. It is empty if its first instruction leaves the page and the next page was not given.
#[derive(Clone, Copy, Default)]
pub struct Block {
    /// Its micro-ops in [`CodeCache::uops`]. They stay there until the next lookup, even if it is dropped.
    pub start: u32,
    pub end: u32,
    pub instructions: u32,
    pub bytes: u32,
}

impl Block {
    /// The numbers of its lines in the page where it starts, at `phys`.
    #[inline(always)]
    pub fn lines(self, phys: u64) -> Range<u64> {
        let last = (phys + u64::from(self.bytes) - 1).min(phys | (PAGE_BYTES - 1));
        phys / LINE_BYTES..last / LINE_BYTES + 1
    }
}

/// Where a block's bytes are.
#[derive(Clone, Copy)]
pub struct Place {
    pub pc: u64,
    pub phys: u64,
    /// The physical address of the page after `pc`.
    pub next_page: Option<u64>,
    pub guard: Guard,
}

/// In a guarded page, the [`Uop::branch_type`] of the instruction before.
pub type Guard = Option<u8>;

/// Micro-ops hold absolute addresses, so the virtual address is part of the key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    pc: u64,
    pages_and_mode: u64,
}

impl Key {
    const NONE: Key = Key { pc: 0, pages_and_mode: u64::MAX };

    /// Physical page numbers have 25 bits at most.
    #[inline(always)]
    fn new(Place { pc, phys, next_page, guard }: Place, mode: u8) -> Key {
        let next = next_page.map_or(0, |page| page / PAGE_BYTES + 1);
        let guard = guard.map_or(0, |branch_type| u64::from(branch_type) + 1);
        Key {
            pc,
            pages_and_mode: (next << 38) | ((phys / PAGE_BYTES) << 12) | (guard << 8) | u64::from(mode),
        }
    }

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
    /// The pages whose code was dropped, until the core has seen to what it had fetched from them.
    pub lost_pages: Vec<usize>,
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
            lost_pages: Vec::new(),
        }
    }

    /// A block within one page that was used of late. This is all that the cores' hot paths do.
    #[inline(always)]
    pub fn recent(&self, pc: u64, phys: u64, guard: Guard, mode: u8) -> Option<&Block> {
        let key = Key::new(Place { pc, phys, next_page: None, guard }, mode);
        let (found, block) = &self.recent[key.slot()];
        (*found == key).then_some(block)
    }

    pub fn find_or_decode<S: System>(&mut self, system: &S, ram: &Ram, place: Place, mode: u8) -> Block {
        let key = Key::new(place, mode);
        let block = self.blocks.get(&key).copied().unwrap_or_else(|| {
            if self.uops.len() > MAX_UOPS {
                *self = CodeCache::new(ram);
            }
            let block = self.decode(system, ram, place);
            for page in place.next_page.into_iter().chain([place.phys]).map(|phys| ram.page_index(phys)) {
                self.gained_page |= !std::mem::replace(&mut self.holds_code[page], true);
                self.keys_by_page.entry(page).or_default().push(key);
            }
            self.blocks.insert(key, block);
            block
        });
        if block.instructions != 0 && place.next_page.is_none() {
            self.recent[key.slot()] = (key, block);
        }
        block
    }

    fn decode<S: System>(&mut self, system: &S, ram: &Ram, place: Place) -> Block {
        let Place { pc, phys, next_page, mut guard } = place;
        let in_page = ram.slice(phys, (PAGE_BYTES - phys % PAGE_BYTES) as usize);
        let joined = next_page.map(|page| [in_page, ram.slice(page, MAX_INSTRUCTION_BYTES)].concat());
        let bytes = joined.as_deref().unwrap_or(in_page);
        let mut block = Block { start: self.uops.len() as u32, ..Block::default() };
        loop {
            let (first, offset) = (self.uops.len(), block.bytes);
            let at = pc.wrapping_add(offset.into());
            let rest = &bytes[offset as usize..];
            let decoded = match &mut guard {
                Some(branch_type) => {
                    system.decode_guarded(rest, at, std::mem::take(branch_type), &mut self.uops)
                }
                None => system.decode(rest, at, &mut self.uops),
            };
            let Some(length) = decoded else { break };
            let last = self.uops.len() - 1;
            let mut rank = 0u8;
            for (at, uop) in self.uops.iter_mut().enumerate().skip(first) {
                let (offset, unit) = (offset as u16, uop.unit_by_registers());
                *uop = Uop { offset, length, unit, rank, last: at == last, ..*uop };
                rank = rank.saturating_add((uop.role != Role::StackStep).into());
            }
            if let [.., compare, branch] = &mut self.uops[block.start as usize..] {
                Uop::pair(compare, branch);
            }
            block.instructions += 1;
            block.bytes += u32::from(length);
            let ends = self.uops[last].op.is_branch() || self.uops[last].unit == Unit::Commit;
            if ends || block.instructions == MAX_BLOCK_INSTRUCTIONS || block.bytes as usize >= in_page.len() {
                break;
            }
        }
        Block { end: self.uops.len() as u32, ..block }
    }

    /// The block up to the end of the instruction that has this micro-op.
    #[inline(always)]
    pub fn cut_after(&self, block: Block, at: usize) -> Block {
        let last = (at..).find(|&at| self.uops[at].last).expect("every instruction ends");
        Block {
            start: block.start,
            end: last as u32 + 1,
            instructions: self.instructions_before(block, last) + 1,
            bytes: u32::from(self.uops[last].offset) + u32::from(self.uops[last].length),
        }
    }

    #[inline(always)]
    pub fn instructions_before(&self, block: Block, at: usize) -> u32 {
        self.uops[block.start as usize..at].iter().filter(|uop| uop.last).count() as u32
    }

    pub fn holds(&self, page: usize) -> bool {
        self.holds_code[page]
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
        self.lost_pages.push(page);
        for key in self.keys_by_page.remove(&page).unwrap_or_default() {
            self.blocks.remove(&key);
            self.recent[key.slot()].0 = Key::NONE;
        }
    }
}
