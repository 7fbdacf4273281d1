//! A tournament of local and global history, as in the Alpha 21264 and gem5's `TournamentBP`.

use super::{Branch, Direction, Targets};
use crate::config;

/// Two-bit saturating counters.
struct Votes(Vec<u8>);

impl Votes {
    fn new(index_bits: u32) -> Votes {
        Votes(vec![0; 1 << index_bits])
    }

    #[inline(always)]
    fn get(&self, history: u32) -> bool {
        self.0[history as usize & (self.0.len() - 1)] >= 2
    }

    #[inline(always)]
    fn learn(&mut self, history: u32, up: bool) {
        let at = history as usize & (self.0.len() - 1);
        self.0[at] = if up { (self.0[at] + 1).min(3) } else { self.0[at].saturating_sub(1) };
    }
}

#[derive(Clone, Copy, Default)]
pub struct Note {
    global_history: u32,
    local_history: u32,
    local_vote: bool,
    global_vote: bool,
}

pub struct Predictor {
    global_history: u32,
    local_histories: Vec<u32>,
    local: Votes,
    global: Votes,
    prefers_global: Votes,
}

impl Predictor {
    #[inline(always)]
    fn local_slot(&self, branch: Branch) -> usize {
        branch.pc as usize & (self.local_histories.len() - 1)
    }
}

impl Direction for Predictor {
    type Note = Note;
    const TARGETS: Targets = Targets::Table;

    fn new(config: &config::Branch, _: usize) -> Predictor {
        Predictor {
            global_history: 0,
            local_histories: vec![0; config.local_entries as usize],
            local: Votes::new(config.local_history_bits),
            global: Votes::new(config.global_history_bits),
            prefers_global: Votes::new(config.global_history_bits),
        }
    }

    #[inline(always)]
    fn predict(&self, branch: Branch) -> (bool, Note) {
        let global_history = self.global_history;
        if !branch.is_conditional {
            return (true, Note { global_history, ..Note::default() });
        }
        let local_history = self.local_histories[self.local_slot(branch)];
        let (local_vote, global_vote) = (self.local.get(local_history), self.global.get(global_history));
        let taken = if self.prefers_global.get(global_history) { global_vote } else { local_vote };
        (taken, Note { global_history, local_history, local_vote, global_vote })
    }

    #[inline(always)]
    fn advance(&mut self, branch: Branch, target: Option<u64>) {
        let taken = u32::from(target.is_some());
        self.global_history = (self.global_history << 1) | taken;
        if branch.is_conditional {
            let slot = self.local_slot(branch);
            self.local_histories[slot] = (self.local_histories[slot] << 1) | taken;
        }
    }

    #[inline(always)]
    fn wind_back(&mut self, branch: Branch, note: &Note) {
        self.global_history = note.global_history;
        if branch.is_conditional {
            let slot = self.local_slot(branch);
            self.local_histories[slot] = note.local_history;
        }
    }

    #[inline(always)]
    fn learn(&mut self, _: Branch, note: &Note, taken: bool) {
        self.local.learn(note.local_history, taken);
        self.global.learn(note.global_history, taken);
        if note.local_vote != note.global_vote {
            self.prefers_global.learn(note.global_history, note.global_vote == taken);
        }
    }
}
