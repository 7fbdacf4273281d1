//! CPUID. It advertises what the engine implements, and nothing else.

use crate::features::{Feature, Features, Word};
use crate::fpu::{UPPER_HALVES, image_bytes, supported_state};
use crate::sysreg::{CR4_XSAVE, Stored};

const LAST_LEAF: u32 = 0x16;
const LAST_EXTENDED_LEAF: u32 = 0x8000_0008;

/// Linux and glibc read the leaves on clocks and caches only from a vendor that they know.
const VENDOR: &[u8; 12] = b"GenuineIntel";
const BRAND: &[u8] = b"wrongpath x86-64";
/// Family 6, model 0x55, stepping 0.
const SIGNATURE: u32 = 0x0005_0650;

fn bits(positions: &[u32]) -> u32 {
    positions.iter().map(|position| 1 << position).sum()
}

fn word(text: &[u8], index: usize) -> u32 {
    u32::from_le_bytes([0, 1, 2, 3].map(|at| text.get(4 * index + at).copied().unwrap_or(0)))
}

/// EAX, EBX, ECX and EDX. Leaves that are not named read as zero.
pub fn cpuid(leaf: u32, subleaf: u32, features: Features, stored: &Stored, clock_mhz: u32) -> [u32; 4] {
    let saves = u32::from(stored.cr4 & CR4_XSAVE != 0) << 27;
    match leaf {
        0 => [LAST_LEAF, word(VENDOR, 0), word(VENDOR, 2), word(VENDOR, 1)],
        // Lines of 64 bytes. CMPXCHG16B and POPCNT. x87, large pages, TSC, MSRs, PAE, CMPXCHG8B,
        // global pages, CMOV, CLFLUSH, MMX, FXSAVE, SSE and SSE2.
        1 => [
            SIGNATURE,
            8 << 8,
            bits(&[13, 23]) | features.announced(Word::BasicEcx) | saves,
            bits(&[0, 3, 4, 5, 6, 8, 13, 15, 19, 23, 24, 25, 26]),
        ],
        // Caches of 32 KiB, 32 KiB and 1 MiB, whatever the machine's are: it shares a checkpoint with others.
        2 => [1, 0, 0, 0x002c_307c],
        7 if subleaf == 0 => {
            [0, features.announced(Word::StructuredEbx), 0, features.announced(Word::StructuredEdx)]
        }
        // The components of XSAVE, and its bytes for those that are enabled and for all. Then AVX's place.
        0xd if subleaf == 0 && features.has(Feature::Xsave) => {
            let all = supported_state(features);
            [all as u32, image_bytes(stored.xcr0) as u32, image_bytes(all) as u32, 0]
        }
        0xd if subleaf == 2 && features.has(Feature::Avx) => {
            [UPPER_HALVES.len() as u32, UPPER_HALVES.start as u32, 0, 0]
        }
        // The TSC, as a multiple of a crystal of 1 MHz; and the clock.
        0x15 => [1, clock_mhz, 1_000_000, 0],
        0x16 => [clock_mhz, clock_mhz, 0, 0],
        0x8000_0000 => [LAST_EXTENDED_LEAF, 0, 0, 0],
        // LAHF. SYSCALL, no-execute, RDTSCP and long mode.
        0x8000_0001 => [0, 0, 1 | features.announced(Word::ExtendedEcx), bits(&[11, 20, 27, 29])],
        0x8000_0002 => [0, 1, 2, 3].map(|index| word(BRAND, index)),
        // An invariant TSC.
        0x8000_0007 => [0, 0, 0, 1 << 8],
        // Virtual addresses of 48 bits, and physical ones of 40.
        0x8000_0008 => [(48 << 8) | 40, 0, 0, 0],
        _ => [0; 4],
    }
}
