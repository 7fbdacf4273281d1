//! The micro-ops whose cycle of issue is known, as sets of their slots in the ROB: one set for each of the
//! coming cycles, and one of those that are ready.

use crate::NEVER;

const CYCLES: usize = 256;

pub struct Wheel {
    /// In one set.
    words: usize,
    sets: Box<[u64]>,
    /// The size of each set, and which may not be empty.
    sizes: Box<[u32; CYCLES]>,
    occupied: [u64; CYCLES / 64],
    /// For each set, a bit for the words that may not be zero. Bit `n` stands for every 64th from word `n`.
    used_words: Box<[u64; CYCLES]>,
    /// By slot.
    due_at: Box<[u64]>,
    /// Those beyond the wheel's reach, and a cycle by which the first is within it.
    distant: Vec<usize>,
    distant_at: u64,
    ready: Box<[u64]>,
    ready_count: u32,
}

/// Clears a bit, and gives it.
#[inline(always)]
fn take_bit(set: &mut [u64], bit: usize) -> u32 {
    let was = (set[bit / 64] >> (bit % 64)) as u32 & 1;
    set[bit / 64] &= !(1 << (bit % 64));
    was
}

impl Wheel {
    /// `slots` is a power of two, and 64 at least.
    pub fn new(slots: usize) -> Wheel {
        let words = slots / 64;
        Wheel {
            words,
            sets: vec![0; CYCLES * words].into(),
            sizes: Box::new([0; CYCLES]),
            occupied: [0; CYCLES / 64],
            used_words: Box::new([0; CYCLES]),
            due_at: vec![0; slots].into(),
            distant: Vec::new(),
            distant_at: NEVER,
            ready: vec![0; words].into(),
            ready_count: 0,
        }
    }

    /// Makes a micro-op ready at a later cycle.
    #[inline(always)]
    pub fn add(&mut self, slot: usize, at: u64, now: u64) {
        self.due_at[slot] = at;
        if at - now >= CYCLES as u64 {
            return self.add_distant(slot, at);
        }
        let spoke = at as usize % CYCLES;
        self.sets[spoke * self.words + slot / 64] |= 1 << (slot % 64);
        self.sizes[spoke] += 1;
        self.used_words[spoke] |= 1 << (slot / 64 % 64);
        self.occupied[spoke / 64] |= 1 << (spoke % 64);
    }

    #[inline(never)]
    fn add_distant(&mut self, slot: usize, at: u64) {
        self.distant.push(slot);
        self.distant_at = self.distant_at.min(at - CYCLES as u64 / 2);
    }

    /// Makes ready what is due now.
    #[inline(always)]
    pub fn advance(&mut self, now: u64) {
        if now >= self.distant_at {
            self.bring_near(now);
        }
        let spoke = now as usize % CYCLES;
        if take_bit(&mut self.occupied, spoke) != 0 {
            self.ready_count += std::mem::take(&mut self.sizes[spoke]);
            let mut used = std::mem::take(&mut self.used_words[spoke]);
            while used != 0 {
                let mut word = used.trailing_zeros() as usize;
                while word < self.words {
                    self.ready[word] |= std::mem::take(&mut self.sets[spoke * self.words + word]);
                    word += 64;
                }
                used &= used - 1;
            }
        }
    }

    #[inline(never)]
    fn bring_near(&mut self, now: u64) {
        self.distant_at = NEVER;
        for slot in std::mem::take(&mut self.distant) {
            self.add(slot, self.due_at[slot], now);
        }
    }

    /// The next cycle at which anything may be ready.
    pub fn next_event(&self, now: u64) -> u64 {
        if self.ready_count != 0 {
            return now + 1;
        }
        let mut at = now + 1;
        while at <= now + CYCLES as u64 {
            let bits = self.occupied[at as usize % CYCLES / 64] >> (at % 64);
            if bits != 0 {
                return self.distant_at.min(at + u64::from(bits.trailing_zeros()));
            }
            at += 64 - at % 64;
        }
        self.distant_at
    }

    #[inline(always)]
    pub fn has_ready(&self) -> bool {
        self.ready_count != 0
    }

    /// The oldest ready micro-op between two ROB positions.
    #[inline(always)]
    pub fn next_ready(&self, mut position: u64, end: u64) -> Option<u64> {
        while self.ready_count != 0 && position < end {
            let bits = self.ready[(position / 64) as usize & (self.ready.len() - 1)] >> (position % 64);
            if bits != 0 {
                position += u64::from(bits.trailing_zeros());
                return (position < end).then_some(position);
            }
            position += 64 - position % 64;
        }
        None
    }

    /// Takes a micro-op that is ready.
    #[inline(always)]
    pub fn take(&mut self, slot: usize) {
        self.ready_count -= take_bit(&mut self.ready, slot);
    }

    /// Forgets a micro-op, whether it is ready, due, or not here at all.
    #[inline(always)]
    pub fn remove(&mut self, slot: usize) {
        self.take(slot);
        let spoke = self.due_at[slot] as usize % CYCLES;
        self.sizes[spoke] -= take_bit(&mut self.sets[spoke * self.words..], slot);
        self.distant.retain(|&distant| distant != slot);
    }
}
