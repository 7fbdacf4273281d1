//! Branch prediction: a tournament of local and global history for directions, a target buffer, and
//! a return stack. Histories and the stack move at fetch, and are wound back on a squash. Counters
//! and targets learn at commit.

use crate::config::Branch;
use wrongpath_uop::{Flow, Op};

/// What one branch found when it was fetched: enough to wind it back, and to learn from it.
#[derive(Clone, Copy, Default)]
pub struct Prediction {
    /// The entry of the return stack that a call overwrote.
    overwritten: u64,
    global_history: u32,
    local_history: u32,
    stack_top: u16,
    local_vote: bool,
    global_vote: bool,
    /// Predicted at fetch, and corrected when it executes.
    pub taken: bool,
}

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

/// A direct-mapped table from a branch's address to its target.
struct Targets(Vec<(u64, u64)>);

impl Targets {
    #[inline(always)]
    fn get(&self, index: u64, pc: u64) -> Option<u64> {
        let (tag, target) = self.0[index as usize & (self.0.len() - 1)];
        (tag == pc).then_some(target)
    }

    #[inline(always)]
    fn set(&mut self, index: u64, pc: u64, target: u64) {
        let at = index as usize & (self.0.len() - 1);
        self.0[at] = (pc, target);
    }
}

/// Indirect jumps first try a table of so many entries, indexed with the global history too.
const INDIRECT_ENTRIES: usize = 512;

pub struct Predictor {
    pc_shift: u32,
    global_history: u32,
    local_histories: Vec<u32>,
    local: Votes,
    global: Votes,
    prefers_global: Votes,
    targets: Targets,
    indirect: Targets,
    stack: Vec<u64>,
    stack_top: usize,
}

#[inline(always)]
fn is_conditional(op: Op) -> bool {
    matches!(op, Op::BranchIf(_) | Op::BranchBits { .. })
}

#[inline(always)]
fn is_call(op: Op) -> bool {
    matches!(op, Op::Jump(Flow::Call) | Op::JumpIndirect(Flow::Call))
}

impl Predictor {
    pub fn new(config: &Branch, pc_shift: u32) -> Predictor {
        Predictor {
            pc_shift,
            global_history: 0,
            local_histories: vec![0; config.local_entries as usize],
            local: Votes::new(config.local_history_bits),
            global: Votes::new(config.global_history_bits),
            prefers_global: Votes::new(config.global_history_bits),
            targets: Targets(vec![(0, 0); config.btb_entries as usize]),
            indirect: Targets(vec![(0, 0); INDIRECT_ENTRIES]),
            stack: vec![0; config.ras_entries as usize],
            stack_top: 0,
        }
    }

    pub fn forget(&mut self) {
        self.global_history = 0;
        self.local_histories.fill(0);
        [&mut self.local, &mut self.global, &mut self.prefers_global]
            .into_iter()
            .for_each(|votes| votes.0.fill(0));
        [&mut self.targets, &mut self.indirect].into_iter().for_each(|targets| targets.0.fill((0, 0)));
        self.stack.fill(0);
    }

    #[inline(always)]
    fn local_slot(&self, pc: u64) -> usize {
        (pc >> self.pc_shift) as usize & (self.local_histories.len() - 1)
    }

    #[inline(always)]
    fn above_top(&self) -> usize {
        if self.stack_top + 1 == self.stack.len() { 0 } else { self.stack_top + 1 }
    }

    /// The direction, and the target if any table has one.
    #[inline(always)]
    pub fn predict(&self, op: Op, pc: u64) -> (Prediction, Option<u64>) {
        let mut prediction = Prediction {
            overwritten: self.stack[self.above_top()],
            global_history: self.global_history,
            stack_top: self.stack_top as u16,
            taken: true,
            ..Prediction::default()
        };
        if is_conditional(op) {
            prediction.local_history = self.local_histories[self.local_slot(pc)];
            prediction.local_vote = self.local.get(prediction.local_history);
            prediction.global_vote = self.global.get(self.global_history);
            let global = self.prefers_global.get(self.global_history);
            prediction.taken = if global { prediction.global_vote } else { prediction.local_vote };
        }
        let index = pc >> self.pc_shift;
        let target = match op {
            Op::JumpIndirect(Flow::Return) => Some(self.stack[self.stack_top]),
            Op::JumpIndirect(_) => {
                self.indirect.get(index ^ u64::from(self.global_history), pc).or(self.targets.get(index, pc))
            }
            _ => self.targets.get(index, pc),
        };
        (prediction, target)
    }

    /// Moves the histories and the return stack past a branch.
    #[inline(always)]
    pub fn advance(&mut self, op: Op, pc: u64, fall_through: u64, taken: bool) {
        self.global_history = (self.global_history << 1) | u32::from(taken);
        if is_conditional(op) {
            let slot = self.local_slot(pc);
            self.local_histories[slot] = (self.local_histories[slot] << 1) | u32::from(taken);
        } else if is_call(op) {
            self.stack_top = self.above_top();
            self.stack[self.stack_top] = fall_through;
        } else if op == Op::JumpIndirect(Flow::Return) {
            self.stack_top = self.stack_top.checked_sub(1).unwrap_or(self.stack.len() - 1);
        }
    }

    /// All that a branch does here from fetch to commit, when its target is known beforehand.
    #[inline(always)]
    pub fn follow(&mut self, op: Op, pc: u64, fall_through: u64, target: u64) {
        let taken = !is_conditional(op) || target != fall_through;
        let outcome = Prediction { taken, ..self.predict(op, pc).0 };
        self.advance(op, pc, fall_through, taken);
        self.learn(op, pc, &outcome, target);
    }

    /// Undoes the latest [`Predictor::advance`].
    #[inline(always)]
    pub fn wind_back(&mut self, op: Op, pc: u64, prediction: &Prediction) {
        self.global_history = prediction.global_history;
        if is_conditional(op) {
            let slot = self.local_slot(pc);
            self.local_histories[slot] = prediction.local_history;
        } else if is_call(op) {
            self.stack[self.stack_top] = prediction.overwritten;
        }
        self.stack_top = prediction.stack_top.into();
    }

    #[inline(always)]
    pub fn learn(&mut self, op: Op, pc: u64, outcome: &Prediction, next_pc: u64) {
        if is_conditional(op) {
            self.local.learn(outcome.local_history, outcome.taken);
            self.global.learn(outcome.global_history, outcome.taken);
            if outcome.local_vote != outcome.global_vote {
                self.prefers_global.learn(outcome.global_history, outcome.global_vote == outcome.taken);
            }
        }
        if outcome.taken && op != Op::JumpIndirect(Flow::Return) {
            let index = pc >> self.pc_shift;
            self.targets.set(index, pc, next_pc);
            if matches!(op, Op::JumpIndirect(_)) {
                self.indirect.set(index ^ u64::from(outcome.global_history), pc, next_pc);
            }
        }
    }
}
