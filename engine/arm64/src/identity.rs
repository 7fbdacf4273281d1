//! The ID registers. They advertise what the engine implements, and nothing else.

use crate::features::Features;

/// Implementer 0 is reserved for software, so Linux applies no core's errata.
pub const MIDR: u64 = 0x000f_0000;
pub const MPIDR: u64 = 0x8000_0000;
/// Lines of 64 bytes, and an instruction cache that needs no maintenance (DIC and IDC).
pub const CTR: u64 = 0xb444_c004;
/// DC ZVA clears 64 bytes.
pub const DCZID: u64 = 4;
pub const DCZID_PROHIBITED: u64 = 1 << 4;
/// LDGM and STGM move the tags of 64 bytes.
pub const GMID: u64 = 4;

/// A register of the ID space (op0 3, op1 0, CRn 0, CRm 1 to 7). Those not named read as zero.
pub fn id_register(crm: u32, op2: u32, has: Features) -> u64 {
    // Each field's lowest bit, its value, and whether the machine has it.
    let fields: &[(u32, u64, bool)] = match (crm, op2) {
        // ID_AA64PFR0
        (4, 0) => &[
            (0, 1, true),      // EL0, in AArch64 only
            (4, 1, true),      // EL1
            (16, 1, has.fp16), // FP
            (20, 1, has.fp16), // AdvSIMD
            (28, 1, true),     // RAS
            (48, 1, has.dit),
            (56, 1, true), // CSV2
            (60, 1, true), // CSV3
        ],
        // ID_AA64PFR1: SSBS with its MRS and MSR, and MTE with the asymmetric mode.
        (4, 1) => &[(0, 1, has.bti), (4, 2, has.ssbs), (8, 3, has.mte)],
        // ID_AA64DFR0: the ARMv8 debug architecture, with its minimum of breakpoints and watchpoints.
        (5, 0) => &[(0, 6, true), (12, 1, true), (20, 1, true)],
        // ID_AA64ISAR0
        (6, 0) => &[
            (4, 2, has.aes),                         // with PMULL
            (8, 1, has.sha2),                        // SHA1
            (12, 1 + u64::from(has.sha3), has.sha2), // SHA256, and SHA512
            (16, 1, true),                           // CRC32
            (20, 2, true),                           // LSE
            (28, 1, has.rdm),
            (32, 1, has.sha3),
            (36, 1, has.sm4), // SM3
            (40, 1, has.sm4),
            (44, 1, has.dotprod),
            (48, 1, has.fp16),      // FHM
            (52, 2, has.flagm),     // with FlagM2
            (56, 2, has.tlbirange), // with TLBIOS
        ],
        // ID_AA64ISAR1
        (6, 1) => &[
            (0, 2, has.dpb), // with DPB2
            (4, 1, has.pac), // of addresses, with QARMA
            (12, 1, has.jscvt),
            (16, 1, has.fcma),
            (20, 2, true),    // LRCPC and LRCPC2
            (24, 1, has.pac), // generic, with QARMA
            (32, 1, has.frintts),
            (36, 1, has.sb),
            (40, 1, has.specres),
        ],
        // ID_AA64MMFR0: 40-bit physical addresses, 16-bit ASIDs, 4 KiB granules only.
        (7, 0) => &[(0, 2, true), (4, 2, true), (24, 15, true)],
        // ID_AA64MMFR1: HPDS, LOR, and PAN with PAN2.
        (7, 1) => &[(12, 1, true), (16, 1, true), (20, 2, true)],
        // ID_AA64MMFR2
        (7, 2) => &[
            (0, 1, true), // TTCNP
            (4, 1, true), // UAO
            (32, 1, has.lse2),
            (36, 1, true),          // IDST
            (48, 1, has.tlbirange), // TTL
            (60, 1, has.e0pd),
        ],
        _ => &[],
    };
    fields.iter().map(|&(low, value, present)| (u64::from(present) * value) << low).sum()
}
