//! MTE at EL1, where Linux's tests do not reach: real instructions on both cores, with no kernel.

#[path = "../../sim/tests/cores/machine.rs"]
mod machine;

use serde_json::json;
use wrongpath_arm64::Arm64;
use wrongpath_sim::{Counter, Counters, Event, FastCore, Guest, OutOfOrderCore, Ram, Registers};
use wrongpath_uop::Reg;

const TABLE: u64 = 0x1000;
const VECTORS: u64 = 0x2000;
const CODE: u64 = 0x3000;
/// The same line of RAM: without tags, with them, and with them in the upper half.
const PLAIN: u64 = 0x8040;
const LOWER: u64 = 0x4000_0000 | PLAIN;
const UPPER: u64 = 0x00ff_ff80_0000_0000 | LOWER;

// System registers, as the bits that name them in MSR and MRS.
const SCTLR: u32 = 0x1000;
const RGSR: u32 = 0x10a0;
const GCR: u32 = 0x10c0;
const TTBR0: u32 = 0x2000;
const TTBR1: u32 = 0x2020;
const TCR: u32 = 0x2040;
const SPSR: u32 = 0x4000;
const ESR: u32 = 0x5200;
const TFSR: u32 = 0x5600;
const TFSRE0: u32 = 0x5620;
const FAR: u32 = 0x6000;
const MAIR: u32 = 0xa200;
const VBAR: u32 = 0xc000;
const TCO: u32 = 0x3_42e0;

/// 39 bits of address in each half, and both top bytes ignored.
const TCR_BASE: u64 = 25 | (25 << 16) | (3 << 37);
const TCMA0: u64 = 1 << 57;
const TCMA1: u64 = 1 << 58;
const ATA0: u64 = 1 << 42;
const ATA: u64 = 1 << 43;
const SYNC: u64 = 1 << 40;
const ASYNC: u64 = 2 << 40;
const ASYMM: u64 = 3 << 40;

// Their data is in X0 and their address in X1. STG takes its tag from the address.
const LDR: u32 = 0xf940_0020;
const STR: u32 = 0xf900_0020;
const LDTR: u32 = 0xf840_0820;
const STTR: u32 = 0xf800_0820;
const STXR: u32 = 0xc802_7c20;
const DC_ZVA: u32 = 0xd50b_7421;
const STG: u32 = 0xd920_0821;
const LDG: u32 = 0xd960_0020;
const LDGM: u32 = 0xd9e0_0020;
const STGM: u32 = 0xd9a0_0020;
const STZGM: u32 = 0xd920_0020;
const IRG: u32 = 0x9adf_1020;
const MSR: u32 = 0xd518_0000;
const MRS: u32 = 0xd538_0000;
const HOST_CALL: u32 = 0xff00_0110;

// Syndromes.
const UNDEFINED: u64 = 0x0200_0000;
const BAD_READ: u64 = 0x9600_0011;
const BAD_WRITE: u64 = 0x9600_0051;

fn tagged(tag: u64, address: u64) -> u64 {
    (tag << 56) | address
}

struct Rig {
    guest: Guest<Arm64>,
    detailed: Option<OutOfOrderCore>,
}

impl Rig {
    fn new(mte: bool, detailed: bool) -> Rig {
        let machine = machine::machine::<Arm64>(&[
            ("core.vector_registers", json!(64)),
            ("features.sb", json!(true)),
            ("features.ssbs", json!(true)),
            ("features.mte", json!(mte)),
        ]);
        let system = Arm64::reset(&machine.architecture()).unwrap();
        let guest = Guest::new(system, Registers::at(CODE), Ram::new(0, 1 << 20), 0);
        let detailed = detailed.then(|| OutOfOrderCore::new::<Arm64>(&machine, Counters::default()));
        let mut rig = Rig { guest, detailed };
        // Two blocks of 1 GiB at address 0. The second has attribute 1, and EL0 may use it.
        rig.guest.write_ram(TABLE, [0x401u64, 0x445].map(u64::to_le_bytes).as_flattened());
        rig.guest.write_ram(VECTORS + 0x200, &(HOST_CALL | (1 << 16)).to_le_bytes());
        for (name, value) in
            [(VBAR, VECTORS), (MAIR, 0xf0ff), (TTBR0, TABLE), (TTBR1, TABLE), (TCR, TCR_BASE)]
        {
            rig.write(name, value);
        }
        rig.control(ATA);
        rig
    }

    /// Gives X0 afterwards, or the syndrome.
    fn run(&mut self, words: &[u32], x0: u64, x1: u64) -> Result<u64, u64> {
        let code: Vec<u8> = words.iter().chain([&HOST_CALL]).flat_map(|word| word.to_le_bytes()).collect();
        self.guest.write_ram(CODE, &code);
        self.guest.registers.pc = CODE;
        self.guest.registers.set(Reg::int(0), x0);
        self.guest.registers.set(Reg::int(1), x1);
        let event = match &mut self.detailed {
            Some(core) => core.run(&mut self.guest, &mut (), u64::MAX),
            None => FastCore::default().run(&mut self.guest, &mut (), u64::MAX),
        };
        match event {
            Event::Host(call) if call.function == 0 => Ok(call.arguments[0]),
            Event::Host(_) => Err(self.read(ESR)),
            other => panic!("{other:?}"),
        }
    }

    fn read(&mut self, name: u32) -> u64 {
        self.run(&[MRS | name], 0, 0).unwrap()
    }

    fn write(&mut self, name: u32, value: u64) {
        self.run(&[MSR | name], value, 0).unwrap();
    }

    /// Sets SCTLR, with the MMU on and SPAN.
    fn control(&mut self, bits: u64) {
        self.write(SCTLR, 1 | (1 << 23) | bits);
    }

    /// One access, with checks not overridden.
    fn access(&mut self, word: u32, x0: u64, address: u64) -> Result<u64, u64> {
        self.run(&[0xd503_409f, word], x0, address)
    }

    fn take_noted(&mut self) -> [u64; 2] {
        [TFSRE0, TFSR].map(|name| {
            let noted = self.read(name);
            self.write(name, 0);
            noted
        })
    }
}

/// The first granule of the line has the tag 3, and the others 0.
fn on_both_cores(test: impl Fn(&mut Rig)) {
    for detailed in [false, true] {
        let mut rig = Rig::new(true, detailed);
        rig.access(STG, 0, tagged(3, LOWER)).unwrap();
        test(&mut rig);
    }
}

#[test]
fn a_synchronous_mismatch_faults_at_its_first_byte_and_writes_nothing() {
    on_both_cores(|rig| {
        rig.control(ATA | SYNC);
        assert_eq!(rig.access(STR, 7, tagged(3, LOWER)), Ok(7));
        assert_eq!(rig.access(STR, 8, tagged(4, LOWER)), Err(BAD_WRITE));
        assert_eq!(rig.access(LDR, 0, tagged(3, UPPER)), Ok(7));
        assert_eq!(rig.access(LDR, 0, tagged(3, LOWER + 12)), Err(BAD_READ));
        assert_eq!(rig.read(FAR), tagged(3, LOWER + 16));
        assert_eq!(rig.take_noted(), [0, 0]);
    });
}

#[test]
fn the_other_modes_note_a_mismatch_by_its_half() {
    on_both_cores(|rig| {
        rig.control(ATA | ASYNC);
        assert_eq!((rig.access(STR, 7, LOWER), rig.take_noted()), (Ok(7), [0, 1]));
        assert_eq!((rig.access(LDR, 0, UPPER), rig.take_noted()), (Ok(7), [0, 2]));
        rig.control(ATA | ASYMM);
        assert_eq!((rig.access(LDR, 0, LOWER), rig.take_noted()), (Err(BAD_READ), [0, 0]));
        for store in [STR, STXR, DC_ZVA] {
            assert_eq!((rig.access(store, 8, LOWER), rig.take_noted()), (Ok(8), [0, 1]));
        }
    });
}

#[test]
fn unprivileged_accesses_follow_the_controls_of_el0() {
    on_both_cores(|rig| {
        rig.control(ATA | ATA0 | SYNC);
        assert_eq!(rig.access(LDTR, 0, LOWER), Ok(0));
        rig.control(ATA0 | (SYNC >> 2));
        assert_eq!((rig.access(LDR, 0, LOWER), rig.access(LDTR, 0, LOWER)), (Ok(0), Err(BAD_READ)));
        rig.control(ATA0 | (ASYNC >> 2));
        assert_eq!((rig.access(STTR, 1, LOWER), rig.take_noted()), (Ok(1), [1, 0]));
    });
}

#[test]
fn some_accesses_go_unchecked() {
    on_both_cores(|rig| {
        rig.control(SYNC);
        assert_eq!(rig.access(LDR, 0, LOWER), Ok(0));
        rig.control(ATA | SYNC);
        assert_eq!(rig.access(LDR, 0, tagged(5, PLAIN)), Ok(0));
        for (tcr, passes) in [(0, [false, false]), (TCMA0, [true, false]), (TCMA1, [false, true])] {
            rig.write(TCR, TCR_BASE | tcr);
            assert_eq!([LOWER, tagged(15, UPPER)].map(|at| rig.access(LDR, 0, at).is_ok()), passes);
            assert_eq!([UPPER, tagged(15, LOWER)].map(|at| rig.access(LDR, 0, at)), [Err(BAD_READ); 2]);
        }
        // MOV SP, X1; then LDR from [SP], from [SP, XZR], and from [SP] with write-back.
        rig.run(&[0x9100_003f], 0, LOWER).unwrap();
        let from_sp = [0xf940_03e0, 0xf87f_6be0, 0xf840_07e0].map(|word| rig.access(word, 0, 0));
        assert_eq!(from_sp, [Ok(0), Err(BAD_READ), Err(BAD_READ)]);
    });
}

#[test]
fn an_exception_overrides_checks_until_tco_is_cleared() {
    on_both_cores(|rig| {
        rig.control(ATA | SYNC);
        assert_eq!(rig.access(LDR, 0, LOWER), Err(BAD_READ));
        assert_eq!((rig.read(TCO), rig.read(SPSR) & (1 << 25)), (1 << 25, 0));
        assert_eq!(rig.run(&[LDR], 0, LOWER), Ok(0));
        assert_eq!(rig.run(&[LDR, 0xd503_409f, LDR], 0, LOWER), Err(BAD_READ));
    });
}

#[test]
fn a_change_of_mode_holds_at_once_and_keeps_the_tlbs() {
    on_both_cores(|rig| {
        let walks = |rig: &Rig| rig.detailed.as_ref().map(|core| core.counters()[Counter::PageWalks]);
        let (before, sctlr) = (walks(rig), rig.read(SCTLR));
        // The loads go to X2.
        assert_eq!(rig.run(&[LDR | 2, MSR | SCTLR, LDR | 2], sctlr | SYNC, LOWER), Err(BAD_READ));
        assert_eq!(walks(rig), before);
    });
}

#[test]
fn whole_lines_of_tags_move_at_their_place_in_a_register() {
    on_both_cores(|rig| {
        assert_eq!(rig.access(LDGM, !0, LOWER + 40), Ok(0x0003_0000));
        rig.access(STGM, 0x1111_2222_abcd_3333, LOWER).unwrap();
        assert_eq!(rig.access(LDG, !0, LOWER + 33), Ok(0xfbff_ffff_ffff_ffff));
        assert_eq!([LOWER - 64, LOWER + 64, PLAIN].map(|at| rig.access(LDGM, 1, at)), [Ok(0); 3]);
        rig.access(STR, 1, LOWER + 56).unwrap();
        rig.access(STZGM, 0xf6, LOWER + 8).unwrap();
        assert_eq!((rig.access(LDGM, 0, LOWER), rig.access(LDR, 1, LOWER + 56)), (Ok(0x6666_0000), Ok(0)));

        rig.control(0);
        rig.access(STGM, !0, LOWER).unwrap();
        assert_eq!((rig.access(LDGM, 1, LOWER), rig.access(IRG, 0, tagged(9, 1))), (Ok(0), Ok(1)));
        rig.control(ATA);
        assert_eq!(rig.access(LDGM, 0, LOWER), Ok(0x6666_0000));
    });
}

#[test]
fn irg_steps_through_the_tags_that_are_not_excluded() {
    on_both_cores(|rig| {
        // This seed's next four bits make two steps from the tag 14: to 15, and past the excluded 0.
        rig.write(RGSR, 0x20e);
        rig.write(GCR, 1);
        assert_eq!((rig.access(IRG, 0, LOWER), rig.read(RGSR)), (Ok(tagged(1, LOWER)), 0x20_0001));
    });
}

#[test]
fn without_the_feature_it_is_all_undefined() {
    let mut rig = Rig::new(false, false);
    for word in [STG, LDG, IRG, 0xd503_409f, MRS | TCO, MRS | GCR, MRS | RGSR, MSR | TFSR] {
        assert_eq!(rig.run(&[word], 0, LOWER), Err(UNDEFINED), "{word:#x}");
    }
    rig.control(ATA | SYNC);
    assert_eq!(rig.run(&[LDR], 0, tagged(3, LOWER)), Ok(0));
}
