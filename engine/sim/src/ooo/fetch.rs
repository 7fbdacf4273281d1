//! Fetch: follows the predicted path through decoded blocks, up to one taken branch a cycle.

use super::OutOfOrderCore;
use super::entry::Entry;
use crate::config::{LINE_BYTES, Machine};
use crate::{Cause, Fault, Guest, Intent, NEVER, Observer, Registers, System};
use wrongpath_uop::{Flow, Op, Uop};

pub struct FrontEnd {
    /// Fetch does nothing before this cycle. `NEVER` while it waits for a commit or a squash.
    pub resume_at: u64,
    /// The micro-ops that fit between fetch and dispatch.
    pub capacity: u32,
    call_cycles: u32,
    /// Where the current block starts, or the next one if there is none.
    pc: u64,
    phys: u64,
    page: u32,
    /// What is left of the current block.
    next: u32,
    end: u32,
    /// The line that it has in hand.
    line: u64,
}

impl FrontEnd {
    pub fn new(Machine { core, branch, .. }: &Machine) -> FrontEnd {
        // Enough to feed dispatch, even where it is wider than fetch because instructions split.
        let capacity = core.fetch_width.max(core.width) * (core.frontend_cycles + 1);
        let call_cycles = branch.call_cycles;
        FrontEnd {
            resume_at: NEVER,
            capacity,
            call_cycles,
            pc: 0,
            phys: 0,
            page: 0,
            next: 0,
            end: 0,
            line: NEVER,
        }
    }

    #[inline(always)]
    pub fn redirect(&mut self, pc: u64, at: u64) {
        (self.pc, self.next, self.line, self.resume_at) = (pc, self.end, NEVER, at);
    }
}

impl OutOfOrderCore {
    #[inline(always)]
    pub(super) fn fetch<S: System>(&mut self, guest: &mut Guest<S>, observer: &mut impl Observer) -> bool {
        let (now, before) = (guest.now, self.flight.tail);
        let full = self.dispatched + u64::from(self.front.capacity);
        let mut left = self.config.fetch_width;
        while left != 0 && self.front.resume_at <= now && self.flight.tail < full {
            if self.front.next == self.front.end && !self.open_block(guest, observer) {
                break;
            }
            let uop = &guest.code.uops[self.front.next as usize];
            let phys = self.front.phys + u64::from(uop.offset);
            if phys / LINE_BYTES != self.front.line {
                self.front.line = phys / LINE_BYTES;
                observer.accessing(self.front.pc.wrapping_add(uop.offset.into()));
                self.front.resume_at = self.memory.fetch(observer, phys, now);
                if self.front.resume_at > now {
                    break;
                }
            }
            let fall_through = self.admit(uop, self.front.pc.wrapping_add(uop.offset.into()), now).next_pc;
            left -= u32::from(uop.last);
            self.front.next += 1;
            if self.front.next == self.front.end {
                self.front.pc = fall_through;
                if uop.op.is_branch() {
                    self.predict(now);
                } else if uop.op.stops_fetch() {
                    self.front.resume_at = NEVER;
                }
            }
        }
        if observer.traces() {
            (before..self.flight.tail).for_each(|position| observer.fetched(position, now));
        }
        self.flight.tail != before
    }

    #[inline(always)]
    fn admit(&mut self, uop: &Uop, pc: u64, now: u64) -> &mut Entry {
        let entry = self.flight.push();
        // An assignment would go through the stack field by field, and stall the host.
        std::slice::from_mut(&mut entry.uop).copy_from_slice(std::slice::from_ref(uop));
        entry.pc = pc;
        entry.page = self.front.page;
        entry.next_pc = pc.wrapping_add(uop.length.into());
        entry.entered_at = now;
        entry.fault = None;
        entry
    }

    /// Finds the block at the fetch address, unless the TLB makes it wait or refuses.
    #[inline(always)]
    fn open_block<S: System>(&mut self, guest: &mut Guest<S>, observer: &mut impl Observer) -> bool {
        let pc = self.front.pc;
        observer.accessing(pc);
        let (phys, known_at) = self.memory.translate(guest, observer, pc, Intent::Fetch, false);
        let found = phys
            .and_then(|page| if guest.ram.contains(page.0) { Ok(page) } else { Err(Cause::Bus) })
            .map_err(|cause| Fault { address: pc, intent: Intent::Fetch, cause })
            .and_then(|(phys, guarded)| {
                let guard = guarded.then(|| self.latest_branch_type(&guest.registers));
                Ok((phys, guest.block(pc, phys, guard)?))
            });
        match found {
            Ok((phys, block)) => {
                self.front.page = guest.ram.page_index(phys) as u32;
                (self.front.phys, self.front.next, self.front.end) = (phys, block.start, block.end);
                self.front.resume_at = known_at;
                known_at <= guest.now
            }
            Err(Fault { address, intent, cause }) => {
                // A stand-in carries the fault to commit, if this path turns out to be the right one.
                let stand_in = Uop { first: true, last: true, ..Uop::new(Op::Nop) };
                let entry = self.admit(&stand_in, pc, known_at.max(guest.now));
                (entry.fault, entry.next_pc) = (Some((intent, cause)), address);
                self.front.resume_at = NEVER;
                false
            }
        }
    }

    /// That of the instruction before the fetch address, on the predicted path.
    fn latest_branch_type(&self, registers: &Registers) -> u8 {
        if self.flight.len() == 0 {
            registers.branch_type
        } else {
            self.flight[self.flight.tail - 1].uop.branch_type()
        }
    }

    /// Whether anything that has yet to commit comes from this page.
    pub(super) fn fetched_from(&self, page: usize) -> bool {
        (self.front.next != self.front.end && self.front.page as usize == page)
            || (self.flight.head..self.flight.tail)
                .any(|position| self.flight[position].page as usize == page)
    }

    /// Predicts the branch that was just fetched.
    #[inline(always)]
    fn predict(&mut self, now: u64) {
        let position = self.flight.tail - 1;
        let entry = &mut self.flight[position];
        let op = entry.uop.op;
        let (prediction, target) = self.predictor.predict(op, entry.pc);
        entry.prediction = prediction;
        self.predictor.advance(op, entry.pc, entry.next_pc, prediction.taken);
        if !prediction.taken {
            return;
        }
        let (target, bubble) = match op {
            // With no target to go to, it runs straight on.
            Op::JumpIndirect(_) => (target.unwrap_or(entry.next_pc), 0),
            _ if target == Some(entry.uop.imm) => (entry.uop.imm, 0),
            // The decoder, halfway down the front end, supplies a direct branch's target.
            _ => (entry.uop.imm, self.config.frontend_cycles / 2),
        };
        let cycles = match op {
            Op::Jump(flow) | Op::JumpIndirect(flow) if flow != Flow::Plain => self.front.call_cycles,
            _ => 1,
        };
        entry.next_pc = target;
        self.front.redirect(target, now + u64::from(cycles + bubble));
    }
}
