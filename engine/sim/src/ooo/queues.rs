//! How full the issue queues are, and how many loads still wait for their data.

use crate::NEVER;
use crate::config::{Core, or};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use wrongpath_uop::Unit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Queue {
    Main,
    Memory,
    Vector,
    /// For what takes no entry.
    None,
}

pub struct IssueQueues {
    by_unit: [Queue; Unit::COUNT],
    /// By [`Queue`].
    left: [u32; 4],
}

impl IssueQueues {
    pub fn new(core: &Core) -> IssueQueues {
        let own = |queue, entries| if entries == 0 { Queue::Main } else { queue };
        let mut by_unit = [Queue::Main; Unit::COUNT];
        by_unit[Unit::Vector as usize..=Unit::ToVector as usize]
            .fill(own(Queue::Vector, core.vector_iq_entries));
        by_unit[Unit::Load as usize..=Unit::Store as usize].fill(own(Queue::Memory, core.memory_iq_entries));
        by_unit[Unit::Nothing as usize..].fill(Queue::None);
        IssueQueues {
            by_unit,
            left: [core.iq_entries, core.memory_iq_entries, core.vector_iq_entries, u32::MAX],
        }
    }

    #[inline(always)]
    pub fn of(&self, unit: Unit) -> Queue {
        self.by_unit[unit as usize]
    }

    #[inline(always)]
    pub fn is_full(&self, queue: Queue) -> bool {
        self.left[queue as usize] == 0
    }

    #[inline(always)]
    pub fn enter(&mut self, queue: Queue) {
        self.left[queue as usize] -= u32::from(queue != Queue::None);
    }

    #[inline(always)]
    pub fn leave(&mut self, queue: &mut Queue) {
        self.left[*queue as usize] += u32::from(*queue != Queue::None);
        *queue = Queue::None;
    }
}

/// A load holds one of `core.waiting_loads` until it issues, and one that misses until its data comes.
pub struct WaitingLoads {
    is_limited: bool,
    left: u32,
    hit_cycles: u64,
    arrivals: BinaryHeap<Reverse<u64>>,
}

impl WaitingLoads {
    pub fn new(core: &Core, hit_cycles: u32) -> WaitingLoads {
        WaitingLoads {
            is_limited: core.waiting_loads != 0,
            left: or(core.waiting_loads, u32::MAX),
            hit_cycles: hit_cycles.into(),
            arrivals: BinaryHeap::new(),
        }
    }

    #[inline(always)]
    pub fn is_full(&mut self, now: u64) -> bool {
        while self.left == 0 && self.next_arrival() <= now {
            self.arrivals.pop();
            self.left += 1;
        }
        self.left == 0
    }

    pub fn next_arrival(&self) -> u64 {
        self.arrivals.peek().map_or(NEVER, |first| first.0)
    }

    #[inline(always)]
    pub fn enter(&mut self) {
        self.left -= 1;
    }

    #[inline(always)]
    pub fn issued(&mut self, now: u64, done_at: u64) {
        if self.is_limited && done_at > now + self.hit_cycles && done_at != NEVER {
            self.arrivals.push(Reverse(done_at));
        } else {
            self.left += 1;
        }
    }

    /// For one that is squashed before it issues.
    #[inline(always)]
    pub fn leave(&mut self) {
        self.left += 1;
    }
}
