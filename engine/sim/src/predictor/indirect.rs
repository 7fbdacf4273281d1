//! The targets of indirect branches, where history tells them apart. The target buffer has the rest.

use super::direction::Targets;
use super::path::{Path, Reach};
use crate::config;

pub enum Indirect {
    /// Indexed by the branch and the latest directions.
    Table {
        entries: Vec<(u64, u64)>,
        history: u32,
    },
    Ittage(Ittage),
}

impl Indirect {
    pub fn new(config: &config::Branch, kind: Targets, in_flight: usize) -> Indirect {
        match kind {
            Targets::Table => {
                Indirect::Table { entries: vec![(0, 0); config.indirect_entries as usize], history: 0 }
            }
            Targets::Ittage => Indirect::Ittage(Ittage::new(config, in_flight)),
        }
    }

    #[inline(always)]
    pub fn history(&self) -> u32 {
        match self {
            Indirect::Table { history, .. } => *history,
            Indirect::Ittage(ittage) => ittage.path.position,
        }
    }

    #[inline(always)]
    pub fn wind_back(&mut self, to: u32) {
        match self {
            Indirect::Table { history, .. } => *history = to,
            Indirect::Ittage(ittage) => ittage.path.position = to,
        }
    }

    #[inline(always)]
    pub fn advance(&mut self, pc: u64, target: Option<u64>) {
        match (self, target) {
            (Indirect::Table { history, .. }, _) => *history = (*history << 1) | u32::from(target.is_some()),
            (Indirect::Ittage(ittage), Some(target)) => ittage.path.push(pc, target),
            (Indirect::Ittage(_), None) => {}
        }
    }

    pub fn predict(&self, pc: u64) -> Option<u64> {
        match self {
            Indirect::Table { entries, history } => {
                let (tag, target) = entries[(pc ^ u64::from(*history)) as usize % entries.len()];
                (tag == pc).then_some(target)
            }
            Indirect::Ittage(ittage) => ittage.look(pc, ittage.path.position).target,
        }
    }

    /// `buffered` is the target that the buffer had.
    pub fn learn(&mut self, pc: u64, history: u32, buffered: Option<u64>, target: u64) {
        match self {
            Indirect::Table { entries, .. } => {
                let at = (pc ^ u64::from(history)) as usize % entries.len();
                entries[at] = (pc, target);
            }
            Indirect::Ittage(ittage) => ittage.learn(pc, history, buffered, target),
        }
    }
}

const TABLES: usize = 6;
const SHORTEST: u32 = 1;
const SURE: u8 = 3;

#[derive(Clone, Copy, Default)]
struct Entry {
    target: u64,
    /// Odd in an entry that is in use.
    tag: u16,
    confidence: u8,
    is_useful: bool,
}

/// After Seznec, "A 64-Kbytes ITTAGE indirect branch predictor" (2011): tagged tables of targets, each
/// indexed with a longer path than the one before. The tables share their entries.
pub struct Ittage {
    path: Path,
    reaches: Vec<Reach>,
    entries: Vec<Entry>,
}

struct Found {
    /// For each table, the entry and the tag.
    places: [(usize, u16); TABLES],
    /// The matching table with the longest path, and the target of the next.
    provider: Option<usize>,
    alternative: Option<u64>,
    target: Option<u64>,
}

impl Ittage {
    fn new(config: &config::Branch, in_flight: usize) -> Ittage {
        Ittage {
            path: Path::new(config.path_length, in_flight),
            reaches: Reach::series(TABLES, SHORTEST, config.path_length),
            entries: vec![Entry::default(); config.indirect_entries as usize],
        }
    }

    fn look(&self, pc: u64, position: u32) -> Found {
        let places = std::array::from_fn(|table| {
            let hash = self.path.hash(position, self.reaches[table], pc ^ ((table as u64) << 56));
            (((u64::from(hash) * self.entries.len() as u64) >> 32) as usize, hash as u16 | 1)
        });
        let entry = |table: usize| self.entries[places[table].0];
        let mut matching = (0..TABLES).rev().filter(|&table| entry(table).tag == places[table].1);
        let (provider, alternative) = (matching.next(), matching.next().map(|table| entry(table).target));
        let target = provider.map(entry).map(|own| match alternative {
            Some(other) if own.confidence == 0 => other,
            _ => own.target,
        });
        Found { places, provider, alternative, target }
    }

    fn learn(&mut self, pc: u64, position: u32, buffered: Option<u64>, target: u64) {
        let found = self.look(pc, position);
        let mut was_known = false;
        if let Some(table) = found.provider {
            let entry = &mut self.entries[found.places[table].0];
            was_known = entry.target == target;
            if was_known {
                entry.confidence = SURE.min(entry.confidence + 1);
                entry.is_useful |= found.alternative.or(buffered) != Some(target);
            } else if entry.confidence == 0 {
                (entry.target, entry.is_useful) = (target, false);
            } else {
                entry.confidence -= 1;
            }
        }
        // A branch that has had one target, or none, needs no entry here.
        if was_known || found.target.or(buffered).is_none_or(|predicted| predicted == target) {
            return;
        }
        let longer = &found.places[found.provider.map_or(0, |table| table + 1)..];
        match longer.iter().find(|(at, _)| !self.entries[*at].is_useful) {
            Some(&(at, tag)) => self.entries[at] = Entry { target, tag, ..Entry::default() },
            None => longer.iter().for_each(|&(at, _)| self.entries[at].is_useful = false),
        }
    }
}
