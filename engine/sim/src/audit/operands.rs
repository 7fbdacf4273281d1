//! One micro-op on plain values, which changes nothing.

use crate::{Guest, Registers};
use wrongpath_uop::tag::TagControl;
use wrongpath_uop::vector::FloatControl;
use wrongpath_uop::{Access, DESTS, Executor, LineOp, SOURCES};

pub enum Action {
    Done,
    /// It has no result until it commits, or none at all.
    Unknown,
    FinishInstruction,
    PointerCode,
    Branch {
        taken: bool,
        target: u64,
    },
    Load(u64),
    Store(u64),
    /// It uses an address, and no data there.
    Touch,
}

pub struct Operands {
    sources: [u128; SOURCES],
    pub results: [u128; DESTS],
    next_pc: u64,
    now: u64,
    float_control: FloatControl,
    tag_control: TagControl,
}

impl Operands {
    pub fn new<S>(guest: &Guest<S>, sources: [u128; SOURCES], next_pc: u64) -> Operands {
        let Registers { float_control, .. } = guest.registers;
        let tag_control = guest.context.tag_control;
        Operands { sources, results: [0; DESTS], next_pc, now: guest.now, float_control, tag_control }
    }
}

impl Executor for Operands {
    type Outcome = Action;

    fn source(&self, slot: usize) -> u64 {
        self.sources[slot] as u64
    }

    fn wide_source(&self, slot: usize) -> u128 {
        self.sources[slot]
    }

    fn next_pc(&self) -> u64 {
        self.next_pc
    }

    fn now(&self) -> u64 {
        self.now
    }

    fn float_control(&self) -> FloatControl {
        self.float_control
    }

    fn tag_control(&self) -> TagControl {
        self.tag_control
    }

    fn set_result(&mut self, value: u64) {
        self.results[0] = value.into();
    }

    fn set_wide_result(&mut self, value: u128) {
        self.results[0] = value;
    }

    fn set_flags(&mut self, value: u64) {
        self.results[1] = value.into();
    }

    fn set_carry(&mut self, value: u64) {
        self.results[2] = value.into();
    }

    /// The results start as zeros.
    fn clear_second(&mut self) {}

    fn raise_float(&mut self, _: u8) {}

    fn done(&mut self) -> Action {
        Action::Done
    }

    fn finish_instruction(&mut self) -> Action {
        Action::FinishInstruction
    }

    fn arithmetic_fault(&mut self) -> Action {
        Action::Unknown
    }

    fn branch(&mut self, taken: bool, target: u64) -> Action {
        Action::Branch { taken, target }
    }

    fn load(&mut self, address: u64, _: Access) -> Action {
        Action::Load(address)
    }

    fn load_vector(&mut self, address: u64, _: Access) -> Action {
        Action::Load(address)
    }

    fn store(&mut self, address: u64, _: Access) -> Action {
        Action::Store(address)
    }

    fn load_tags(&mut self, _: u64) -> Action {
        Action::Touch
    }

    fn store_tags(&mut self, _: u64) -> Action {
        Action::Touch
    }

    fn prefetch(&mut self, _: u64) -> Action {
        Action::Touch
    }

    fn line(&mut self, _: u64, _: LineOp) -> Action {
        Action::Touch
    }

    fn pointer_code(&mut self) -> Action {
        Action::PointerCode
    }

    fn system(&mut self) -> Action {
        Action::Unknown
    }
}
