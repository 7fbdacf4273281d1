//! After Michaud, "Best-offset hardware prefetching" (HPCA 2016), with its parameters. It tries each offset
//! in turn, and scores one whose prefetch would have arrived in time.

use super::{Access, Outcome, PAGE_LINES, Prefetch};

/// Those within a page that have no prime factor over 5.
const OFFSETS: [u64; 26] =
    [1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 15, 16, 18, 20, 24, 25, 27, 30, 32, 36, 40, 45, 48, 50, 54, 60];
const RECENT: usize = 256;
const MAX_SCORE: u32 = 31;
const MAX_ROUNDS: u32 = 100;
/// With no better score than this it stops prefetching, and goes on learning.
const BAD_SCORE: u32 = 1;

pub struct Prefetcher {
    offset: Option<u64>,
    /// The lines that set off recent fills, and when each fill arrives.
    recent: [(u64, u64); RECENT],
    scores: [u32; OFFSETS.len()],
    tries: usize,
}

impl Default for Prefetcher {
    fn default() -> Prefetcher {
        Prefetcher { offset: None, recent: [(u64::MAX, 0); RECENT], scores: [0; OFFSETS.len()], tries: 0 }
    }
}

fn slot(line: u64) -> usize {
    (line ^ (line >> 8)) as usize % RECENT
}

impl Prefetch for Prefetcher {
    fn access(&mut self, Access { line, outcome, now, .. }: Access, wanted: &mut Vec<u64>) {
        if outcome == Outcome::Hit {
            return;
        }
        let tried = self.tries % OFFSETS.len();
        let base = line.wrapping_sub(OFFSETS[tried]);
        let (known, arrives_at) = self.recent[slot(base)];
        self.scores[tried] += u32::from(known == base && arrives_at <= now);
        self.tries += 1;
        if self.scores[tried] == MAX_SCORE || self.tries == MAX_ROUNDS as usize * OFFSETS.len() {
            let best = self.scores.into_iter().zip(OFFSETS).max().expect("one offset");
            self.offset = (best.0 > BAD_SCORE).then_some(best.1);
            (self.scores, self.tries) = ([0; OFFSETS.len()], 0);
        }
        wanted.extend(self.offset.map(|offset| line + offset));
    }

    fn fill(&mut self, line: u64, arrives_at: u64, is_prefetch: bool) {
        let offset = self.offset.unwrap_or(0);
        if is_prefetch == self.offset.is_some() && line % PAGE_LINES >= offset {
            self.recent[slot(line - offset)] = (line - offset, arrives_at);
        }
    }
}
