//! Rename and dispatch: in order, while the ROB, the queues and the register files have room.

use super::OutOfOrderCore;
use super::entry::{Load, Store};
use super::rename::Physical;
use crate::{Limit, NEVER, Observer};
use wrongpath_uop::{Op, Ordering, Reg, Unit, Uop};

impl OutOfOrderCore {
    #[inline(always)]
    pub(super) fn dispatch(&mut self, observer: &mut impl Observer, now: u64) -> bool {
        let before = self.dispatched;
        let end = self.flight.tail.min(before + u64::from(self.config.width));
        self.limit = Limit::Resolution;
        while self.dispatched < end {
            let entry = &self.flight[self.dispatched];
            if entry.entered_at + u64::from(self.config.frontend_cycles) > now {
                break;
            }
            if let Some(limit) = self.lacks(&entry.uop) {
                self.limit = limit;
                break;
            }
            self.dispatch_one(observer, now);
            self.dispatched += 1;
        }
        self.dispatched != before
    }

    /// What a micro-op must wait for before it can be dispatched.
    #[inline(always)]
    pub(super) fn lacks(&self, uop: &Uop) -> Option<Limit> {
        let config = &self.config;
        let is_serial = uop.on_system_register && self.costs.serial_system_registers;
        if self.barriers.holding || (is_serial && self.dispatched != self.flight.head) {
            Some(Limit::Barrier)
        } else if self.dispatched - self.flight.head == config.rob_entries.into() {
            Some(Limit::Rob)
        } else if self.queued == config.iq_entries && self.queues(uop.unit) {
            Some(Limit::Iq)
        } else if uop.unit == Unit::Load && self.loads.len() == config.lq_entries.into() {
            Some(Limit::Lq)
        } else if uop.unit == Unit::Store && self.stores.len() == config.sq_entries.into() {
            Some(Limit::Sq)
        } else if !self.registers.has_room(uop.dests()) {
            Some(Limit::Registers)
        } else {
            None
        }
    }

    /// Whether a micro-op for this unit passes through the issue queue.
    #[inline(always)]
    fn queues(&self, unit: Unit) -> bool {
        match unit {
            Unit::Nothing | Unit::Commit => false,
            Unit::Move => !self.config.move_elimination,
            _ => true,
        }
    }

    #[inline(always)]
    fn dispatch_one(&mut self, observer: &mut impl Observer, now: u64) {
        let position = self.dispatched;
        let slot = self.flight.slot(position);
        let queued = self.queues(self.flight[position].uop.unit);
        let earliest = now + u64::from(self.config.issue_cycles);
        let entry = &mut self.flight[position];
        let [a, b, c] = entry.uop.sources.map(|reg| self.registers.lookup(reg));
        entry.sources = [a, b, c];
        for (at, reg) in entry.uop.dests().into_iter().enumerate() {
            entry.dests[at] = Physical::SINK;
            if reg != Reg::SINK {
                (entry.dests[at], entry.replaced[at]) = self.registers.allocate(reg);
                self.scheduler.reset(entry.dests[at].index());
            }
        }
        entry.entered_at = now;
        (entry.load, entry.store) = (self.loads.tail, self.stores.tail);
        (entry.done_at, entry.float_exceptions, entry.mispredicted) = (NEVER, 0, false);
        entry.queued = queued;
        self.queued += u32::from(entry.queued);

        match entry.uop.unit {
            Unit::Nothing => entry.done_at = now + 1,
            Unit::Move if !queued => self.eliminate_move(slot, now),
            Unit::Commit => match entry.uop.op {
                Op::Barrier(kind) => self.dispatch_barrier(observer, kind, now),
                Op::System(Ordering::TagOverride) => self.tag_overrides.push_back(position),
                _ => {}
            },
            // A store's address does not wait for its data.
            Unit::Store => {
                let (store, writes) =
                    (self.stores.tail, matches!(entry.uop.op, Op::Store(_) | Op::StorePart));
                let tags = if let Op::StoreTags(access) = entry.uop.op { Some(access) } else { None };
                *self.stores.push() = Store { pc: entry.pc, writes, tags, data: c, ..Store::default() };
                self.scheduler.reset(self.address_signal(store));
                self.scheduler.reset(self.drain_signal(store));
                self.scheduler.wait(slot, [a.index(), b.index()], earliest, now);
            }
            unit => {
                if unit == Unit::Load {
                    *self.loads.push() = Load { rob_position: position, ..Load::default() };
                }
                self.scheduler.wait(slot, [a.index(), b.index(), c.index()], earliest, now);
            }
        }
    }
}
