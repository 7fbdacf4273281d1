//! What LDTR, E0PD and a change of translation cost, and what the wrong path gets from them.
//! `tests/engine/test_el1.py` compares their faults with QEMU's.

use crate::rig::*;
use serde_json::json;
use wrongpath_sim::Counter;

const E0PD0: u64 = 1 << 55;
const E0PD1: u64 = 1 << 56;
const SET_UAO: u32 = 0xd500_417f;
const BARRED_READ: u64 = 0x9600_0004;
const UNMAPPED: u64 = 1 << 32;

#[test]
fn e0pd_faults_in_the_same_time_whatever_is_mapped_and_touches_no_tlb() {
    let costs = |tcr| {
        let mut rig = Rig::new(&[], true);
        rig.write(TCR, TCR_BASE | tcr);
        rig.warm_cycles(&[LDTR], UPPER + UNMAPPED);
        rig.run(&[LDR], 0, UPPER).unwrap();
        // In the TLB and twice so, not in it and for EL1 alone, and not mapped.
        [UPPER, UPPER, UPPER - LOWER, UPPER + UNMAPPED].map(|address| {
            let (cycles, counters) = rig.measure(&[LDTR], 0, address);
            (cycles, counters[Counter::DtlbMisses], counters[Counter::L1dAccesses])
        })
    };
    let (open, barred) = (costs(E0PD0), costs(E0PD1));
    assert_eq!(barred, [(barred[0].0, 0, 0); 4]);
    assert!(open[2].0 > barred[0].0 && open[3].1 == 1);
}

#[test]
fn a_change_of_e0pd_holds_at_once_and_keeps_the_tlbs() {
    for detailed in [false, true] {
        let mut rig = Rig::new(&[], detailed);
        // The loads go to X2.
        assert_eq!(rig.run(&[LDTR | 2, MSR | TCR, LDTR | 2], TCR_BASE | E0PD0, LOWER), Err(BARRED_READ));
        if detailed {
            let (_, counters) = rig.measure(&[MSR | TCR, LDTR], TCR_BASE | E0PD1, LOWER);
            assert_eq!((counters[Counter::PageWalks], counters[Counter::Exceptions]), (0, 0));
        }
    }
}

#[test]
fn without_the_feature_e0pd_reads_as_zero_and_bars_nothing() {
    let mut rig = Rig::new(&[("features.e0pd", json!(false))], false);
    rig.write(TCR, TCR_BASE | E0PD0);
    assert_eq!((rig.read(TCR), rig.run(&[LDTR], 1, LOWER)), (TCR_BASE, Ok(0)));
}

#[test]
fn with_uao_an_unprivileged_access_follows_the_tag_controls_of_el1() {
    for detailed in [false, true] {
        let mut rig = Rig::new(&[], detailed);
        rig.control(ATA | SYNC);
        assert_eq!(rig.run(&[LDTR, SET_UAO, LDTR], 0, tagged(1, LOWER)), Err(BAD_READ));
        assert_eq!(rig.read(ELR), CODE + 8);
    }
}

#[test]
fn a_write_to_tcr_or_a_ttbr_adds_its_own_cycles() {
    let cycles = |tcr: u32, ttbr: u32| {
        let keys = [("arm64.tcr_write_cycles", json!(tcr)), ("arm64.ttbr_write_cycles", json!(ttbr))];
        let mut rig = Rig::new(&keys, true);
        [TCR, TTBR0, TTBR1, VBAR].map(|name| rig.warm_cycles(&[MRS | name, MSR | name], 0))
    };
    let plain = cycles(0, 0)[0];
    assert_eq!(cycles(30, 7), [plain + 30, plain + 7, plain + 7, plain]);
}

#[test]
fn a_faulting_ldtr_forwards_only_without_csv3_and_never_past_e0pd() {
    let uses_the_value = |forwards: bool, tcr| {
        let mut rig = Rig::new(&[("core.forward_on_fault", json!(forwards))], true);
        rig.write(TCR, TCR_BASE | tcr);
        rig.run(&[STR], LOWER + 0x100, PLAIN).unwrap();
        // LDR X2, [X1, #0x400], which misses; LDTR; LDR X0, [X0].
        rig.measure(&[0xf942_0022, LDTR, 0xf940_0000], 0, PLAIN);
        rig.measure(&[LDR], 0, PLAIN + 0x100).1[Counter::L1dMisses] == 0
    };
    assert_eq!(
        [(true, 0), (false, 0), (true, E0PD0)].map(|(a, b)| uses_the_value(a, b)),
        [true, false, false]
    );
}
