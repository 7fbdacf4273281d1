//! Who has called whom, from the calls, returns and exceptions that commit. It reads no stack of the guest's.

use rustc_hash::FxHashMap;
use serde::Serialize;
use wrongpath_sim::{PAGE_BYTES, Ram, Retired};
use wrongpath_uop::Flow;

/// An instruction under one chain of callers.
pub type Node = u32;

/// Past either, a call adds no caller.
const MAX_DEPTH: usize = 64;
const MAX_NODES: usize = 1 << 20;
/// Calls that never return are forgotten from so many on.
const MAX_FRAMES: usize = 1 << 16;

struct Frame {
    /// The node that its instructions stand under.
    caller: Option<Node>,
    returns_to: u64,
}

#[derive(Default, Serialize)]
pub struct CallTree {
    /// For each node: its caller, its address, and in user space its number in `pages`.
    nodes: Vec<(Option<Node>, u64, Option<usize>)>,
    /// The CRC-32 of each page of user code, by which the lab finds its file.
    pages: Vec<u32>,
    is_cut: bool,
    #[serde(skip)]
    physical_pages: FxHashMap<u64, usize>,
    #[serde(skip)]
    known: FxHashMap<(Option<Node>, u64, u64), Node>,
    #[serde(skip)]
    frames: Vec<Frame>,
    #[serde(skip)]
    latest: Option<Node>,
}

/// On both ISAs, the kernel has the upper half of the addresses.
fn is_user(pc: u64) -> bool {
    pc.leading_zeros() != 0
}

impl CallTree {
    pub fn follow(&mut self, retired: &Retired) -> Node {
        let Retired { pc, page, .. } = *retired;
        let mut caller = self.frames.last().and_then(|frame| frame.caller);
        if self.nodes.len() >= MAX_NODES && !self.known.contains_key(&(caller, pc, page)) {
            (caller, self.is_cut) = (None, true);
        }
        let node = *self.known.entry((caller, pc, page)).or_insert_with(|| {
            let count = self.physical_pages.len();
            let page = is_user(pc).then(|| *self.physical_pages.entry(page).or_insert(count));
            self.nodes.push((caller, pc, page));
            (self.nodes.len() - 1) as Node
        });
        self.latest = Some(node);
        match retired.jump {
            Some((Flow::Call, _)) => self.enter(retired.fall_through),
            // A retpoline returns to where no call came from.
            Some((Flow::Return, target)) if !self.return_to(target) => drop(self.frames.pop()),
            _ => {}
        }
        node
    }

    /// An exception counts as a call by the instruction before it. Where a return from one leads to another task,
    /// that task's callers are unknown.
    pub fn diverted(&mut self, expected: u64, target: u64) {
        if target == expected || self.return_to(target) {
            return;
        }
        if is_user(target) { self.forget_callers() } else { self.enter(expected) }
    }

    pub fn forget_callers(&mut self) {
        self.frames.clear();
    }

    fn enter(&mut self, returns_to: u64) {
        if self.frames.len() == MAX_FRAMES {
            self.forget_callers();
        }
        let is_deep = self.frames.len() >= MAX_DEPTH;
        self.is_cut |= is_deep;
        let caller = if is_deep { self.frames[MAX_DEPTH - 1].caller } else { self.latest };
        self.frames.push(Frame { caller, returns_to });
    }

    fn return_to(&mut self, target: u64) -> bool {
        let recent = self.frames.iter().rev().take(MAX_DEPTH).position(|frame| frame.returns_to == target);
        recent.inspect(|back| self.frames.truncate(self.frames.len() - 1 - back)).is_some()
    }

    pub fn read_pages(&mut self, ram: &Ram) {
        let read = self.pages.len();
        self.pages.resize(self.physical_pages.len(), 0);
        for (&phys, &number) in self.physical_pages.iter().filter(|&(_, &number)| number >= read) {
            self.pages[number] = crc32fast::hash(ram.slice(phys, PAGE_BYTES as usize));
        }
    }
}
