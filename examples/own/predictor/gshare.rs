//! McFarling's gshare: counters of two bits, indexed by the branch's address and the latest directions.

use super::{Branch, Direction};
use crate::config;

pub struct Predictor {
    history: usize,
    counters: Vec<u8>,
}

impl Predictor {
    fn index(&self, branch: Branch, history: usize) -> usize {
        (branch.pc as usize ^ history) % self.counters.len()
    }
}

impl Direction for Predictor {
    /// The history as the branch found it.
    type Note = usize;

    fn new(config: &config::Branch, _in_flight: usize) -> Predictor {
        Predictor { history: 0, counters: vec![1; 1 << config.global_history_bits] }
    }

    fn predict(&self, branch: Branch) -> (bool, usize) {
        (self.counters[self.index(branch, self.history)] >= 2, self.history)
    }

    fn advance(&mut self, branch: Branch, target: Option<u64>) {
        if branch.is_conditional {
            self.history = (self.history << 1) | usize::from(target.is_some());
        }
    }

    fn wind_back(&mut self, _: Branch, &history: &usize) {
        self.history = history;
    }

    fn learn(&mut self, branch: Branch, &history: &usize, taken: bool) {
        let index = self.index(branch, history);
        let counter = &mut self.counters[index];
        *counter = if taken { 3.min(*counter + 1) } else { counter.saturating_sub(1) };
    }
}
