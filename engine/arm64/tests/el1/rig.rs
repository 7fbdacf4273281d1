//! A machine at EL1 with its MMU on, which runs a few instruction words at a time.

use crate::machine;
use serde_json::{Value, json};
use wrongpath_arm64::{Arm64, FEATURES};
use wrongpath_sim::{Counters, Event, FastCore, Guest, OutOfOrderCore, Ram, Registers};
use wrongpath_uop::Reg;

pub const TABLE: u64 = 0x1000;
pub const VECTORS: u64 = 0x2000;
pub const CODE: u64 = 0x3000;
/// The same line of RAM: without tags, with them, and with them in the upper half.
pub const PLAIN: u64 = 0x8040;
pub const LOWER: u64 = 0x4000_0000 | PLAIN;
pub const UPPER: u64 = 0x00ff_ff80_0000_0000 | LOWER;

// System registers, as the bits that name them in MSR and MRS.
pub const SCTLR: u32 = 0x1000;
pub const CPACR: u32 = 0x1040;
pub const RGSR: u32 = 0x10a0;
pub const GCR: u32 = 0x10c0;
pub const TTBR0: u32 = 0x2000;
pub const TTBR1: u32 = 0x2020;
pub const TCR: u32 = 0x2040;
pub const SPSR: u32 = 0x4000;
pub const ELR: u32 = 0x4020;
pub const ESR: u32 = 0x5200;
pub const TFSR: u32 = 0x5600;
pub const TFSRE0: u32 = 0x5620;
pub const FAR: u32 = 0x6000;
pub const MAIR: u32 = 0xa200;
pub const VBAR: u32 = 0xc000;
pub const TCO: u32 = 0x3_42e0;

/// 39 bits of address in each half, and both top bytes ignored.
pub const TCR_BASE: u64 = 25 | (25 << 16) | (3 << 37);
pub const TCMA0: u64 = 1 << 57;
pub const TCMA1: u64 = 1 << 58;
pub const ATA0: u64 = 1 << 42;
pub const ATA: u64 = 1 << 43;
pub const SYNC: u64 = 1 << 40;
pub const ASYNC: u64 = 2 << 40;
pub const ASYMM: u64 = 3 << 40;

// Their data is in X0 and their address in X1. STG takes its tag from the address.
pub const LDR: u32 = 0xf940_0020;
pub const STR: u32 = 0xf900_0020;
pub const LDTR: u32 = 0xf840_0820;
pub const STTR: u32 = 0xf800_0820;
pub const STXR: u32 = 0xc802_7c20;
pub const DC_ZVA: u32 = 0xd50b_7421;
pub const STG: u32 = 0xd920_0821;
pub const LDG: u32 = 0xd960_0020;
pub const LDGM: u32 = 0xd9e0_0020;
pub const STGM: u32 = 0xd9a0_0020;
pub const STZGM: u32 = 0xd920_0020;
pub const IRG: u32 = 0x9adf_1020;
pub const NOP: u32 = 0xd503_201f;
pub const ERET: u32 = 0xd69f_03e0;
pub const MSR: u32 = 0xd518_0000;
pub const MRS: u32 = 0xd538_0000;
pub const HOST_CALL: u32 = 0xff00_0110;

// Syndromes.
pub const UNDEFINED: u64 = 0x0200_0000;
pub const BAD_READ: u64 = 0x9600_0011;
pub const BAD_WRITE: u64 = 0x9600_0051;

pub fn tagged(tag: u64, address: u64) -> u64 {
    (tag << 56) | address
}

pub struct Rig {
    pub guest: Guest<Arm64>,
    pub detailed: Option<OutOfOrderCore>,
}

impl Rig {
    pub fn new(changes: &[(&str, Value)], detailed: bool) -> Rig {
        let on = FEATURES.map(|name| format!("features.{name}"));
        let mut base: Vec<_> = on.iter().map(|key| (key.as_str(), json!(true))).collect();
        base.push(("core.vector_registers", json!(64)));
        let machine = machine::machine::<Arm64>(&[&base[..], changes].concat());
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

    pub fn place(&mut self, phys: u64, words: &[u32]) {
        self.guest.write_ram(phys, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
    }

    /// Gives X0 afterwards, or the syndrome.
    pub fn run(&mut self, words: &[u32], x0: u64, x1: u64) -> Result<u64, u64> {
        self.place(CODE, &[words, &[HOST_CALL]].concat());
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

    /// The cycles that a run takes on the out-of-order core, and what it adds to the counters.
    pub fn measure(&mut self, words: &[u32], x0: u64, x1: u64) -> (u64, Counters) {
        let (start, before) = (self.guest.now, self.counters().clone());
        let _ = self.run(words, x0, x1);
        (self.guest.now - start, self.counters().since(&before))
    }

    /// The cycles of a second run, with the same value in X0 and X1.
    pub fn warm_cycles(&mut self, words: &[u32], value: u64) -> u64 {
        self.measure(words, value, value);
        self.measure(words, value, value).0
    }

    fn counters(&self) -> &Counters {
        self.detailed.as_ref().expect("it is the out-of-order core").counters()
    }

    pub fn read(&mut self, name: u32) -> u64 {
        self.run(&[MRS | name], 0, 0).unwrap()
    }

    pub fn write(&mut self, name: u32, value: u64) {
        self.run(&[MSR | name], value, 0).unwrap();
    }

    /// Sets SCTLR, with the MMU on and SPAN.
    pub fn control(&mut self, bits: u64) {
        self.write(SCTLR, 1 | (1 << 23) | bits);
    }

    /// One access, with checks not overridden.
    pub fn access(&mut self, word: u32, x0: u64, address: u64) -> Result<u64, u64> {
        self.run(&[0xd503_409f, word], x0, address)
    }

    pub fn take_noted(&mut self) -> [u64; 2] {
        [TFSRE0, TFSR].map(|name| {
            let noted = self.read(name);
            self.write(name, 0);
            noted
        })
    }
}
