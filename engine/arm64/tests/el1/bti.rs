//! Branch target identification. `tests/engine/test_el1.py` compares it with QEMU's, at both levels.

use crate::rig::*;
use serde_json::{Value, json};
use wrongpath_sim::Counter;
use wrongpath_uop::Reg;

/// Added to an address, the same RAM in a guarded page.
const GUARDED: u64 = 1 << 31;
const TARGET: u64 = 0x5000;
const BT1: u64 = 1 << 36;

// To X1, but for the last.
const BR: u32 = 0xd61f_0020;
const BLR: u32 = 0xd63f_0020;
const RET: u32 = 0xd65f_0020;
const BR_X16: u32 = 0xd61f_0200;

const BTI: u32 = 0xd503_241f;
const BTI_C: u32 = 0xd503_245f;
const BTI_J: u32 = 0xd503_249f;
const BTI_JC: u32 = 0xd503_24df;
const PACIASP: u32 = 0xd503_233f;

fn rig(changes: &[(&str, Value)], detailed: bool) -> Rig {
    let mut rig = Rig::new(changes, detailed);
    rig.guest.write_ram(TABLE + 16, &(0x401u64 | (1 << 50)).to_le_bytes());
    rig
}

/// The branch type in the syndrome, or zero if it lands. `from` and `to` say which are guarded.
fn refused(rig: &mut Rig, from: u64, branch: u32, to: u64, landing: u32) -> u64 {
    rig.place(TARGET, &[landing, NOP, HOST_CALL]);
    rig.guest.registers.set(Reg::int(16), to + TARGET);
    // RET X0 goes on to the branch, and asks nothing of it.
    rig.run(&[0xd65f_0000, branch], from + CODE + 4, to + TARGET).err().map_or(0, |syndrome| {
        assert_eq!((syndrome >> 2, rig.read(ELR)), (0x3600_0000 >> 2, to + TARGET));
        assert_eq!((rig.read(SPSR) >> 10) & 3, syndrome & 3);
        syndrome & 3
    })
}

#[test]
fn each_branch_lands_only_where_it_may() {
    let branches = [(0, BR), (GUARDED, BR_X16), (0, BLR), (GUARDED, BR), (GUARDED, RET)];
    for detailed in [false, true] {
        let mut rig = rig(&[], detailed);
        for (control, landing, expected) in [
            (0, NOP, [1, 1, 2, 3, 0]),
            (0, BTI, [1, 1, 2, 3, 0]),
            (0, BTI_C, [0, 0, 0, 3, 0]),
            (0, BTI_J, [0, 0, 2, 0, 0]),
            (0, BTI_JC, [0; 5]),
            (0, PACIASP, [0; 5]),
            (BT1, PACIASP, [0, 0, 0, 3, 0]),
        ] {
            rig.control(control);
            let mut to = |to| branches.map(|(from, branch)| refused(&mut rig, from, branch, to, landing));
            assert_eq!((to(GUARDED), to(0)), (expected, [0; 5]), "{landing:#x}");
        }
    }
}

#[test]
fn an_exception_between_the_branch_and_its_target_keeps_the_check() {
    for detailed in [false, true] {
        let mut rig = Rig::new(&[], detailed);
        rig.place(TARGET, &[BTI_J, HOST_CALL]);
        assert_eq!(rig.run(&[BLR], 0, GUARDED + TARGET), Err(0x8600_0005));
        rig.guest.write_ram(TABLE + 16, &(0x401u64 | (1 << 50)).to_le_bytes());
        assert_eq!(rig.run(&[ERET], 0, 0), Err(0x3600_0002));
        rig.place(TARGET, &[BTI_C]);
        assert_eq!(rig.run(&[ERET], 7, 0), Ok(7));
    }
}

#[test]
fn a_wrong_path_ends_at_a_bad_target() {
    let loads_on_the_wrong_path = |landing| {
        let mut rig = rig(&[], true);
        let jump = |rig: &mut Rig, target: u64, line| {
            // LDR X1, [X1] misses, since DC CIVAC has flushed its line.
            rig.guest.write_ram(PLAIN, &target.to_le_bytes());
            rig.run(&[0xd50b_7e21, 0xd503_3f9f], 0, PLAIN).unwrap();
            let _ = rig.run(&[LDR | 1, BLR], line, PLAIN);
        };
        // LDR X0, [X0].
        rig.place(TARGET, &[landing, 0xf940_0000, HOST_CALL]);
        rig.place(TARGET + 64, &[HOST_CALL]);
        jump(&mut rig, GUARDED + TARGET, PLAIN + 0x100);
        jump(&mut rig, TARGET + 64, PLAIN + 0x200);
        rig.measure(&[LDR], 0, PLAIN + 0x200).1[Counter::L1dMisses] == 0
    };
    assert_eq!([BTI_C, NOP].map(loads_on_the_wrong_path), [true, false]);
}

#[test]
fn without_the_feature_no_page_is_guarded() {
    let mut rig = rig(&[("features.bti", json!(false))], false);
    assert_eq!(refused(&mut rig, 0, BLR, GUARDED, NOP), 0);
}
