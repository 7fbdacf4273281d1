//! The resolved machine file. An unknown key is refused, so that none is silently ignored.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use wrongpath_uop::Barrier;

pub const LINE_BYTES: u64 = 64;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Machine {
    pub format: u32,
    #[serde(default)]
    pub name: IgnoredAny,
    #[serde(default)]
    pub description: IgnoredAny,
    pub isa: String,
    pub core: Core,
    pub units: Units,
    pub branch: Branch,
    pub l1i: InstructionCache,
    pub l1d: DataCache,
    pub l2: OuterCache,
    pub l3: OuterCache,
    pub tlb: Tlb,
    pub memory: Memory,
    pub timer: Timer,
    pub features: Features,
    #[serde(default)]
    pub barriers: BarrierKeys,
    pub mte: Option<Mte>,
    pub arm64: Option<Arm64Costs>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Core {
    pub clock_mhz: u64,
    pub fetch_width: u32,
    pub width: u32,
    pub frontend_cycles: u32,
    pub issue_cycles: u32,
    pub rob_entries: u32,
    pub iq_entries: u32,
    pub lq_entries: u32,
    pub sq_entries: u32,
    pub int_registers: u32,
    pub vector_registers: u32,
    pub flag_registers: u32,
    /// Already applied to the sizes above.
    #[serde(default)]
    pub scale_queues: IgnoredAny,
    pub move_elimination: bool,
    pub fence_latency_cycles: u32,
    pub memory_fence_cycles: i32,
    pub store_bypass: bool,
    pub store_set_entries: u32,
    pub store_set_clear_stores: u64,
    #[serde(default)]
    pub forward_on_fault: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Units {
    pub alu_count: u32,
    pub alu_latency_cycles: u32,
    pub multiply_count: u32,
    pub multiply_latency_cycles: u32,
    pub divide_latency_cycles: u32,
    pub vector_count: u32,
    pub vector_latency_cycles: u32,
    pub vector_multiply_latency_cycles: u32,
    pub vector_divide_latency_cycles: u32,
    pub load_count: u32,
    pub store_count: u32,
    #[serde(default)]
    pub string_start_cycles: u32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Branch {
    pub global_history_bits: u32,
    pub local_history_bits: u32,
    pub local_entries: u32,
    pub btb_entries: u32,
    pub ras_entries: u32,
    pub call_cycles: u32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InstructionCache {
    pub size_kib: u32,
    pub ways: u32,
    pub mshrs: u32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DataCache {
    pub size_kib: u32,
    pub ways: u32,
    pub latency_cycles: u32,
    pub mshrs: u32,
    pub prefetcher: Prefetcher,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Prefetcher {
    None,
    Stride,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OuterCache {
    pub size_kib: u32,
    pub ways: u32,
    pub latency_cycles: u32,
    pub mshrs: u32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tlb {
    pub l1i_entries: u32,
    pub l1d_entries: u32,
    pub l2_entries: u32,
    pub l2_latency_cycles: u32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    pub size_mib: u64,
    pub latency_ns: f64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Timer {
    pub counter_mhz: u64,
}

/// The costs of single barriers, and which of them do more on this core than they promise.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BarrierKeys {
    pub csdb_cycles: u32,
    pub dmb_cycles: u32,
    pub isb_cycles: u32,
    pub ssbs_write_cycles: u32,
    pub sfence_cycles: u32,
    pub locked_cycles: u32,
    ssbb_stops_speculation: bool,
    dsb_stops_speculation: bool,
    isb_stops_speculation: bool,
    mfence_stops_speculation: bool,
    locked_stops_speculation: bool,
}

impl BarrierKeys {
    pub fn stops_speculation(&self, kind: Barrier) -> bool {
        match kind {
            Barrier::Ssbb => self.ssbb_stops_speculation,
            Barrier::Dsb => self.dsb_stops_speculation,
            Barrier::Isb => self.isb_stops_speculation,
            Barrier::Mfence => self.mfence_stops_speculation,
            Barrier::Locked => self.locked_stops_speculation,
            _ => false,
        }
    }
}

/// The timing of memory tags.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mte {
    /// Zero keeps the tags beside the data.
    pub tag_cache_size_kib: u32,
    pub tag_cache_ways: u32,
    pub tag_cache_mshrs: u32,
    pub tag_cache_latency_cycles: u32,
    pub check_latency_cycles: u32,
    pub store_waits_for_tag: bool,
    pub mismatch_blocks_forwarding: bool,
    pub irg_latency_cycles: u32,
    pub ldg_latency_cycles: u32,
    #[serde(default = "yes")]
    pub tco_write_flushes: bool,
}

fn yes() -> bool {
    true
}

/// The timing of pointer authentication and of system registers.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arm64Costs {
    pub pac_latency_cycles: u32,
    pub tcr_write_cycles: u32,
    pub ttbr_write_cycles: u32,
    pub serial_system_registers: bool,
}

/// Each ISA has its own. See [`Architecture::features`].
pub type Features = BTreeMap<String, bool>;

/// The part of a machine that a guest can see without timing anything, and that a checkpoint keeps.
#[derive(Clone, Debug, Deserialize, Serialize, PartialEq, Eq)]
pub struct Architecture {
    pub isa: String,
    pub clock_mhz: u64,
    pub counter_mhz: u64,
    pub memory_mib: u64,
    pub features: Features,
}

impl Architecture {
    /// Whether the machine has each of an ISA's features. It must name just these.
    pub fn features<const N: usize>(&self, names: [&str; N]) -> Result<[bool; N], String> {
        if self.features.len() != N || !names.iter().all(|&name| self.features.contains_key(name)) {
            return Err(format!("the features of {} are {}", self.isa, names.join(", ")));
        }
        Ok(names.map(|name| self.features[name]))
    }
}

fn within(key: &str, value: impl Into<u64>, range: RangeInclusive<u64>) -> Result<(), String> {
    let value = value.into();
    if range.contains(&value) {
        return Ok(());
    }
    Err(format!("{key} is {value}, and must be from {} to {}", range.start(), range.end()))
}

fn power_of_two(key: &str, value: u32) -> Result<(), String> {
    within(key, value, 1..=1 << 24)?;
    if value.is_power_of_two() {
        Ok(())
    } else {
        Err(format!("{key} is {value}, and must be a power of two"))
    }
}

/// `prefix` begins the names of the cache's keys.
fn cache(prefix: &str, size_kib: u32, ways: u32, mshrs: u32) -> Result<(), String> {
    within(&format!("{prefix}size_kib"), size_kib, 1..=1 << 20)?;
    within(&format!("{prefix}ways"), ways, 1..=1024)?;
    within(&format!("{prefix}mshrs"), mshrs, 1..=4096)?;
    let lines = size_kib * (1024 / LINE_BYTES as u32);
    if lines % ways != 0 {
        return Err(format!("{prefix}ways does not divide the cache's {lines} lines"));
    }
    power_of_two(&format!("the number of sets that {prefix}size_kib gives"), lines / ways)
}

impl Machine {
    pub fn architecture(&self) -> Architecture {
        Architecture {
            isa: self.isa.clone(),
            clock_mhz: self.core.clock_mhz,
            counter_mhz: self.timer.counter_mhz,
            memory_mib: self.memory.size_mib,
            features: self.features.clone(),
        }
    }

    pub fn memory_latency_cycles(&self) -> u64 {
        (self.memory.latency_ns * self.core.clock_mhz as f64 / 1000.0).round() as u64
    }

    /// Refuses what the cores cannot model. `named` is [`crate::System::REGISTERS`].
    pub fn check(&self, named: [u32; 3]) -> Result<(), String> {
        let Machine { core, units, branch, tlb, barriers, .. } = self;
        const MANY: u64 = 1 << 14;
        const SLOW: u64 = 1_000_000;
        within("format", self.format, 1..=1)?;
        within("core.clock_mhz", core.clock_mhz, 1..=100_000)?;
        within("timer.counter_mhz", self.timer.counter_mhz, 1..=4294)?;
        within("memory.size_mib", self.memory.size_mib, 1..=1 << 16)?;
        within("memory.latency_ns, in cycles,", self.memory_latency_cycles(), 1..=100 * SLOW)?;
        within("core.store_set_clear_stores", core.store_set_clear_stores, 1..=u64::MAX)?;
        // One micro-op can write two groups of flags.
        let renamed = |class: usize| u64::from(named[class]) + [1, 2, 1][class]..=MANY;
        for (key, value, range) in [
            ("core.fetch_width", core.fetch_width, 1..=64),
            ("core.width", core.width, 1..=64),
            ("core.frontend_cycles", core.frontend_cycles, 1..=256),
            ("core.issue_cycles", core.issue_cycles, 1..=256),
            ("core.rob_entries", core.rob_entries, 1..=MANY / 4),
            ("core.iq_entries", core.iq_entries, 1..=MANY),
            ("core.lq_entries", core.lq_entries, 1..=MANY),
            ("core.sq_entries", core.sq_entries, 1..=MANY),
            ("core.int_registers", core.int_registers, renamed(0)),
            ("core.flag_registers", core.flag_registers, renamed(1)),
            ("core.vector_registers", core.vector_registers, renamed(2)),
            ("core.fence_latency_cycles", core.fence_latency_cycles, 0..=SLOW),
            ("the size of core.memory_fence_cycles", core.memory_fence_cycles.unsigned_abs(), 0..=SLOW),
            ("barriers.csdb_cycles", barriers.csdb_cycles, 0..=SLOW),
            ("barriers.dmb_cycles", barriers.dmb_cycles, 0..=SLOW),
            ("barriers.isb_cycles", barriers.isb_cycles, 0..=SLOW),
            ("barriers.ssbs_write_cycles", barriers.ssbs_write_cycles, 0..=SLOW),
            ("barriers.sfence_cycles", barriers.sfence_cycles, 0..=SLOW),
            ("barriers.locked_cycles", barriers.locked_cycles, 0..=SLOW),
            ("units.alu_count", units.alu_count, 1..=64),
            ("units.multiply_count", units.multiply_count, 1..=64),
            ("units.vector_count", units.vector_count, 1..=64),
            ("units.load_count", units.load_count, 1..=64),
            ("units.store_count", units.store_count, 1..=64),
            ("units.alu_latency_cycles", units.alu_latency_cycles, 1..=SLOW),
            ("units.multiply_latency_cycles", units.multiply_latency_cycles, 1..=SLOW),
            ("units.divide_latency_cycles", units.divide_latency_cycles, 1..=SLOW),
            ("units.vector_latency_cycles", units.vector_latency_cycles, 1..=SLOW),
            ("units.vector_multiply_latency_cycles", units.vector_multiply_latency_cycles, 1..=SLOW),
            ("units.vector_divide_latency_cycles", units.vector_divide_latency_cycles, 1..=SLOW),
            ("units.string_start_cycles", units.string_start_cycles, 0..=SLOW),
            ("branch.global_history_bits", branch.global_history_bits, 1..=26),
            ("branch.local_history_bits", branch.local_history_bits, 1..=26),
            ("branch.ras_entries", branch.ras_entries, 1..=MANY),
            ("branch.call_cycles", branch.call_cycles, 1..=SLOW),
            ("l1d.latency_cycles", self.l1d.latency_cycles, 1..=SLOW),
            ("l2.latency_cycles", self.l2.latency_cycles, 1..=SLOW),
            ("l3.latency_cycles", self.l3.latency_cycles, 1..=SLOW),
            ("tlb.l1i_entries", tlb.l1i_entries, 1..=MANY),
            ("tlb.l1d_entries", tlb.l1d_entries, 1..=MANY),
            ("tlb.l2_latency_cycles", tlb.l2_latency_cycles, 0..=SLOW),
        ] {
            within(key, value, range)?;
        }
        power_of_two("core.store_set_entries", core.store_set_entries)?;
        power_of_two("branch.local_entries", branch.local_entries)?;
        power_of_two("branch.btb_entries", branch.btb_entries)?;
        power_of_two("tlb.l2_entries", tlb.l2_entries)?;
        cache("l1i.", self.l1i.size_kib, self.l1i.ways, self.l1i.mshrs)?;
        cache("l1d.", self.l1d.size_kib, self.l1d.ways, self.l1d.mshrs)?;
        cache("l2.", self.l2.size_kib, self.l2.ways, self.l2.mshrs)?;
        if self.l3.size_kib != 0 {
            cache("l3.", self.l3.size_kib, self.l3.ways, self.l3.mshrs)?;
        }
        let has = |feature| self.features.get(feature) == Some(&true);
        if let Some(costs) = &self.arm64 {
            within("arm64.pac_latency_cycles", costs.pac_latency_cycles, 1..=SLOW)?;
            within("arm64.tcr_write_cycles", costs.tcr_write_cycles, 0..=SLOW)?;
            within("arm64.ttbr_write_cycles", costs.ttbr_write_cycles, 0..=SLOW)?;
        } else if has("pac") {
            return Err("features.pac needs the keys of arm64".into());
        }
        let Some(mte) = &self.mte else {
            return if has("mte") { Err("features.mte needs the keys of mte".into()) } else { Ok(()) };
        };
        within("mte.tag_cache_latency_cycles", mte.tag_cache_latency_cycles, 1..=SLOW)?;
        within("mte.check_latency_cycles", mte.check_latency_cycles, 0..=SLOW)?;
        within("mte.irg_latency_cycles", mte.irg_latency_cycles, 1..=SLOW)?;
        within("mte.ldg_latency_cycles", mte.ldg_latency_cycles, 1..=SLOW)?;
        if mte.tag_cache_size_kib != 0 {
            cache("mte.tag_cache_", mte.tag_cache_size_kib, mte.tag_cache_ways, mte.tag_cache_mshrs)?;
        }
        Ok(())
    }
}
