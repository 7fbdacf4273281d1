//! Starts a `vmlinux` as the kernel's 64-bit boot protocol asks: in long mode, with its parameters
//! and a map of RAM in the "zero page".

use crate::X86_64;
use crate::mmu::{LARGE, PRESENT, WRITABLE};
use crate::regs::RSI;
use object::LittleEndian;
use object::elf::{EM_X86_64, FileHeader64, PT_LOAD};
use object::read::elf::{FileHeader, ProgramHeader};
use std::error::Error;
use wrongpath_sim::config::Architecture;
use wrongpath_sim::{Guest, PAGE_BYTES, Ram, Registers};

const ZERO_PAGE: u64 = 0x7000;
const BOOTARGS: u64 = 0x8000;
/// Three tables that map the first GiB to itself.
const PAGE_TABLES: u64 = 0x9000;
/// A PC keeps what lies between these two for its firmware.
const LOW_RAM_END: u64 = 0x9_fc00;
const HIGH_RAM: u64 = 1 << 20;
const MAX_BOOTARGS_BYTES: usize = 2047;

pub fn boot(architecture: &Architecture, image: &[u8], bootargs: &str) -> Result<Guest<X86_64>, String> {
    let (entry, segments) =
        parse(image).map_err(|cause| format!("the kernel is not an x86-64 vmlinux: {cause}"))?;
    if bootargs.len() > MAX_BOOTARGS_BYTES {
        return Err(format!("the boot arguments are longer than {MAX_BOOTARGS_BYTES} bytes"));
    }
    let mut ram = Ram::new(0, architecture.memory_mib << 20);
    let needed = segments.iter().map(|segment| segment.end).fold(HIGH_RAM, u64::max);
    if needed > ram.size() {
        return Err(format!(
            "the kernel needs {} MiB, which is more than memory.size_mib",
            needed.div_ceil(1 << 20)
        ));
    }
    for Segment { phys, bytes, .. } in segments {
        put(&mut ram, phys, bytes);
    }
    put(&mut ram, BOOTARGS, bootargs.as_bytes());
    write_zero_page(&mut ram);
    map_identity(&mut ram);
    let mut registers = Registers::at(entry);
    registers.set(RSI, ZERO_PAGE);
    Ok(Guest::new(X86_64::reset(architecture, &mut registers, PAGE_TABLES)?, registers, ram, 0))
}

fn put(ram: &mut Ram, phys: u64, bytes: &[u8]) {
    ram.slice_mut(phys, bytes.len()).copy_from_slice(bytes);
}

struct Segment<'a> {
    phys: u64,
    end: u64,
    bytes: &'a [u8],
}

/// The physical entry point and the segments of an ELF file, or what is wrong with it.
fn parse(image: &[u8]) -> Result<(u64, Vec<Segment<'_>>), Box<dyn Error>> {
    let header = FileHeader64::<LittleEndian>::parse(image)?;
    let endian = header.endian()?;
    if header.e_machine(endian) != EM_X86_64 {
        return Err("it is for another ISA".into());
    }
    let mut segments = Vec::new();
    for segment in header.program_headers(endian, image)? {
        if segment.p_type(endian) == PT_LOAD {
            let bytes = segment.data(endian, image).map_err(|()| "a segment ends past the file's end")?;
            let (phys, size) = (segment.p_paddr(endian), segment.p_memsz(endian).max(bytes.len() as u64));
            let end = phys.checked_add(size).ok_or("a segment ends past the last address")?;
            segments.push(Segment { phys, end, bytes });
        }
    }
    Ok((header.e_entry(endian), segments))
}

fn write_zero_page(ram: &mut Ram) {
    const USABLE: u32 = 1;
    let regions = [(0, LOW_RAM_END), (HIGH_RAM, ram.size() - HIGH_RAM)].map(|(start, bytes)| {
        [&u64::to_le_bytes(start)[..], &bytes.to_le_bytes(), &USABLE.to_le_bytes()].concat()
    });
    for (offset, bytes) in [
        (0x1e8, &[regions.len() as u8][..]),
        // The header's signatures, protocol 2.15, and a loader with no registered number.
        (0x1fe, &[0x55, 0xaa]),
        (0x202, b"HdrS\x0f\x02"),
        (0x210, &[0xff]),
        (0x228, &(BOOTARGS as u32).to_le_bytes()),
        (0x2d0, &regions.concat()),
    ] {
        put(ram, ZERO_PAGE + offset, bytes);
    }
}

fn map_identity(ram: &mut Ram) {
    let mut entry = |at, target: u64| put(ram, at, &(target | PRESENT | WRITABLE).to_le_bytes());
    let [top, middle, last] = [0, 1, 2].map(|level| PAGE_TABLES + level * PAGE_BYTES);
    entry(top, middle);
    entry(middle, last);
    for page in 0..512 {
        entry(last + 8 * page, (page << 21) | LARGE);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTRY: u64 = 0x100_0000;

    /// An ELF file with one segment, which holds the file's first four bytes.
    fn image(machine: u8, phys: u64, memory_bytes: u64) -> Vec<u8> {
        let identity = u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0");
        let header = [identity, 0, u64::from(machine) << 16, ENTRY, 64, 0, 56 << 48, 1];
        let segment = [1, 0, 0, phys, 4, memory_bytes, 0];
        header.into_iter().chain(segment).flat_map(u64::to_le_bytes).collect()
    }

    fn cause(image: &[u8]) -> String {
        parse(image).err().expect("the image is refused").to_string()
    }

    #[test]
    fn a_segment_ends_after_its_zeroed_part() {
        let image = image(62, 0x2000, 0x100);
        let (entry, segments) = parse(&image).unwrap();
        let found: Vec<_> = segments.iter().map(|each| (each.phys, each.end, each.bytes)).collect();
        assert_eq!((entry, found), (ENTRY, vec![(0x2000, 0x2100, &b"\x7fELF"[..])]));
    }

    #[test]
    fn a_bad_image_is_refused_with_its_cause() {
        assert_eq!(cause(&image(183, 0, 4)), "it is for another ISA");
        assert_eq!(cause(&image(62, u64::MAX, 4)), "a segment ends past the last address");
        let whole = image(62, 0, 4);
        assert!((0..whole.len()).all(|length| parse(&whole[..length]).is_err()));
    }
}
