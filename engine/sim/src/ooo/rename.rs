//! The physical registers, and the map onto them.

use crate::config::Core;
use crate::{Registers, System};
use wrongpath_uop::{Class, DESTS, Reg};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Physical(u16);

impl Physical {
    pub const ZERO: Physical = Physical(0);
    pub const SINK: Physical = Physical(1);

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// The register files share one array here, and differ only in how many each has left.
pub struct RegisterFile {
    /// As many as a [`Physical`] can name, so that no index is checked. The host maps only those in use.
    values: Box<[u128; 1 << u16::BITS]>,
    count: usize,
    map: [Physical; 256],
    free: Vec<Physical>,
    /// By [`Class`]. A register that a real core would not rename counts as an upper half, of which there are enough.
    left: [u32; 4],
    pools: [Class; 256],
    named: Vec<Reg>,
}

impl RegisterFile {
    pub fn new<S: System>(core: &Core, rob_uops: u32) -> RegisterFile {
        let ([ints, flags, vectors], uppers) = (S::REGISTERS, S::UPPER_REGISTERS);
        let named = [ints, flags, vectors, uppers];
        // One micro-op can write two upper halves.
        let all_uppers = uppers + 2 * rob_uops;
        let sizes = [core.int_registers, core.flag_registers, core.vector_registers, all_uppers];
        // Beside the files: zero, the sink, and the generator of tags.
        let total = 3 + sizes.iter().sum::<u32>() as u16;
        let mut free: Vec<Physical> = (2..total).rev().map(Physical).collect();
        let classes = [Reg::int as fn(u32) -> Reg, Reg::flags, Reg::vector, Reg::upper];
        let regs = classes.iter().zip(named).flat_map(|(reg, count)| (0..count).map(reg));
        let regs: Vec<Reg> = regs.chain([Reg::TAG_GENERATOR]).collect();
        let mut map = [Physical::ZERO; 256];
        let mut pools = [Class::Upper; 256];
        for &reg in &regs {
            let is_implied = (core.fused_uops > 1 && S::is_temporary(reg))
                || (core.stack_engine && reg == S::STACK_POINTER);
            pools[reg.index()] = if is_implied { Class::Upper } else { reg.class() };
            map[reg.index()] = free.pop().expect("the machine was checked");
        }
        let left = std::array::from_fn(|class| sizes[class] - named[class]);
        let values = vec![0; 1 << u16::BITS].try_into().expect("the length fits");
        RegisterFile { values, count: total.into(), map, free, left, pools, named: regs }
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    /// Takes over the architectural values. Nothing may be in flight.
    pub fn load(&mut self, registers: &Registers) {
        for &reg in &self.named {
            self.values[self.map[reg.index()].index()] = registers.get_wide(reg);
        }
    }

    #[inline(always)]
    pub fn get(&self, physical: Physical) -> u128 {
        self.values[physical.index()]
    }

    #[inline(always)]
    pub fn set(&mut self, physical: Physical, value: u128) {
        self.values[physical.index()] = value;
    }

    #[inline(always)]
    pub fn lookup(&self, reg: Reg) -> Physical {
        self.map[reg.index()]
    }

    /// A micro-op that sets flags never has a flags register as its result too.
    #[inline(always)]
    pub fn has_room(&self, [dest, flags, carry]: [Reg; DESTS]) -> bool {
        (dest == Reg::SINK || self.left[self.pools[dest.index()] as usize] != 0)
            && self.left[Class::Flags as usize]
                >= u32::from(flags != Reg::SINK) + u32::from(carry != Reg::SINK)
    }

    /// Gives the new register and the one that it replaces.
    #[inline(always)]
    pub fn allocate(&mut self, reg: Reg) -> (Physical, Physical) {
        self.left[self.pools[reg.index()] as usize] -= 1;
        let fresh = self.free.pop().expect("its class had one left");
        (fresh, std::mem::replace(&mut self.map[reg.index()], fresh))
    }

    #[inline(always)]
    pub fn release(&mut self, reg: Reg, physical: Physical) {
        self.left[self.pools[reg.index()] as usize] += 1;
        self.free.push(physical);
    }

    /// Takes back the latest allocation for `reg`.
    #[inline(always)]
    pub fn undo(&mut self, reg: Reg, replaced: Physical) {
        let fresh = std::mem::replace(&mut self.map[reg.index()], replaced);
        self.release(reg, fresh);
    }
}
