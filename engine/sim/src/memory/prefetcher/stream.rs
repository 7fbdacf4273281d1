//! Follows misses that go up or down a page line by line, whichever instructions make them.

use super::{Access, Outcome, PAGE_LINES, Prefetch};

const STREAMS: usize = 32;
/// How many neighbouring lines must have been asked for in turn.
const CONFIDENT: u64 = 2;
/// It runs twice as far ahead as the stream has come, up to so many lines.
const FARTHEST: u64 = 16;

#[derive(Clone, Copy, Default)]
struct Stream {
    line: u64,
    /// 1 or -1, and for how many lines it has held.
    direction: i64,
    steps: u64,
    used_at: u64,
}

#[derive(Default)]
pub struct Prefetcher {
    streams: [Stream; STREAMS],
    uses: u64,
}

impl Prefetch for Prefetcher {
    #[inline(always)]
    fn access(&mut self, Access { line, outcome, .. }: Access, wanted: &mut Vec<u64>) {
        if outcome == Outcome::Hit {
            return;
        }
        self.uses += 1;
        let age = |stream: &&mut Stream| (stream.line / PAGE_LINES != line / PAGE_LINES, stream.used_at);
        let stream = self.streams.iter_mut().min_by_key(age).expect("one stream");
        let direction = line.wrapping_sub(stream.line) as i64;
        let steps = match direction {
            1 | -1 if direction == stream.direction => stream.steps + 1,
            1 | -1 => 1,
            _ => 0,
        };
        *stream = Stream { line, direction, steps, used_at: self.uses };
        if steps >= CONFIDENT {
            let ahead = FARTHEST.min(2 * steps) as i64;
            wanted.extend((1..=ahead).map(|n| line.wrapping_add_signed(n * direction)));
        }
    }
}
