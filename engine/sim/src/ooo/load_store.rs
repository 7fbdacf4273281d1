//! The load and store queues: translation, forwarding, bypass of stores with unknown addresses, and
//! the replay when such a bypass was wrong.

use super::OutOfOrderCore;
use super::entry::{LoadState, StoreState};
use super::issue::Replay;
use crate::ram::low_bytes;
use crate::{Cause, Counter, Guest, Intent, Observer, Span, System, Trigger};
use wrongpath_uop::Op;

impl OutOfOrderCore {
    // The scheduler's signals are the physical registers, and then two for each store.
    #[inline(always)]
    pub(super) fn address_signal(&self, store: u64) -> usize {
        self.registers.count() + 2 * self.stores.slot(store)
    }

    #[inline(always)]
    pub(super) fn drain_signal(&self, store: u64) -> usize {
        self.address_signal(store) + 1
    }

    /// Frees the entries of committed stores that the cache has taken.
    #[inline(always)]
    pub(super) fn drain_stores(&mut self, now: u64) {
        while self.stores.head < self.committed_stores && self.stores[self.stores.head].drained_at <= now {
            self.stores.head += 1;
        }
    }

    /// Translates an access, and says when the answer is there. A fault is left in the ROB entry.
    #[inline(always)]
    fn locate<S: System>(
        &mut self,
        guest: &Guest<S>,
        observer: &mut impl Observer,
        position: u64,
        address: u64,
        intent: Intent,
    ) -> (Option<Span>, u64) {
        let entry = &mut self.flight[position];
        let access = entry.uop.op.access();
        let mut known_at = guest.now;
        let located = if address as u8 & access.alignment_mask != 0 {
            Err((address, Cause::Misaligned))
        } else {
            Span::locate(address, access.bytes, |part| {
                let (phys, at) = self.memory.translate(guest, observer, part, intent, access.unprivileged);
                known_at = known_at.max(at);
                phys.map_err(|cause| (part, cause))
            })
        };
        match located {
            Err((address, cause)) if entry.uop.op != Op::Prefetch => {
                (entry.fault, entry.next_pc) = (Some((intent, cause)), address);
            }
            _ => {}
        }
        (located.ok(), known_at)
    }

    /// A load that faults forwards nothing: what depends on it never runs.
    #[inline(always)]
    pub(super) fn execute_load<S: System>(
        &mut self,
        guest: &Guest<S>,
        observer: &mut impl Observer,
        position: u64,
        address: u64,
    ) -> Result<u64, Replay> {
        let (now, place) = (guest.now, self.flight[position].load);
        if self.loads[place].state == LoadState::Waiting {
            let intent = Intent::of_load(self.flight[position].uop.op.access());
            let (span, known_at) = self.locate(guest, observer, position, address, intent);
            let Some(span) = span else { return Ok(known_at + 1) };
            let load = &mut self.loads[place];
            (load.state, load.span, load.address) = (LoadState::Translated, span, address);
            if known_at > now {
                return Err(Replay::At(known_at));
            }
        }
        let (span, pc) = (self.loads[place].span, self.flight[position].pc);
        if self.flight[position].uop.op == Op::Prefetch {
            if guest.in_ram(&span) {
                // A hint is dropped if no MSHR is free.
                let _ = self.memory.load(observer, pc, &span, now);
            }
            return Ok(now + 1);
        }
        if !guest.in_ram(&span) {
            self.loads[place].state = LoadState::Device;
            return Ok(now + 1);
        }

        let forwarded = self.search_stores(guest, position, &span)?;
        let (raw, done_at) = match forwarded {
            Some((_, raw)) => (raw, now + self.memory.l1d_latency_cycles()),
            None => (guest.read_ram(&span), self.memory.load(observer, pc, &span, now).map_err(Replay::At)?),
        };
        let load = &mut self.loads[place];
        (load.state, load.watched) = (LoadState::Executed, observer.watches(&span));
        load.forwarded_from = forwarded.map(|(store, _)| store);
        let entry = &self.flight[position];
        self.registers.set(entry.dests[0], entry.uop.loaded(raw));
        self.scheduler.fire(entry.dests[0].index(), done_at, now);
        Ok(done_at)
    }

    /// Looks through the older stores, youngest first, for one to take the load's bytes from.
    #[inline(always)]
    fn search_stores<S: System>(
        &mut self,
        guest: &Guest<S>,
        position: u64,
        span: &Span,
    ) -> Result<Option<(u64, u128)>, Replay> {
        let entry = &self.flight[position];
        let may_bypass = self.config.store_bypass && guest.context.store_bypass;
        for place in (self.stores.head..entry.store).rev() {
            let store = &mut self.stores[place];
            if !store.writes {
                continue;
            }
            if matches!(store.state, StoreState::Waiting | StoreState::Translating) {
                if !may_bypass || self.store_sets.together(entry.pc, store.pc) {
                    return Err(Replay::After(self.address_signal(place)));
                }
                store.passed = true;
            } else if store.span.overlaps(span) {
                // A store that covers only part of the load must reach the cache first.
                let Some(offset) = store.span.offset_of(span) else {
                    return Err(Replay::After(self.drain_signal(place)));
                };
                let value = match store.state {
                    // The system may have written there since, without a store.
                    StoreState::Committed => guest.read_ram(span),
                    _ if self.scheduler.signal_at(store.data.index()) <= guest.now => {
                        low_bytes(self.registers.get(store.data) >> (8 * offset), span.bytes)
                    }
                    _ => return Err(Replay::After(store.data.index())),
                };
                return Ok(Some((place, value)));
            }
        }
        Ok(None)
    }

    /// Resolves the address of a store, or of cache maintenance. The rest happens at commit.
    #[inline(always)]
    pub(super) fn execute_store<S: System>(
        &mut self,
        guest: &Guest<S>,
        observer: &mut impl Observer,
        position: u64,
        address: u64,
    ) -> Result<u64, Replay> {
        let (now, place) = (guest.now, self.flight[position].store);
        if self.stores[place].state == StoreState::Waiting {
            let intent = if self.stores[place].writes { Intent::Write } else { Intent::Maintain };
            let (span, known_at) = self.locate(guest, observer, position, address, intent);
            let Some(span) = span else { return Ok(known_at + 1) };
            let store = &mut self.stores[place];
            (store.state, store.span, store.address) = (StoreState::Translating, span, address);
            if known_at > now {
                return Err(Replay::At(known_at));
            }
        }
        self.stores[place].state = StoreState::Resolved;
        self.scheduler.fire(self.address_signal(place), now + 1, now);
        if self.stores[place].passed {
            self.check_order(observer, position, now);
        }
        Ok(now + 1)
    }

    /// Replays from the oldest load that passed this store, and so read stale bytes.
    #[inline(always)]
    fn check_order(&mut self, observer: &mut impl Observer, position: u64, now: u64) {
        let entry = &self.flight[position];
        let store = &self.stores[entry.store];
        let stale = (entry.load..self.loads.tail).map(|place| &self.loads[place]).find(|load| {
            load.state == LoadState::Executed
                && load.span.overlaps(&store.span)
                && load.forwarded_from.is_none_or(|source| source < entry.store)
        });
        let Some(load) = stale else { return };
        let (trigger, mut first) = (load.rob_position, load.rob_position);
        let pc = self.flight[first].pc;
        while !self.flight[first].uop.first {
            first -= 1;
        }
        self.store_sets.join(pc, store.pc);
        self.count(Counter::MemoryOrderViolations);
        self.report_window(observer, Trigger::StoreBypass, trigger, first, now + 1);
        self.squash(observer, first);
        self.front.redirect(pc, now + 1);
    }

    /// Writes the oldest store to memory, or does its cache maintenance. `None` if nothing answers.
    #[inline(always)]
    pub(super) fn commit_store<S: System>(
        &mut self,
        guest: &mut Guest<S>,
        observer: &mut impl Observer,
        op: Op,
    ) -> Option<()> {
        let (now, place) = (guest.now, self.committed_stores);
        let earlier_at = if self.stores.head < place { self.stores[place - 1].drained_at } else { 0 };
        let store = &mut self.stores[place];
        let done_at = if let Op::Line(op) = op {
            self.memory.maintain(observer, store.span.start, op, now)
        } else {
            guest.write(&store.span, self.registers.get(store.data))?;
            self.store_sets.count_store();
            self.memory.counters[Counter::Stores] += 1;
            if guest.in_ram(&store.span) {
                self.memory.store(observer, &store.span, now)
            } else {
                now + self.memory.latency_cycles()
            }
        };
        // Their misses overlap, but stores leave the queue in order.
        let drained_at = done_at.max(earlier_at);
        (store.state, store.drained_at) = (StoreState::Committed, drained_at);
        self.committed_stores += 1;
        self.scheduler.fire(self.drain_signal(place), drained_at, now);
        Some(())
    }
}
