//! The smaller features of ARMv8.1 to ARMv8.5, and what a machine without each does.

use crate::rig::*;
use serde_json::json;
use wrongpath_arm64::FEATURES;
use wrongpath_sim::Counter;

const PAR: u32 = 0x7400;
const DIT: u32 = 0x3_42a0;
const SET_DIT: u32 = 0xd503_415f;
const SVC: u32 = 0xd400_0001;
const CFP: u32 = 0xd50b_7380;
const CPP: u32 = 0xd50b_73e0;
const DC_CVAP: u32 = 0xd50b_7c21;
const MISALIGNED_READ: u64 = 0x9600_0021;

/// Each feature that adds instructions, and one of each kind.
const INSTRUCTIONS: [(&str, &[u32]); 15] = [
    ("dit", &[SET_DIT, MRS | DIT]),
    ("dpb", &[DC_CVAP, 0xd50b_7d21, 0xd50b_7c61]),
    ("specres", &[CFP, 0xd50b_73a0, CPP]),
    ("tlbirange", &[0xd508_811f, 0xd508_8621]),
    ("rdm", &[0x6e82_8420, 0x6f82_d020]),
    ("dotprod", &[0x6e82_9420, 0x4f82_e020]),
    ("fp16", &[0x1ee2_2820, 0x4e42_1420, 0x6e79_d820, 0x4e22_ec20, 0x4f02_1020, 0x1ee7_0020, 0x4f00_fc00]),
    ("fcma", &[0x6e82_e420, 0x6f82_1020]),
    ("jscvt", &[0x1e7e_0020]),
    ("frintts", &[0x1e68_4020, 0x4e21_e820]),
    ("flagm", &[0xd500_401f, 0xd500_405f, 0xba00_042f, 0x3a00_082d]),
    ("aes", &[AESE, PMULL]),
    ("sha2", &[0x5e02_0020, SHA256H]),
    ("sha3", &[0xce02_0c20, 0xce62_8020]),
    ("sm4", &[0xce42_0c20, 0xcec0_8420]),
];
// Each reads V0, and writes it.
const AESE: u32 = 0x4e28_4820;
const PMULL: u32 = 0x0ee1_e000;
const SHA256H: u32 = 0x5e02_4020;

fn with_float(mut rig: Rig) -> Rig {
    rig.write(CPACR, 3 << 20);
    rig
}

fn without(feature: &str) -> Rig {
    with_float(Rig::new(&[(&format!("features.{feature}"), json!(false))], false))
}

#[test]
fn a_key_takes_away_just_its_own_instructions() {
    for (absent, _) in INSTRUCTIONS {
        let mut rig = without(absent);
        for (feature, words) in INSTRUCTIONS {
            for &word in words {
                let expected = (feature == absent).then_some(UNDEFINED);
                assert_eq!(rig.run(&[word], 0, LOWER).err(), expected, "{word:#x} without {absent}");
            }
        }
    }
}

#[test]
fn every_key_shows_in_the_id_registers() {
    let identity = |mut rig: Rig| [0x400, 0x420, 0x600, 0x620, 0x740].map(|name| rig.read(name));
    let mut seen = FEATURES.map(|feature| identity(without(feature))).to_vec();
    seen.push(identity(Rig::new(&[], false)));
    seen.sort();
    seen.dedup();
    assert_eq!(seen.len(), FEATURES.len() + 1);
}

#[test]
fn an_instruction_takes_the_latency_of_its_class() {
    let mut rig = with_float(Rig::new(&[], true));
    // UDOT, FCADD and FADD of halves follow.
    let cycles = [AESE, PMULL, SHA256H, 0x6e82_9420, 0x6e82_e400, 0x4e42_1400]
        .map(|word| (rig.warm_cycles(&[word; 12], 0) - rig.warm_cycles(&[word; 4], 0)) / 8);
    assert_eq!(cycles, [2, 4, 4, 4, 2, 2]);
}

/// QEMU has these two right only from 9.1 on, so the random tests leave them out.
#[test]
fn a_flushed_denormal_is_not_exact_and_a_half_leaves_zeros_above_it() {
    let mut rig = with_float(Rig::new(&[], false));
    // MSR FPCR, X0; FMOV D1, X1; FJCVTZS W0, D1; MRS X0, NZCV.
    let words = [0xd51b_4400, 0x9e67_0021, 0x1e7e_0020, 0xd53b_4200];
    assert_eq!([0, 1].map(|double| rig.run(&words, 1 << 24, double)), [Ok(1 << 30), Ok(0)]);
    // FCVTZS H0, H1, #1 of -1; FMOV X0, D0.
    assert_eq!(rig.run(&[words[1], 0x5f1f_fc20, 0x9e66_0000], 0, 0xbc00), Ok(0xfffe));
}

#[test]
fn with_lse2_an_atomic_need_only_lie_within_16_bytes() {
    // LDAR, LDAPR, LDAPUR; LDADD, LDXR.
    let words = [0xc8df_fc20, 0xf8bf_c020, 0xd940_0020, 0xf820_0020, 0xc85f_7c20];
    let faults =
        |rig: &mut Rig, offset| words.map(|word| rig.run(&[word], 0, PLAIN + offset) == Err(MISALIGNED_READ));
    for detailed in [false, true] {
        let mut rig = Rig::new(&[], detailed);
        assert_eq!((faults(&mut rig, 7), faults(&mut rig, 9)), ([false; 5], [true; 5]));
        rig.guest.write_ram(PLAIN + 3, &5u64.to_le_bytes());
        assert_eq!(rig.run(&[words[3], LDR], 2, PLAIN + 3), Ok(7));
        // nAA.
        rig.control(1 << 6);
        assert_eq!(faults(&mut rig, 9), [false, false, false, true, true]);
    }
    assert_eq!(faults(&mut without("lse2"), 7), [true; 5]);
}

#[test]
fn dit_stays_through_an_exception_and_comes_back_from_spsr() {
    for detailed in [false, true] {
        let mut rig = Rig::new(&[], detailed);
        rig.run(&[SET_DIT, SVC], 0, 0).unwrap_err();
        assert_eq!([rig.read(DIT), rig.read(SPSR) & (1 << 24)], [1 << 24; 2]);
        rig.write(DIT, 0);
        rig.write(ELR, CODE + 4);
        assert_eq!(rig.run(&[ERET, MRS | DIT], 0, 0), Ok(1 << 24));
    }
}

#[test]
fn at_with_pan_fails_for_a_users_page() {
    let mut rig = Rig::new(&[], false);
    // MSR PAN; then AT S1E1RP or S1E1R.
    let mut fails = |pan: u32, at| rig.run(&[0xd500_409f | (pan << 8), at, MRS | PAR], 0, LOWER).unwrap() & 1;
    assert_eq!([fails(0, 0xd508_7901), fails(1, 0xd508_7901), fails(1, 0xd508_7801)], [0, 1, 0]);
}

/// Maps the pages from this address on by a table of the last level, under one that forbids writes.
const PAGES: u64 = 1 << 31;

fn with_pages(mut rig: Rig) -> Rig {
    rig.guest.write_ram(TABLE + 16, &(0x6003u64 | (1 << 62)).to_le_bytes());
    rig.guest.write_ram(0x6000, &0x7003u64.to_le_bytes());
    rig.guest.write_ram(0x7000, &0x8403u64.to_le_bytes().repeat(8));
    rig
}

#[test]
fn hpd_turns_off_the_rights_in_tables() {
    let mut rig = with_pages(Rig::new(&[], true));
    assert_eq!(rig.run(&[STR], 0, PAGES), Err(0x9600_004f));
    rig.write(TCR, TCR_BASE | (1 << 41));
    assert_eq!(rig.run(&[STR], 0, PAGES), Ok(0));
}

#[test]
fn a_tlbi_of_a_range_removes_just_its_pages() {
    let mut rig = with_pages(Rig::new(&[], true));
    let walks = |rig: &mut Rig| {
        [0, 1, 2, 3, 4, 5, 6]
            .map(|page| rig.measure(&[LDR], 0, PAGES + (page << 12) + 8).1[Counter::PageWalks])
    };
    walks(&mut rig);
    // RVAE1, of four pages of 4 KiB.
    rig.run(&[0xd508_8620], (1 << 46) | (1 << 39) | ((PAGES >> 12) + 1), 0).unwrap();
    assert_eq!(walks(&mut rig), [0, 1, 1, 1, 1, 0, 0]);
}

#[test]
fn cfp_and_cpp_each_empty_their_own_predictor() {
    let after = |restriction| {
        let mut rig = Rig::new(&[("l1d.prefetcher", json!("stride"))], true);
        // LDR X2, [X1], #64; SUB X0, X0, #1; CBNZ back.
        let words = [0xf844_0422, 0xd100_0400, 0xb5ff_ffc0];
        rig.run(&words, 40, 0x1_0000).unwrap();
        let load =
            |rig: &mut Rig, line: u64| rig.measure(&[LDR], 0, 0x3_0000 + 64 * line).1[Counter::Prefetches];
        assert!((0..6).map(|line| load(&mut rig, line)).sum::<u64>() > 0);
        rig.run(&[restriction], 0, 0).unwrap();
        let prefetches = load(&mut rig, 6);
        (rig.measure(&words, 40, 0x2_0000).1[Counter::BranchMispredictions], prefetches)
    };
    let [plain, branches, prefetches] = [NOP, CFP, CPP].map(after);
    assert!(branches.0 > plain.0 && plain.1 > 0, "{plain:?} {branches:?}");
    assert_eq!((branches.1, prefetches), (plain.1, (plain.0, 0)));
}

#[test]
fn there_are_no_ordering_regions_and_no_error_records() {
    let mut rig = Rig::new(&[], false);
    // LORC; then LORID and ERRIDR.
    rig.write(0xa460, 1);
    assert_eq!([0xa460, 0xa4e0, 0x5300].map(|name| rig.read(name)), [0; 3]);
}
