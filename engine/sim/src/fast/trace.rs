//! What the functional core tells whoever follows its path. The unit type follows nothing, at no cost.

use crate::code::Block;
use crate::guest::Sequel;
use crate::{Guest, Registers, System};
use rustc_hash::FxHashMap;
use std::num::NonZeroU64;
use wrongpath_uop::{Op, Unit, Uop, address};

#[allow(unused_variables)]
pub(crate) trait Trace {
    /// Whether each block is cut down to its first instruction.
    const STEPS: bool = false;

    /// This block is about to run.
    #[inline(always)]
    fn block<S: System>(&mut self, guest: &Guest<S>, block: Block, phys: u64) {}

    /// So is this micro-op of it.
    #[inline(always)]
    fn uop(&mut self, uop: &Uop, registers: &Registers) {}

    /// Micro-ops have run, and the context is still theirs. If they end the block, this is where it leads.
    #[inline(always)]
    fn ran<S: System>(&mut self, guest: &Guest<S>, target: Option<u64>) {}

    /// A system operation has run.
    #[inline(always)]
    fn sequel(&mut self, sequel: &Sequel) {}

    /// So many instructions of the latest block have committed.
    #[inline(always)]
    fn committed(&mut self, instructions: u64) {}

    /// The time that so many instructions take.
    #[inline(always)]
    fn cycles(&mut self, instructions: u64) -> u64 {
        instructions
    }
}

impl Trace for () {}

pub(crate) struct SingleStep;

impl Trace for SingleStep {
    const STEPS: bool = true;
}

/// Several instructions for each cycle.
pub struct Pace {
    instructions_per_cycle: NonZeroU64,
    /// Those that have not yet filled a cycle.
    rest: u64,
}

impl Pace {
    pub fn new(instructions_per_cycle: NonZeroU64) -> Pace {
        Pace { instructions_per_cycle, rest: 0 }
    }
}

impl Trace for Pace {
    #[inline(always)]
    fn cycles(&mut self, instructions: u64) -> u64 {
        let due = self.rest + instructions;
        self.rest = due % self.instructions_per_cycle;
        due / self.instructions_per_cycle
    }
}

/// The access that a micro-op is about to make, and its address, if it is one that does.
#[inline(always)]
pub(crate) fn accessed(uop: &Uop, registers: &Registers) -> Option<(Op, u64)> {
    if !matches!(uop.unit, Unit::Load | Unit::Store) {
        return None;
    }
    let (base, index) = (registers.get(uop.sources[0]), registers.get(uop.sources[1]));
    Some((uop.sized(index)?, address(uop, base, index)))
}

/// A basic-block vector: the instructions that each block has run.
#[derive(Default)]
pub struct BlockCounts {
    /// By virtual and physical address, since two programs may be linked at the same place.
    places: FxHashMap<(u64, u64), usize>,
    counts: Vec<u64>,
    latest: usize,
}

impl BlockCounts {
    /// Each block that ran since the last call, and its count. Blocks are numbered from 1, as first seen.
    pub fn take(&mut self) -> impl Iterator<Item = (usize, u64)> {
        (1..).zip(self.counts.iter_mut().map(std::mem::take)).filter(|&(_, count)| count != 0)
    }
}

impl Trace for BlockCounts {
    #[inline(always)]
    fn block<S: System>(&mut self, guest: &Guest<S>, _: Block, phys: u64) {
        self.latest = *self.places.entry((guest.registers.pc, phys)).or_insert_with(|| {
            self.counts.push(0);
            self.counts.len() - 1
        });
    }

    #[inline(always)]
    fn committed(&mut self, instructions: u64) {
        if instructions != 0 {
            self.counts[self.latest] += instructions;
        }
    }
}
