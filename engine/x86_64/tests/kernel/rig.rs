//! A guest as its boot leaves it, but with one page of the user's. No handler takes a fault.

use crate::machine::machine;
use serde_json::json;
use wrongpath_sim::config::Machine;
use wrongpath_sim::{Counters, Event, FastCore, Guest, OutOfOrderCore, Stop};
use wrongpath_x86_64::X86_64;

pub const USER_PAGE: u64 = 2 << 20;

/// MOV EAX, the bits and PAE; MOV CR4, RAX.
pub fn set_cr4(bits: u32) -> Vec<u8> {
    [&[0xb8][..], &(bits | 0x20).to_le_bytes(), b"\x0f\x22\xe0"].concat()
}

/// Sets OSXSAVE; MOV EAX, 7; XSETBV.
pub fn enable_avx() -> Vec<u8> {
    [&set_cr4(1 << 18)[..], b"\xb8\x07\0\0\0\x0f\x01\xd1"].concat()
}

pub fn put(guest: &mut Guest<X86_64>, phys: u64, bytes: &[u8]) {
    guest.ram.slice_mut(phys, bytes.len()).copy_from_slice(bytes);
}

/// The code is at address 0, and a HLT follows it.
pub fn start(features: &[&str], code: &[u8]) -> (Machine, Guest<X86_64>) {
    let keys: Vec<String> = features.iter().map(|name| format!("features.{name}")).collect();
    let mut changes: Vec<_> = keys.iter().map(|key| (key.as_str(), json!(true))).collect();
    changes.push(("core.vector_registers", json!(64)));
    let machine = machine::<X86_64>(&changes);
    let header = [u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0"), 0, 62 << 16, 0, 0, 0, 0, 0];
    let image = header.map(u64::to_le_bytes);
    let mut guest = wrongpath_x86_64::boot(&machine.architecture(), image.as_flattened(), "").unwrap();
    // The entries that lead to the second large page.
    for entry in [0x9000, 0xa000, 0xb008] {
        guest.ram.slice_mut(entry, 1)[0] |= 4;
    }
    // The first is dirty, so that a wrong path can store there.
    guest.ram.slice_mut(0xb000, 1)[0] |= 0x40;
    put(&mut guest, 0, &[code, b"\xf4"].concat());
    put(&mut guest, USER_PAGE, b"\xf4");
    (machine, guest)
}

/// How the code ends, which must be the same on both cores.
pub fn ending(features: &[&str], code: &[u8]) -> Stop {
    let [fast, detailed] = [false, true].map(|is_detailed| {
        let (machine, mut guest) = start(features, code);
        let event = match is_detailed {
            true => OutOfOrderCore::new::<X86_64>(&machine, Counters::default()).run(&mut guest, &mut (), 99),
            false => FastCore::default().run(&mut guest, &mut (), 99),
        };
        let Event::Stopped(stop) = event else { panic!("{event:?}") };
        stop
    });
    assert_eq!(fast, detailed);
    fast
}
