//! Follows each load whose addresses differ by a constant.

use super::{Access, Prefetch};

const STREAMS: usize = 64;
/// How many strides it runs ahead.
const DEGREE: i64 = 4;
/// How often a stride must repeat first.
const CONFIDENT: u8 = 2;

#[derive(Clone, Copy, Default)]
struct Stream {
    pc: u64,
    line: u64,
    stride: i64,
    repeats: u8,
}

pub struct Prefetcher([Stream; STREAMS]);

impl Default for Prefetcher {
    fn default() -> Prefetcher {
        Prefetcher([Stream::default(); STREAMS])
    }
}

impl Prefetch for Prefetcher {
    #[inline(always)]
    fn access(&mut self, Access { pc, line, .. }: Access, wanted: &mut Vec<u64>) {
        let Some(pc) = pc else { return };
        let stream = &mut self.0[(pc ^ (pc >> 6)) as usize % STREAMS];
        let stride = line.wrapping_sub(stream.line) as i64;
        if stream.pc != pc {
            *stream = Stream { pc, line, ..Stream::default() };
        } else if stride != 0 {
            let repeats = if stride == stream.stride { stream.repeats.saturating_add(1) } else { 0 };
            *stream = Stream { pc, line, stride, repeats };
        }
        if stride != 0 && stream.repeats >= CONFIDENT {
            wanted.extend((1..=DEGREE).map(|n| line.wrapping_add_signed(n * stride)));
        }
    }
}
