//! Starts a `vmlinux` as the kernel's 64-bit boot protocol asks: in long mode, with its parameters
//! and a map of RAM in the "zero page".

use crate::X86_64;
use crate::mmu::{LARGE, PRESENT, WRITABLE};
use crate::regs::RSI;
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
    let (entry, segments) = parse(image).ok_or("the kernel is not an x86-64 vmlinux")?;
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

/// The physical entry point and the segments of an ELF file.
fn parse(image: &[u8]) -> Option<(u64, Vec<Segment<'_>>)> {
    const LOADED: u64 = 1;
    let part = |at: u64, length: u64| image.get(at as usize..)?.get(..length as usize);
    let number =
        |at, length| Some(part(at, length)?.iter().rfold(0, |value, &byte| (value << 8) | u64::from(byte)));
    (image.starts_with(b"\x7fELF\x02\x01") && number(18, 2)? == 62).then_some(())?;
    let (headers, header_bytes, count) = (number(32, 8)?, number(54, 2)?, number(56, 2)?);
    part(headers, header_bytes * count)?;
    let mut segments = Vec::new();
    for at in (0..count).map(|index| headers + index * header_bytes) {
        if number(at, 4)? == LOADED {
            let (phys, bytes) = (number(at + 24, 8)?, part(number(at + 8, 8)?, number(at + 32, 8)?)?);
            let end = phys.checked_add(number(at + 40, 8)?.max(bytes.len() as u64))?;
            segments.push(Segment { phys, end, bytes });
        }
    }
    Some((number(24, 8)?, segments))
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
