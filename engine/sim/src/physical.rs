//! RAM as an ISA's system code has it. Its accesses take no time, and pass the caches by.

use crate::Ram;
use crate::code::CodeCache;
use std::ops::Deref;

pub struct PhysicalMemory<'a> {
    pub(crate) ram: &'a mut Ram,
    pub(crate) code: &'a mut CodeCache,
}

impl PhysicalMemory<'_> {
    /// Writes bytes within one page of RAM.
    pub fn write(&mut self, phys: u64, bytes: &[u8]) {
        self.code.written(self.ram.page_index(phys));
        self.ram.slice_mut(phys, bytes.len()).copy_from_slice(bytes);
    }
}

impl Deref for PhysicalMemory<'_> {
    type Target = Ram;

    fn deref(&self) -> &Ram {
        self.ram
    }
}
