//! A stride prefetcher, indexed by the address of the load.

use crate::PAGE_BYTES;
use crate::config::LINE_BYTES;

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

pub struct StridePrefetcher([Stream; STREAMS]);

impl StridePrefetcher {
    pub fn new() -> StridePrefetcher {
        StridePrefetcher([Stream::default(); STREAMS])
    }

    /// Learns from a load, and gives the lines to fetch. It sees physical addresses, so it stays in the page.
    pub fn train(&mut self, pc: u64, line: u64) -> impl Iterator<Item = u64> + use<> {
        let stream = &mut self.0[(pc ^ (pc >> 6)) as usize % STREAMS];
        let stride = line.wrapping_sub(stream.line) as i64;
        if stream.pc != pc {
            *stream = Stream { pc, line, ..Stream::default() };
        } else if stride != 0 {
            let repeats = if stride == stream.stride { stream.repeats.saturating_add(1) } else { 0 };
            *stream = Stream { pc, line, stride, repeats };
        }
        let ahead = if stride != 0 && stream.repeats >= CONFIDENT { DEGREE } else { 0 };
        let page = |line: u64| line / (PAGE_BYTES / LINE_BYTES);
        (1..=ahead)
            .map(move |n| line.wrapping_add_signed(n * stride))
            .filter(move |&next| page(next) == page(line))
    }
}
