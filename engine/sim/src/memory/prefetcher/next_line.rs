//! Fetches the line after each miss.

use super::{Access, Outcome, Prefetch};

#[derive(Default)]
pub struct Prefetcher;

impl Prefetch for Prefetcher {
    #[inline(always)]
    fn access(&mut self, access: Access, wanted: &mut Vec<u64>) {
        if access.outcome == Outcome::Miss {
            wanted.push(access.line + 1);
        }
    }
}
