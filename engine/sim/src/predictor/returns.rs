//! The return stack: a ring, so a deep chain of calls overwrites its oldest entries.

use wrongpath_uop::{Flow, Op};

#[derive(Clone, Copy, Default)]
pub struct Note {
    /// The entry that a call would overwrite.
    above_top: u64,
    top: u32,
}

pub struct ReturnStack {
    entries: Vec<u64>,
    top: usize,
}

#[inline(always)]
fn is_call(op: Op) -> bool {
    matches!(op, Op::Jump(Flow::Call) | Op::JumpIndirect(Flow::Call))
}

impl ReturnStack {
    pub fn new(entries: u32) -> ReturnStack {
        ReturnStack { entries: vec![0; entries as usize], top: 0 }
    }

    #[inline(always)]
    fn above_top(&self) -> usize {
        if self.top + 1 == self.entries.len() { 0 } else { self.top + 1 }
    }

    #[inline(always)]
    pub fn top(&self) -> u64 {
        self.entries[self.top]
    }

    #[inline(always)]
    pub fn note(&self) -> Note {
        Note { above_top: self.entries[self.above_top()], top: self.top as u32 }
    }

    #[inline(always)]
    pub fn advance(&mut self, op: Op, fall_through: u64) {
        if is_call(op) {
            self.top = self.above_top();
            self.entries[self.top] = fall_through;
        } else if op == Op::JumpIndirect(Flow::Return) {
            self.top = self.top.checked_sub(1).unwrap_or(self.entries.len() - 1);
        }
    }

    #[inline(always)]
    pub fn wind_back(&mut self, op: Op, note: Note) {
        if is_call(op) {
            self.entries[self.top] = note.above_top;
        }
        self.top = note.top as usize;
    }
}
