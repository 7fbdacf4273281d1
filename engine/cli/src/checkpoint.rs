//! Checkpoints: the architectural state, and the pages of RAM and the tags that are not zero.
//!
//! The file is `MAGIC`, the format's version and a CRC-32 of the rest (four bytes each, little-endian),
//! then a postcard-encoded [`Saved`], compressed as one LZ4 block with its size in front.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wrongpath_sim::config::{Architecture, LINE_BYTES};
use wrongpath_sim::{Guest, PAGE_BYTES, Ram, Registers, System};
use wrongpath_uop::tag::LineTags;
use wrongpath_uop::vector::FloatControl;

const MAGIC: &[u8] = b"wrongpath checkpoint";
const FORMAT: u32 = 4;

#[derive(Deserialize, Serialize)]
struct Saved<S> {
    architecture: Architecture,
    system: S,
    registers: Vec<(u64, u64)>,
    pc: u64,
    branch_type: u8,
    float_control: u32,
    float_exceptions: u8,
    now: u64,
    ram_base: u64,
    /// By the address of their line.
    tags: Vec<(u64, u16)>,
    /// Their contents follow this structure, in order.
    pages: Vec<u64>,
}

pub fn save<S: System + Serialize>(guest: &Guest<S>, architecture: Architecture) -> Vec<u8> {
    let Guest { registers, ram, .. } = guest;
    let page = |phys| ram.slice(phys, PAGE_BYTES as usize);
    let every = |bytes: u64| (ram.base()..ram.base() + ram.size()).step_by(bytes as usize);
    let saved = Saved {
        architecture,
        system: &guest.system,
        registers: registers.low.into_iter().zip(registers.high).collect(),
        pc: registers.pc,
        branch_type: registers.branch_type,
        float_control: registers.float_control.0,
        float_exceptions: registers.float_exceptions,
        now: guest.now,
        ram_base: ram.base(),
        tags: every(LINE_BYTES).map(|phys| (phys, ram.tags(phys).0)).filter(|&(_, tags)| tags != 0).collect(),
        pages: every(PAGE_BYTES).filter(|&phys| page(phys) != [0; PAGE_BYTES as usize]).collect(),
    };
    let mut body = postcard::to_stdvec(&saved).expect("the state has a fixed shape");
    for &phys in &saved.pages {
        body.extend_from_slice(page(phys));
    }
    let body = lz4_flex::compress_prepend_size(&body);
    [MAGIC, &FORMAT.to_le_bytes(), &crc32fast::hash(&body).to_le_bytes(), &body].concat()
}

pub fn restore<S: System + DeserializeOwned>(
    file: &[u8],
    architecture: &Architecture,
) -> Result<Guest<S>, String> {
    const DAMAGED: &str = "it is damaged";
    let rest = file.strip_prefix(MAGIC).ok_or("it is not a checkpoint of the built-in engine")?;
    let (&format, rest) = rest.split_first_chunk().ok_or(DAMAGED)?;
    if u32::from_le_bytes(format) != FORMAT {
        return Err(format!(
            "it has format {}, and this engine reads format {FORMAT}",
            u32::from_le_bytes(format)
        ));
    }
    let (&checksum, body) = rest.split_first_chunk().ok_or(DAMAGED)?;
    if u32::from_le_bytes(checksum) != crc32fast::hash(body) {
        return Err(DAMAGED.into());
    }
    let body = lz4_flex::decompress_size_prepended(body).map_err(|_| DAMAGED)?;
    let (saved, contents) = postcard::take_from_bytes::<Saved<S>>(&body).map_err(|_| DAMAGED)?;
    if saved.architecture != *architecture {
        return Err(format!("it was taken on {:?}, and the machine is {architecture:?}", saved.architecture));
    }

    let size = architecture.memory_mib << 20;
    if saved.ram_base % PAGE_BYTES != 0 || saved.ram_base.checked_add(size).is_none() {
        return Err(DAMAGED.into());
    }
    let mut ram = Ram::new(saved.ram_base, size);
    let fits = |&phys: &u64| ram.contains(phys) && phys % PAGE_BYTES == 0;
    if contents.len() != saved.pages.len() * PAGE_BYTES as usize || !saved.pages.iter().all(fits) {
        return Err(DAMAGED.into());
    }
    for (&phys, page) in saved.pages.iter().zip(contents.chunks(PAGE_BYTES as usize)) {
        ram.slice_mut(phys, page.len()).copy_from_slice(page);
    }
    for (phys, tags) in saved.tags {
        if !ram.contains(phys) {
            return Err(DAMAGED.into());
        }
        ram.set_tags(phys, LineTags(tags));
    }
    let (low, high): (Vec<u64>, Vec<u64>) = saved.registers.into_iter().unzip();
    let registers = Registers {
        low: low.try_into().map_err(|_| DAMAGED)?,
        high: high.try_into().map_err(|_| DAMAGED)?,
        pc: saved.pc,
        branch_type: saved.branch_type,
        float_control: FloatControl(saved.float_control),
        float_exceptions: saved.float_exceptions,
    };
    Ok(Guest::new(saved.system, registers, ram, saved.now))
}
