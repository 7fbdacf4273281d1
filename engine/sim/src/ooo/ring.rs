//! A queue whose entries keep one position, counted from the first ever pushed, for as long as they live.

use std::ops::{Index, IndexMut};

pub struct Ring<T> {
    slots: Vec<T>,
    mask: usize,
    /// The oldest entry.
    pub head: u64,
    /// One past the youngest.
    pub tail: u64,
}

impl<T: Clone> Ring<T> {
    pub fn new(capacity: u32, blank: T) -> Ring<T> {
        let slots = (capacity as usize).next_power_of_two();
        Ring { slots: vec![blank; slots], mask: slots - 1, head: 0, tail: 0 }
    }

    pub fn slots(&self) -> usize {
        self.slots.len()
    }

    #[inline(always)]
    pub fn slot(&self, position: u64) -> usize {
        position as usize & self.mask
    }

    #[inline(always)]
    pub fn len(&self) -> u64 {
        self.tail - self.head
    }

    /// Takes the next slot, with whatever it last held.
    #[inline(always)]
    pub fn push(&mut self) -> &mut T {
        let slot = self.slot(self.tail);
        self.tail += 1;
        &mut self.slots[slot]
    }
}

impl<T> Index<u64> for Ring<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, position: u64) -> &T {
        &self.slots[position as usize & self.mask]
    }
}

impl<T> IndexMut<u64> for Ring<T> {
    #[inline(always)]
    fn index_mut(&mut self, position: u64) -> &mut T {
        &mut self.slots[position as usize & self.mask]
    }
}
