//! The guest's memory. It holds every committed value; the caches model time alone.

use crate::config::LINE_BYTES;
use wrongpath_uop::tag::LineTags;

pub const PAGE_BYTES: u64 = 4096;

/// Lets a narrow load at the very end read a whole word.
const SLACK_BYTES: usize = 16;

pub struct Ram {
    base: u64,
    size: u64,
    bytes: Vec<u8>,
    /// By line. The host gives it pages only once they are written.
    tags: Vec<u16>,
}

impl Ram {
    pub fn new(base: u64, size: u64) -> Ram {
        Ram {
            base,
            size,
            bytes: vec![0; size as usize + SLACK_BYTES],
            tags: vec![0; (size / LINE_BYTES) as usize],
        }
    }

    pub fn base(&self) -> u64 {
        self.base
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    #[inline(always)]
    pub fn contains(&self, phys: u64) -> bool {
        phys.wrapping_sub(self.base) < self.size
    }

    #[inline(always)]
    pub fn page_index(&self, phys: u64) -> usize {
        ((phys - self.base) / PAGE_BYTES) as usize
    }

    #[inline(always)]
    pub fn slice(&self, phys: u64, length: usize) -> &[u8] {
        let start = phys.wrapping_sub(self.base) as usize;
        &self.bytes[start..start.wrapping_add(length)]
    }

    /// Whoever writes here drops the page's decoded code.
    #[inline(always)]
    pub fn slice_mut(&mut self, phys: u64, length: usize) -> &mut [u8] {
        let start = phys.wrapping_sub(self.base) as usize;
        &mut self.bytes[start..start.wrapping_add(length)]
    }

    /// The tags of the line that has this address.
    pub fn tags(&self, phys: u64) -> LineTags {
        LineTags(self.tags[((phys - self.base) / LINE_BYTES) as usize])
    }

    pub fn set_tags(&mut self, phys: u64, tags: LineTags) {
        self.tags[((phys - self.base) / LINE_BYTES) as usize] = tags.0;
    }

    #[inline(always)]
    pub fn read_u64(&self, phys: u64) -> u64 {
        u64::from_le_bytes(self.slice(phys, 8).try_into().expect("eight bytes"))
    }

    #[inline(always)]
    pub fn read_u128(&self, phys: u64) -> u128 {
        u128::from_le_bytes(self.slice(phys, 16).try_into().expect("sixteen bytes"))
    }

    #[inline(always)]
    pub fn write(&mut self, phys: u64, bytes: u8, value: u128) {
        let data = value.to_le_bytes();
        // Constant lengths become single moves.
        match bytes {
            8 => self.slice_mut(phys, 8).copy_from_slice(&data[..8]),
            4 => self.slice_mut(phys, 4).copy_from_slice(&data[..4]),
            16 => self.slice_mut(phys, 16).copy_from_slice(&data),
            1 => self.slice_mut(phys, 1).copy_from_slice(&data[..1]),
            _ => self.slice_mut(phys, bytes.into()).copy_from_slice(&data[..bytes.into()]),
        }
    }
}

/// The low `bytes` of a value, from 1 to 16.
#[inline(always)]
pub fn low_bytes(value: u128, bytes: u8) -> u128 {
    value & (u128::MAX >> (128 - 8 * u32::from(bytes)))
}
