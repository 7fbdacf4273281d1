//! The execution units: how many micro-ops of each kind may start in a cycle, and how long they take.

use crate::config::{Arm64Costs, Mte, Units};
use wrongpath_uop::Unit;

/// Five, rounded up to spare a check of the index.
const GROUPS: usize = 8;

/// By [`Unit`]: the ALUs, the multipliers, the vector units, and the ports for loads and for stores.
/// Dividers share the ports of the multipliers and of the vector units. Random tags and pointer codes use a
/// multiplier's.
const GROUP: [u8; Unit::Commit as usize + 1] = {
    let mut groups = [0; Unit::Commit as usize + 1];
    groups[Unit::Multiply as usize] = 1;
    groups[Unit::Divide as usize] = 1;
    groups[Unit::RandomTag as usize] = 1;
    groups[Unit::PointerCode as usize] = 1;
    groups[Unit::Vector as usize] = 2;
    groups[Unit::VectorMultiply as usize] = 2;
    groups[Unit::VectorDivide as usize] = 2;
    groups[Unit::Load as usize] = 3;
    groups[Unit::Store as usize] = 4;
    groups
};

#[inline(always)]
fn group(unit: Unit) -> usize {
    usize::from(GROUP[unit as usize]) % GROUPS
}

pub struct Ports {
    counts: [u32; GROUPS],
    left: [u32; GROUPS],
    /// By [`Unit`], for those that do not depend on memory.
    latency_cycles: [u32; 9],
    string_start_cycles: u32,
    /// Divisions and strings are not pipelined: when each port that one holds is free again, with its group.
    held: Vec<(u64, usize)>,
}

impl Ports {
    pub fn new(units: &Units, mte: &Mte, costs: &Arm64Costs) -> Ports {
        let Units { alu_count, multiply_count, vector_count, load_count, store_count, .. } = *units;
        let counts = [alu_count, multiply_count, vector_count, load_count, store_count, 0, 0, 0];
        let latency_cycles = [
            units.alu_latency_cycles,
            units.multiply_latency_cycles,
            units.divide_latency_cycles,
            units.vector_latency_cycles,
            units.vector_multiply_latency_cycles,
            units.vector_divide_latency_cycles,
            mte.irg_latency_cycles,
            costs.pac_latency_cycles,
            units.alu_latency_cycles,
        ];
        Ports {
            counts,
            left: counts,
            latency_cycles,
            string_start_cycles: units.string_start_cycles,
            held: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn open(&mut self, now: u64) {
        self.left = self.counts;
        if !self.held.is_empty() {
            self.held.retain(|&(free_at, _)| free_at > now);
            for &(_, group) in &self.held {
                self.left[group] -= 1;
            }
        }
    }

    #[inline(always)]
    pub fn is_free(&self, unit: Unit) -> bool {
        self.left[group(unit)] != 0
    }

    #[inline(always)]
    pub fn occupy(&mut self, unit: Unit, now: u64) {
        self.left[group(unit)] -= 1;
        if matches!(unit, Unit::Divide | Unit::VectorDivide) {
            self.held.push((now + self.latency_cycles(unit), group(unit)));
        }
    }

    /// The fixed cost of a fast string instruction holds a multiplier's port. Gives its end.
    pub fn start_string(&mut self, now: u64) -> u64 {
        let cycles = u64::from(self.string_start_cycles);
        self.held.push((now + cycles, group(Unit::Multiply)));
        now + cycles + self.latency_cycles(Unit::Multiply)
    }

    #[inline(always)]
    pub fn latency_cycles(&self, unit: Unit) -> u64 {
        self.latency_cycles[unit as usize].into()
    }
}
