//! Functional warming: the functional core runs, and this core's caches, TLBs and branch predictor follow it.

use super::OutOfOrderCore;
use crate::code::Block;
use crate::fast::{Trace, accessed};
use crate::guest::Sequel;
use crate::predictor::Site;
use crate::{Event, FastCore, Guest, Observer, Registers, System};
use wrongpath_uop::{Op, Uop};

impl OutOfOrderCore {
    /// As [`FastCore::run`].
    pub fn warm<S: System>(
        &mut self,
        fast_core: &mut FastCore,
        guest: &mut Guest<S>,
        observer: &mut impl Observer,
        until: u64,
    ) -> Event {
        self.untimed(|core| {
            let mut warming = Warming { core, pc: 0, accesses: Vec::new(), branch: None };
            fast_core.run_traced(guest, observer, &mut warming, until)
        })
    }

    /// Fills the caches as [`crate::LineHistory::lines`] says.
    pub fn recall(&mut self, lines: &[u64]) {
        self.untimed(|core| lines.iter().for_each(|&line| core.memory.warm_line(line)));
    }

    /// Nothing may be in flight, and no counter moves.
    fn untimed<T>(&mut self, warm: impl FnOnce(&mut OutOfOrderCore) -> T) -> T {
        assert!(self.must_restart, "the core is running");
        let counters = self.memory.counters.clone();
        let result = warm(self);
        self.memory.counters = counters;
        self.memory.settle();
        result
    }
}

struct Warming<'a> {
    core: &'a mut OutOfOrderCore,
    /// Of the block.
    pc: u64,
    /// The operation, its instruction's address, and the address that it accesses.
    accesses: Vec<(Op, u64, u64)>,
    branch: Option<Uop>,
}

impl Trace for Warming<'_> {
    #[inline(always)]
    fn block<S: System>(&mut self, guest: &Guest<S>, block: Block, phys: u64) {
        self.pc = guest.registers.pc;
        self.core.memory.warm_code(guest, block, phys);
    }

    #[inline(always)]
    fn uop(&mut self, uop: &Uop, registers: &Registers) {
        if let Some((op, address)) = accessed(uop, registers) {
            self.accesses.push((op, self.pc.wrapping_add(uop.offset.into()), address));
        } else if uop.op.is_branch() {
            self.branch = Some(*uop);
        }
    }

    #[inline(always)]
    fn ran<S: System>(&mut self, guest: &Guest<S>, target: Option<u64>) {
        for (op, pc, address) in self.accesses.drain(..) {
            self.core.memory.warm_data(guest, op, pc, address);
        }
        if let (Some(uop), Some(target)) = (self.branch.take(), target) {
            let pc = self.pc.wrapping_add(uop.offset.into());
            let fall_through = pc.wrapping_add(uop.length.into());
            self.core.predictor.follow(Site { slot: 0, op: uop.op, pc, fall_through }, target);
        }
    }

    fn sequel(&mut self, sequel: &Sequel) {
        match sequel {
            Sequel::Invalidate(scope) => self.core.memory.invalidate(*scope),
            Sequel::EmptyInstructionCache => self.core.memory.empty_instruction_cache(),
            Sequel::Forget(predictions) => self.core.forget(*predictions),
            _ => {}
        }
    }
}
