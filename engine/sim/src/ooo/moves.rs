//! What rename does by itself: eliminated moves, steps of the stack pointer, and renamed loads. None takes an
//! entry of an issue queue or a port, and its result is there as soon as its source is.

use super::OutOfOrderCore;
use super::rename::Physical;
use crate::NEVER;
use wrongpath_uop::{Op, Unit};

impl OutOfOrderCore {
    /// Gives when it is done, or `NEVER` until its source 0 has been computed.
    #[inline(always)]
    pub(super) fn eliminate_move(&mut self, slot: usize, now: u64) -> u64 {
        let source = self.flight[slot as u64].sources[0].index();
        match self.scheduler.signal_at(source) {
            NEVER => self.scheduler.follow(slot, source),
            _ => self.pass_on(slot, now),
        }
        self.flight[slot as u64].done_at
    }

    /// Those whose source has been computed in this cycle.
    #[inline(always)]
    pub(super) fn finish_moves(&mut self, now: u64) {
        while let Some(slot) = self.scheduler.next_follower() {
            self.pass_on(slot, now);
        }
    }

    #[inline(always)]
    fn pass_on(&mut self, slot: usize, now: u64) {
        let entry = &mut self.flight[slot as u64];
        let (source, [dest, cleared, _]) = (entry.sources[0], entry.dests);
        let (mut at, value) = (self.scheduler.signal_at(source.index()), self.registers.get(source));
        let result = match entry.uop.op {
            Op::Vector(_) => value,
            _ if entry.uop.unit == Unit::Load => {
                at = at.max(now + 1);
                entry.uop.loaded(value)
            }
            _ => entry.uop.narrow((value as u64).wrapping_add(entry.uop.imm)).into(),
        };
        self.registers.set(dest, result);
        self.scheduler.fire(dest.index(), at, now);
        if cleared != Physical::SINK {
            self.registers.set(cleared, 0);
            self.scheduler.fire(cleared.index(), at, now);
        }
        entry.done_at = at.max(now + 1);
    }
}
