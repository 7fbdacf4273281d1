//! The path history: the latest taken branches and their targets, as real cores keep it.
//!
//! It stores a rolling hash of each prefix. So the hash of any length takes one multiplication, and a
//! position is all that winding back needs.

const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
const MIXER: u64 = 0xd6e8_feb8_6659_fd93;

pub struct Path {
    prefixes: Vec<u64>,
    pub position: u32,
}

/// So many of the latest taken branches.
#[derive(Clone, Copy)]
pub struct Reach {
    length: u32,
    weight: u64,
}

impl Reach {
    pub fn new(length: u32) -> Reach {
        Reach { length, weight: MULTIPLIER.wrapping_pow(length) }
    }

    /// The geometric series that gives TAGE its name. It rounds by multiplying, to be the same on any host.
    pub fn series(count: usize, shortest: u32, longest: u32) -> Vec<Reach> {
        let power = |base: u32, exponent: usize| (0..exponent).fold(1.0, |all, _| all * f64::from(base));
        let steps = count.max(2) - 1;
        let length = |step: usize| {
            let wanted = power(shortest, steps - step) * power(longest, step);
            (1..longest).find(|&length| power(length, steps) >= wanted).unwrap_or(longest)
        };
        (0..count).map(|step| Reach::new(length(step))).collect()
    }
}

impl Path {
    /// It serves branches that are up to `in_flight` behind.
    pub fn new(longest: u32, in_flight: usize) -> Path {
        Path { prefixes: vec![0; (longest as usize + in_flight + 1).next_power_of_two()], position: 0 }
    }

    #[inline(always)]
    fn slot(&self, position: u32) -> usize {
        position as usize & (self.prefixes.len() - 1)
    }

    #[inline(always)]
    pub fn push(&mut self, pc: u64, target: u64) {
        let footprint = pc ^ target.rotate_left(21);
        let prefix = self.prefixes[self.slot(self.position)].wrapping_mul(MULTIPLIER).wrapping_add(footprint);
        self.position = self.position.wrapping_add(1);
        let slot = self.slot(self.position);
        self.prefixes[slot] = prefix;
    }

    /// 32 bits that depend on a branch, and on the path that had led to `position`.
    #[inline(always)]
    pub fn hash(&self, position: u32, reach: Reach, pc: u64) -> u32 {
        let older = self.prefixes[self.slot(position.wrapping_sub(reach.length))].wrapping_mul(reach.weight);
        let path = self.prefixes[self.slot(position)].wrapping_sub(older);
        let both = path.wrapping_mul(MULTIPLIER).wrapping_add(pc);
        ((both ^ (both >> 29)).wrapping_mul(MIXER) >> 32) as u32
    }
}
