//! attribution.json: the cycles of each instruction under each chain of callers, and of dispatch's slots.
//!
//! After Gottschall et al., "TIP: time-proportional instruction profiling" (MICRO 2021). Instructions that commit
//! in a cycle share it. A cycle without a commit is the oldest instruction's, unless the ROB is empty because
//! the instruction before has emptied it.

use crate::calls::{CallTree, Node};
use serde::Serialize;
use std::collections::BTreeMap;
use wrongpath_sim::{Ram, Retired, Slot};

pub const FILE: &str = "attribution.json";

/// The sums over the regions that have one id, and follow a region of one id.
#[derive(Default, Serialize)]
struct Tally {
    id: u64,
    after: Option<u64>,
    slots: BTreeMap<Slot, u64>,
    /// By node.
    cycles: Vec<f64>,
    executions: Vec<u64>,
}

impl Tally {
    fn add(&mut self, node: Node, cycles: f64, executions: u64) {
        let node = node as usize;
        if node >= self.cycles.len() {
            self.cycles.resize(node + 1, 0.0);
            self.executions.resize(node + 1, 0);
        }
        self.cycles[node] += cycles;
        self.executions[node] += executions;
    }
}

#[derive(Default, Serialize)]
pub struct Attribution {
    #[serde(flatten)]
    pub calls: CallTree,
    regions: Vec<Tally>,
    #[serde(skip)]
    open: Option<usize>,
    #[serde(skip)]
    last_region: Option<u64>,
    /// The latest cycle with a commit, and the instructions that share it.
    #[serde(skip)]
    now: u64,
    #[serde(skip)]
    sharers: Vec<Node>,
    #[serde(skip)]
    emptied_by: Option<Node>,
}

impl Attribution {
    pub fn begin(&mut self, id: u64, now: u64) {
        let after = self.last_region.replace(id);
        let known = self.regions.iter().position(|tally| (tally.id, tally.after) == (id, after));
        self.open = known.or_else(|| {
            self.regions.push(Tally { id, after, ..Tally::default() });
            Some(self.regions.len() - 1)
        });
        self.now = now;
        self.sharers.clear();
    }

    pub fn end(&mut self, ram: &Ram) {
        self.share_cycle();
        self.open = None;
        self.calls.read_pages(ram);
    }

    pub fn slots(&mut self, slot: Slot, count: u64) {
        if let Some(open) = self.open {
            *self.regions[open].slots.entry(slot).or_default() += count;
        }
    }

    pub fn retired(&mut self, retired: Retired) {
        let node = self.calls.follow(&retired);
        let emptied_by = std::mem::replace(&mut self.emptied_by, retired.empties.then_some(node));
        let Some(open) = self.open else { return };
        if retired.now > self.now {
            self.share_cycle();
            let waits_from = std::mem::replace(&mut self.now, retired.now) + 1;
            let oldest_from = retired.dispatched_at.clamp(waits_from, retired.now);
            self.regions[open].add(emptied_by.unwrap_or(node), (oldest_from - waits_from) as f64, 0);
            self.regions[open].add(node, (retired.now - oldest_from) as f64, 0);
        }
        self.regions[open].add(node, 0.0, retired.last.into());
        if self.sharers.last() != Some(&node) {
            self.sharers.push(node);
        }
    }

    fn share_cycle(&mut self) {
        let share = 1.0 / self.sharers.len() as f64;
        if let Some(open) = self.open {
            self.sharers.drain(..).for_each(|node| self.regions[open].add(node, share, 0));
        }
    }
}
