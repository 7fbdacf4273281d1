//! The branch target buffer. A second level, if there is one, takes what the first evicts.

use super::Source;
use crate::config;

/// A branch and its target. No branch is at address 0.
type Entry = (u64, u64);
const EMPTY: Entry = (0, 0);

/// Each set is in the order of last use.
struct Level {
    entries: Vec<Entry>,
    sets: usize,
    ways: usize,
}

impl Level {
    fn new(entries: u32, ways: u32) -> Level {
        Level { entries: vec![EMPTY; entries as usize], sets: (entries / ways) as usize, ways: ways as usize }
    }

    #[inline(always)]
    fn set(&self, pc: u64) -> std::ops::Range<usize> {
        // With several ways, aligned branches must not all meet in a few sets.
        let index = if self.ways == 1 { pc } else { pc ^ (pc >> 5) ^ (pc >> 12) } as usize;
        let set = if self.sets.is_power_of_two() { index & (self.sets - 1) } else { index % self.sets };
        set * self.ways..(set + 1) * self.ways
    }

    #[inline(always)]
    fn get(&self, pc: u64) -> Option<u64> {
        self.entries[self.set(pc)].iter().find(|entry| entry.0 == pc).map(|entry| entry.1)
    }

    /// Gives the entry that it replaces: the branch's own, or the oldest.
    #[inline(always)]
    fn insert(&mut self, new: Entry) -> Entry {
        let (set, mut moved) = (self.set(new.0), new);
        for entry in &mut self.entries[set] {
            std::mem::swap(entry, &mut moved);
            if moved.0 == new.0 {
                break;
            }
        }
        moved
    }

    fn take(&mut self, pc: u64) -> Option<u64> {
        let set = self.set(pc);
        let way = self.entries[set.clone()].iter().position(|entry| entry.0 == pc)?;
        let from_there = &mut self.entries[set][way..];
        let (_, target) = std::mem::replace(&mut from_there[0], EMPTY);
        from_there.rotate_left(1);
        Some(target)
    }
}

pub struct TargetBuffer {
    first: Level,
    second: Option<Level>,
}

impl TargetBuffer {
    pub fn new(config: &config::Branch) -> TargetBuffer {
        TargetBuffer {
            first: Level::new(config.btb_entries, config.btb_ways.min(config.btb_entries)),
            second: (config.btb2_entries != 0).then(|| Level::new(config.btb2_entries, config.btb_ways)),
        }
    }

    #[inline(always)]
    pub fn get(&self, pc: u64) -> Option<(u64, Source)> {
        let second = || Some((self.second.as_ref()?.get(pc)?, Source::SecondBtb));
        self.first.get(pc).map(|target| (target, Source::Btb)).or_else(second)
    }

    /// Gives the target that it had.
    #[inline(always)]
    pub fn set(&mut self, pc: u64, target: u64) -> Option<u64> {
        let replaced = self.first.insert((pc, target));
        if replaced.0 == pc {
            return Some(replaced.1);
        }
        let second = self.second.as_mut()?;
        let before = second.take(pc);
        if replaced != EMPTY {
            second.insert(replaced);
        }
        before
    }
}
