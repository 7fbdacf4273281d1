//! Branch prediction. Histories and the return stack move at fetch, and are wound back on a squash.
//! Counters and targets learn at commit.

mod btb;
mod direction;
mod indirect;
mod loops;
mod path;
mod returns;

pub use direction::NAMES;

use crate::config;
use btb::TargetBuffer;
use direction::{Branch, Chosen};
use indirect::Indirect;
use returns::ReturnStack;
use wrongpath_uop::{Flow, Op};

/// One branch in flight. No other has its `slot` meanwhile.
#[derive(Clone, Copy)]
pub struct Site {
    pub slot: usize,
    pub op: Op,
    pub pc: u64,
    pub fall_through: u64,
}

/// Where a predicted target comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Btb,
    SecondBtb,
    /// A table that tells the targets of one branch apart by history.
    History,
    ReturnStack,
}

pub struct Prediction {
    pub taken: bool,
    pub target: Option<(u64, Source)>,
}

/// What a branch found when it was fetched, beside what the direction predictor keeps.
#[derive(Clone, Copy, Default)]
struct Note {
    stack: returns::Note,
    history: u32,
    /// Conditional, and in no target buffer, on a core that takes no notice of such a branch.
    is_unseen: bool,
}

pub struct Predictor {
    config: config::Branch,
    pc_shift: u32,
    direction: Chosen,
    targets: TargetBuffer,
    indirect: Indirect,
    stack: ReturnStack,
    notes: Box<[Note]>,
}

#[inline(always)]
fn is_conditional(op: Op) -> bool {
    matches!(op, Op::BranchIf(_) | Op::BranchBits { .. })
}

impl Predictor {
    pub fn new(config: &config::Branch, pc_shift: u32, slots: usize) -> Predictor {
        let direction = Chosen::new(config, slots);
        Predictor {
            config: config.clone(),
            pc_shift,
            targets: TargetBuffer::new(config),
            indirect: Indirect::new(config, direction.targets(), slots),
            stack: ReturnStack::new(config.ras_entries),
            notes: vec![Note::default(); slots].into(),
            direction,
        }
    }

    /// Nothing may be in flight.
    pub fn forget(&mut self) {
        *self = Predictor::new(&self.config, self.pc_shift, self.notes.len());
    }

    #[inline(always)]
    fn branch(&self, site: Site) -> Branch {
        let is_conditional = is_conditional(site.op) && !self.notes[site.slot].is_unseen;
        Branch { pc: site.pc >> self.pc_shift, is_conditional }
    }

    #[inline(always)]
    pub fn predict(&mut self, site: Site) -> Prediction {
        let pc = site.pc >> self.pc_shift;
        let target = match site.op {
            Op::JumpIndirect(Flow::Return) => Some((self.stack.top(), Source::ReturnStack)),
            Op::JumpIndirect(_) => {
                self.indirect.predict(pc).map(|to| (to, Source::History)).or_else(|| self.targets.get(pc))
            }
            _ => self.targets.get(pc),
        };
        let is_unseen = self.config.unseen_not_taken && target.is_none() && is_conditional(site.op);
        self.notes[site.slot] =
            Note { stack: self.stack.note(), history: self.indirect.history(), is_unseen };
        let branch = self.branch(site);
        let guess = self.direction.predict(site.slot, branch);
        Prediction { taken: if branch.is_conditional { guess } else { !is_unseen }, target }
    }

    /// Moves the histories and the return stack past a branch. `target` is where it goes if it is taken.
    #[inline(always)]
    pub fn advance(&mut self, site: Site, taken: bool, target: u64) {
        let (branch, target) = (self.branch(site), taken.then_some(target >> self.pc_shift));
        if taken || branch.is_conditional {
            self.direction.advance(branch, target);
            self.indirect.advance(branch.pc, target);
            self.stack.advance(site.op, site.fall_through);
        }
    }

    /// Undoes the latest [`Predictor::advance`].
    #[inline(always)]
    pub fn wind_back(&mut self, site: Site) {
        let note = self.notes[site.slot];
        self.direction.wind_back(site.slot, self.branch(site));
        self.indirect.wind_back(note.history);
        self.stack.wind_back(site.op, note.stack);
    }

    #[inline(always)]
    pub fn learn(&mut self, site: Site, taken: bool, next_pc: u64) {
        let branch = self.branch(site);
        if branch.is_conditional {
            self.direction.learn(site.slot, branch, taken);
        }
        if taken && site.op != Op::JumpIndirect(Flow::Return) {
            let before = self.targets.set(branch.pc, next_pc);
            if matches!(site.op, Op::JumpIndirect(_)) {
                self.indirect.learn(branch.pc, self.notes[site.slot].history, before, next_pc);
            }
        }
    }

    /// All that a branch does here from fetch to commit, when its target is known beforehand.
    #[inline(always)]
    pub fn follow(&mut self, site: Site, target: u64) {
        let taken = !is_conditional(site.op) || target != site.fall_through;
        self.predict(site);
        self.advance(site, taken, target);
        self.learn(site, taken, target);
    }
}
