//! The order in which lines were last used. It says what any LRU cache holds, whatever its size.

use super::{Trace, accessed};
use crate::code::Block;
use crate::config::LINE_BYTES;
use crate::guest::Sequel;
use crate::{Guest, Intent, PAGE_BYTES, Ram, Registers, System};
use wrongpath_uop::{LineOp, Op, Uop};

const PAGES: usize = 256;

pub struct LineHistory {
    first_line: u64,
    /// For each line of RAM; zero if it is unused or was flushed.
    used_at: Vec<u64>,
    uses: u64,
    accesses: Vec<(Op, u64)>,
    /// Recent translations: the address space and virtual page, and the physical page.
    pages: [Option<((u16, u64), u64)>; PAGES],
}

impl LineHistory {
    pub fn new(ram: &Ram) -> LineHistory {
        LineHistory {
            first_line: ram.base() / LINE_BYTES,
            used_at: vec![0; (ram.size() / LINE_BYTES) as usize],
            uses: 0,
            accesses: Vec::new(),
            pages: [None; PAGES],
        }
    }

    /// The numbers of the physical lines that were used, the latest last.
    pub fn lines(&self) -> Vec<u64> {
        let mut used: Vec<_> =
            self.used_at.iter().zip(self.first_line..).filter(|(at, _)| **at != 0).collect();
        used.sort_unstable();
        used.into_iter().map(|(_, line)| line).collect()
    }

    #[inline(always)]
    fn note(&mut self, line: u64, kept: bool) {
        self.uses += 1;
        if let Some(at) = self.used_at.get_mut(line.wrapping_sub(self.first_line) as usize) {
            *at = if kept { self.uses } else { 0 };
        }
    }

    #[inline(always)]
    fn locate<S: System>(&mut self, guest: &Guest<S>, address: u64, unprivileged: bool) -> Option<u64> {
        let key = (guest.context.space, address / PAGE_BYTES);
        let slot = &mut self.pages[key.1 as usize % PAGES];
        if slot.is_none_or(|(found, _)| found != key) {
            let (phys, _) =
                guest.translate(address, Intent::Read, guest.right(Intent::Read, unprivileged)).ok()?;
            *slot = Some((key, phys - phys % PAGE_BYTES));
        }
        slot.map(|(_, page)| page + address % PAGE_BYTES)
    }
}

impl Trace for LineHistory {
    #[inline(always)]
    fn block<S: System>(&mut self, _: &Guest<S>, block: Block, phys: u64) {
        block.lines(phys).for_each(|line| self.note(line, true));
    }

    #[inline(always)]
    fn uop(&mut self, uop: &Uop, registers: &Registers) {
        if let Some(access) = accessed(uop, registers) {
            self.accesses.push(access);
        }
    }

    #[inline(always)]
    fn ran<S: System>(&mut self, guest: &Guest<S>, _: Option<u64>) {
        for at in 0..self.accesses.len() {
            let (op, address) = self.accesses[at];
            let kept = match op {
                Op::Line(LineOp::Flush | LineOp::FlushTags) => false,
                Op::Line(_) => continue,
                _ => true,
            };
            if let Some(phys) = self.locate(guest, address, op.access().unprivileged) {
                self.note(phys / LINE_BYTES, kept);
            }
        }
        self.accesses.clear();
    }

    fn sequel(&mut self, sequel: &Sequel) {
        if matches!(sequel, Sequel::Invalidate(_)) {
            self.pages.fill(None);
        }
    }
}
