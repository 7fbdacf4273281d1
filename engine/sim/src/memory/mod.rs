//! The time that memory takes: caches, TLBs and page-table walks. Values live in [`crate::Ram`].
//!
//! A miss takes its way in every level at once, with the cycle at which the data will arrive. Nothing
//! undoes that when the access is squashed, which is the whole of the cache side channel.

mod cache;
mod prefetch;
mod tags;
mod tlb;
mod warm;

use crate::config::{LINE_BYTES, Machine, Prefetcher};
use crate::{
    Cause, Counter, Counters, Guest, Intent, Mapping, Observer, PAGE_BYTES, Span, Structure, System,
    TlbScope, Walk,
};
use cache::Cache;
use prefetch::StridePrefetcher;
use tlb::Tlb;
use wrongpath_uop::LineOp;

const L2_TLB_WAYS: u32 = 8;

// Places in `Memory::caches`. There may be no L3.
const L1I: usize = 0;
const L1D: usize = 1;
const L2: usize = 2;
const MISSES: [Counter; 4] = [Counter::L1iMisses, Counter::L1dMisses, Counter::L2Misses, Counter::L3Misses];

pub struct Memory {
    caches: Vec<Cache>,
    tag_cache: Option<Cache>,
    latency_cycles: u64,
    prefetcher: Option<StridePrefetcher>,
    instruction_tlb: Tlb,
    data_tlb: Tlb,
    shared_tlb: Tlb,
    shared_tlb_cycles: u64,
    pub counters: Counters,
}

/// The first and last line of a span; nearly always the same.
#[inline(always)]
fn lines(span: &Span) -> (u64, u64) {
    let last = if span.rest_bytes == 0 { span.start + u64::from(span.bytes) - 1 } else { span.rest_start };
    (span.start / LINE_BYTES, last / LINE_BYTES)
}

impl Memory {
    pub fn new(machine: &Machine, counters: Counters) -> Memory {
        let Machine { l1i, l1d, tlb, .. } = machine;
        // A hit in the L1I is part of the front end's depth.
        let mut caches = vec![
            Cache::new(l1i.size_kib, l1i.ways, l1i.mshrs, 0),
            Cache::new(l1d.size_kib, l1d.ways, l1d.mshrs, l1d.latency_cycles),
        ];
        let outer = [&machine.l2, &machine.l3].into_iter().filter(|level| level.size_kib != 0);
        caches.extend(
            outer.map(|level| Cache::new(level.size_kib, level.ways, level.mshrs, level.latency_cycles)),
        );
        Memory {
            caches,
            tag_cache: machine.mte.as_ref().filter(|mte| mte.tag_cache_size_kib != 0).map(|mte| {
                Cache::new(
                    mte.tag_cache_size_kib,
                    mte.tag_cache_ways,
                    mte.tag_cache_mshrs,
                    mte.tag_cache_latency_cycles,
                )
            }),
            latency_cycles: machine.memory_latency_cycles(),
            prefetcher: (l1d.prefetcher == Prefetcher::Stride).then(StridePrefetcher::new),
            instruction_tlb: Tlb::new(tlb.l1i_entries, tlb.l1i_entries),
            data_tlb: Tlb::new(tlb.l1d_entries, tlb.l1d_entries),
            shared_tlb: Tlb::new(tlb.l2_entries, tlb.l2_entries.min(L2_TLB_WAYS)),
            shared_tlb_cycles: tlb.l2_latency_cycles.into(),
            counters,
        }
    }

    pub fn l1d_latency_cycles(&self) -> u64 {
        self.caches[L1D].latency_cycles
    }

    /// The time of an access to memory, or to a device.
    pub fn latency_cycles(&self) -> u64 {
        self.latency_cycles
    }

    #[inline(always)]
    fn access(&mut self, level: usize, line: u64, now: u64) -> u64 {
        self.caches[level].hit(line, now).unwrap_or_else(|| self.miss(level, line, now))
    }

    /// Latencies are load to use, so those of the levels that miss are not added.
    fn miss(&mut self, level: usize, line: u64, now: u64) -> u64 {
        self.counters[MISSES[level]] += 1;
        let (mshr, free_at) = self.caches[level].next_mshr();
        let start = now.max(free_at);
        let below = L2.max(level + 1);
        let arrives_at = if below < self.caches.len() {
            self.access(below, line, start)
        } else {
            start + self.latency_cycles
        };
        self.caches[level].fill(line, mshr, arrives_at);
        arrives_at.max(now + self.caches[level].latency_cycles)
    }

    /// When the instructions at this address are there.
    #[inline(always)]
    pub fn fetch(&mut self, observer: &mut impl Observer, phys: u64, now: u64) -> u64 {
        observer.touched(Structure::L1i, phys & !(LINE_BYTES - 1));
        self.access(L1I, phys / LINE_BYTES, now)
    }

    /// When a load has its data. `Err` says when to try again, if it misses and no MSHR is free: a
    /// load that is squashed before then must leave no trace.
    #[inline(always)]
    pub fn load(&mut self, observer: &mut impl Observer, pc: u64, span: &Span, now: u64) -> Result<u64, u64> {
        let (first, last) = lines(span);
        let done_at = match self.caches[L1D].hit(first, now) {
            Some(done_at) => done_at,
            None => match self.caches[L1D].next_mshr() {
                (_, free_at) if free_at > now => return Err(free_at),
                _ => self.miss(L1D, first, now),
            },
        };
        if self.prefetcher.is_some() {
            self.prefetch(pc, first, now);
        }
        Ok(self.finish_access(observer, (first, last), now, done_at))
    }

    /// When a committed store is in the L1D.
    #[inline(always)]
    pub fn store(&mut self, observer: &mut impl Observer, span: &Span, now: u64) -> u64 {
        let (first, last) = lines(span);
        let done_at = self.access(L1D, first, now);
        self.finish_access(observer, (first, last), now, done_at)
    }

    /// Counts an access whose first line is done, and does its second line, a cycle later.
    #[inline(always)]
    fn finish_access(
        &mut self,
        observer: &mut impl Observer,
        (first, last): (u64, u64),
        now: u64,
        done_at: u64,
    ) -> u64 {
        observer.touched(Structure::L1d, first * LINE_BYTES);
        self.counters[Counter::L1dAccesses] += 1;
        if first == last {
            return done_at;
        }
        observer.touched(Structure::L1d, last * LINE_BYTES);
        self.counters[Counter::L1dAccesses] += 1;
        done_at.max(self.access(L1D, last, now + 1))
    }

    #[inline(never)]
    fn prefetch(&mut self, pc: u64, line: u64, now: u64) {
        let Some(prefetcher) = &mut self.prefetcher else { return };
        for next in prefetcher.train(pc, line) {
            let (mshr, free_at) = self.caches[L1D].next_mshr();
            if free_at <= now && !self.caches[L1D].holds(next) {
                self.counters[Counter::Prefetches] += 1;
                let arrives_at = self.access(L2, next, now);
                self.caches[L1D].fill(next, mshr, arrives_at);
            }
        }
    }

    /// When the maintenance of a line has reached the last cache. It waits for a fill that is under way.
    pub fn maintain(&mut self, observer: &mut impl Observer, phys: u64, op: LineOp, now: u64) -> u64 {
        let (mut line, mut filled_at) = (phys / LINE_BYTES, now);
        let mut structure = if op == LineOp::FlushInstructions { Structure::L1i } else { Structure::L1d };
        if let (LineOp::FlushTags, Some(cache)) = (op, &mut self.tag_cache) {
            structure = Structure::TagCache;
            line = tags::tag_line(line);
            filled_at = now.max(cache.evict(line));
        }
        observer.touched(structure, tags::first_address(line));
        let levels = match op {
            LineOp::Clean => 0..0,
            LineOp::Flush | LineOp::FlushTags => 0..self.caches.len(),
            LineOp::FlushInstructions => L1I..L1I + 1,
        };
        let filled_at =
            self.caches[levels].iter_mut().map(|cache| cache.evict(line)).fold(filled_at, u64::max);
        filled_at + self.caches[self.caches.len() - 1].latency_cycles
    }

    pub fn forget_strides(&mut self) {
        if let Some(prefetcher) = &mut self.prefetcher {
            *prefetcher = StridePrefetcher::new();
        }
    }

    pub fn empty_instruction_cache(&mut self) {
        self.caches[L1I].empty();
    }

    /// The physical address and [`Mapping::is_marked`], or the fault; and when that is known.
    #[inline(always)]
    pub fn translate<S: System>(
        &mut self,
        guest: &Guest<S>,
        observer: &mut impl Observer,
        address: u64,
        intent: Intent,
        unprivileged: bool,
    ) -> (Result<(u64, bool), Cause>, u64) {
        let right = guest.right(intent, unprivileged);
        if guest.system.bars(address, right) {
            return (Err(Cause::Barred), guest.now);
        }
        let address = guest.system.untagged(address);
        let fetch = intent == Intent::Fetch;
        observer.touched(if fetch { Structure::Itlb } else { Structure::Dtlb }, address & !(PAGE_BYTES - 1));
        let (mapping, known_at) = match self.first_tlb(fetch).get(address, guest.context.space) {
            Some(entry) => (Ok(entry.mapping), entry.ready_at),
            None => self.refill(guest, address, fetch),
        };
        (
            mapping.and_then(|mapping| Ok((mapping.resolve(address, right)?, mapping.is_marked(intent)))),
            known_at,
        )
    }

    #[inline(always)]
    fn first_tlb(&mut self, fetch: bool) -> &mut Tlb {
        if fetch { &mut self.instruction_tlb } else { &mut self.data_tlb }
    }

    #[inline(never)]
    fn refill<S: System>(
        &mut self,
        guest: &Guest<S>,
        address: u64,
        fetch: bool,
    ) -> (Result<Mapping, Cause>, u64) {
        self.counters[if fetch { Counter::ItlbMisses } else { Counter::DtlbMisses }] += 1;
        let space = guest.context.space;
        let looked_up_at = guest.now + self.shared_tlb_cycles;
        let (mapping, known_at) = if let Some(entry) = self.shared_tlb.get(address, space) {
            (Ok(entry.mapping), looked_up_at.max(entry.ready_at))
        } else {
            self.counters[Counter::PageWalks] += 1;
            let mut walk = Walk::default();
            let mapping = guest.system.walk(&guest.ram, address, &mut walk);
            self.counters[Counter::L1dAccesses] += walk.reads().len() as u64;
            let known_at =
                walk.reads().iter().fold(looked_up_at, |at, phys| self.access(L1D, phys / LINE_BYTES, at));
            if let Ok(mapping) = mapping {
                self.shared_tlb.insert(address, space, mapping, known_at);
            }
            (mapping, known_at)
        };
        if let Ok(mapping) = mapping {
            self.first_tlb(fetch).insert(address, space, mapping, known_at);
        }
        (mapping, known_at)
    }

    pub fn invalidate(&mut self, scope: TlbScope) {
        for tlb in [&mut self.instruction_tlb, &mut self.data_tlb, &mut self.shared_tlb] {
            tlb.invalidate(scope);
        }
    }
}
