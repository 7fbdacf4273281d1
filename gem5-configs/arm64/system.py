"""An ARMv8.5 machine on gem5's VExpress_GEM5_V1 board, with a fast CPU and a detailed one."""

from pathlib import Path
from typing import Any

import m5.objects as gem5

import core
import memory
import release
from arm64 import boot_stub, device_tree, features
from machine import Machine
from parameters import Parameters, has_parameter

CONSOLE = "system.terminal"
TLB_FLAG = "TLBVerbose"

_RAM_START = 0x8000_0000
_DEVICE_TREE_OFFSET = 0x800_0000

# What the machine file does not describe. The guest runs at EL1 and EL0 on every engine.
_LEFT_OUT = (
    *("SECURITY", "VIRTUALIZATION", "FEAT_VHE", "FEAT_SEL2", "FEAT_EVT"),
    *("FEAT_SVE", "FEAT_F32MM", "FEAT_F64MM"),
)
# The implementer that Arm reserves for software. gem5's default is a Cortex-A57, and Linux would
# work around that core's errata.
_MIDR = 0x000F_0000
# gem5 renames NZCV as three registers, and holds six of that class for the architecture.
_CC_PER_FLAGS, _CC_ARCHITECTURAL = 3, 6
_ALWAYS_APPROXIMATE = (
    "barriers: gem5 runs SSBB as a full DSB, and CSDB as a NOP that waits to be the oldest",
    "micro-ops: widths and queues count gem5's own, and it splits pairs and indexed accesses",
    "warmth: gem5's caches and TLBs are cold after each switch to the detailed core",
)


def build(machine: Machine, parameters: Parameters) -> Any:
    machine.pass_over("mte")
    system = gem5.ArmSystem(mem_mode="atomic_noncaching", have_large_asid_64=True)
    system.release = gem5.Armv85()
    offered = set(map(str, system.release.extensions))
    left_out = {*_LEFT_OUT, *features.left_out(machine, offered)}
    system.release.extensions = [
        extension for extension in system.release.extensions if str(extension) not in left_out
    ]
    _costs(machine)
    machine.approximations += _ALWAYS_APPROXIMATE
    system.voltage_domain = gem5.VoltageDomain()
    system.clk_domain = gem5.SrcClockDomain(voltage_domain=system.voltage_domain)
    parameters.set(system.clk_domain, clock=machine.period_ps("core.clock_mhz"))

    system.fast = gem5.ArmNonCachingSimpleCPU(cpu_id=0)
    system.fast.createInterruptController()
    system.cpu = gem5.ArmO3CPU(cpu_id=0, switched_out=True)
    for cpu in (system.fast, system.cpu):
        cpu.createThreads()
        parameters.set(cpu.isa[0], midr=_MIDR)
    _shrink_tlb(system.fast)
    core.configure(system.cpu, machine, parameters, machine.count("units.divide_latency_cycles"))
    _registers(system.cpu, machine, parameters)
    _tlbs(system.cpu.mmu, machine, parameters)
    parameters.set(system.cpu.branchPred, instShiftAmt=2)

    memory.attach(system, machine, parameters, _RAM_START)
    _board(system, machine, parameters)
    return system


def counters(system: Any) -> dict[str, list[str]]:
    one = has_parameter(system.cpu.mmu, "walker")
    walkers = ["walker"] if one else ["itb_walker", "dtb_walker"]
    return {
        "itlb_misses": ["cpu.mmu.itb.misses"],
        "dtlb_misses": ["cpu.mmu.dtb.misses"],
        "page_walks": [f"cpu.mmu.{walker}.walks" for walker in walkers],
    }


def spare_cpu(parameters: Parameters, *, caching: bool) -> Any:
    """A second functional CPU, for sampled simulation."""
    kind = gem5.ArmAtomicSimpleCPU if caching else gem5.ArmNonCachingSimpleCPU
    cpu = kind(cpu_id=0, switched_out=True)
    cpu.createThreads()
    parameters.set(cpu.isa[0], midr=_MIDR)
    _shrink_tlb(cpu)
    return cpu


def _shrink_tlb(cpu: Any) -> None:
    """gem5 searches a TLB entry by entry, and a functional CPU has no timing to get right."""
    cpu.mmu.l2_shared.size = 160
    cpu.mmu.l2_shared.partial_levels = []


def load_kernel(system: Any, vmlinux: Path, boot_args: str, out: Path) -> None:
    stub, tree = out / "boot-stub.elf", out / "system.dtb"
    stub.write_bytes(boot_stub.elf())
    device_tree.write(system, tree)
    workload = system.workload
    workload.object_file = str(vmlinux)
    workload.command_line = boot_args
    workload.dtb_filename = str(tree)
    workload.boot_loader = [str(stub)]


def _costs(machine: Machine) -> None:
    if not machine.has_table("arm64"):
        return
    if machine.count("arm64.pac_latency_cycles") and machine.has_feature("pac"):
        machine.approximate("arm64.pac_latency_cycles", "gem5 takes units.alu_latency_cycles")
    for key in ("arm64.tcr_write_cycles", "arm64.ttbr_write_cycles"):
        if machine.count(key, least=0):
            machine.approximate(key, "gem5 charges its own cost of a write to a system register")
    is_serial = machine.flag("arm64.serial_system_registers")
    if not release.SERIALISES_REGISTER_READS:
        machine.approximate(
            "arm64.serial_system_registers",
            "on gem5 they are, except for reads of TPIDR_ELx, SP_EL0 and the ID registers",
        )
    elif not is_serial:
        machine.approximate("arm64.serial_system_registers", "on gem5 they always are")


def _registers(cpu: Any, machine: Machine, parameters: Parameters) -> None:
    flags = machine.count("core.flag_registers", least=2)
    parameters.set(
        cpu,
        # gem5 holds 42 and 44 of these for the architecture and its own temporaries.
        numPhysIntRegs=machine.count("core.int_registers", least=46),
        numPhysVecRegs=machine.count("core.vector_registers", least=48),
        numPhysCCRegs=_CC_ARCHITECTURAL + _CC_PER_FLAGS * (flags - 1),
    )


def _tlbs(mmu: Any, machine: Machine, parameters: Parameters) -> None:
    for tlb, key in ((mmu.itb, "l1i"), (mmu.dtb, "l1d"), (mmu.l2_shared, "l2")):
        entries = machine.count(f"tlb.{key}_entries")
        parameters.set(tlb, size=entries)
        if has_parameter(tlb, "assoc"):
            parameters.set(tlb, assoc=entries)
    # No cache of partial walks: the machine file describes none.
    mmu.l2_shared.partial_levels = []
    if machine.count("tlb.l2_latency_cycles", least=0):
        machine.approximate("tlb.l2_latency_cycles", "a hit in gem5's second-level TLB is free")


def _board(system: Any, machine: Machine, parameters: Parameters) -> None:
    board = system.realview = gem5.VExpress_GEM5_V1()
    # The guest uses none of these, and every checkpoint would hold their 256 MiB.
    for part in (board.bootmem, board.flash0, board.flash1, board.trusted_dram, board.vram):
        part.range = gem5.AddrRange(part.range.start, size="256KiB")
    machine.period_ps("timer.counter_mhz")
    hertz = machine.count("timer.counter_mhz", most=4000) * 1_000_000
    parameters.set(board.sys_counter, freqs=[hertz])
    parameters.set(board.generic_timer, cntfrq=hertz)

    system.terminal = gem5.Terminal()
    system.vncserver = gem5.VncServer()
    system.iobus = gem5.IOXBar()
    system.bridge = gem5.Bridge(delay="50ns")
    system.bridge.cpu_side_port = system.membus.mem_side_ports
    system.bridge.mem_side_port = system.iobus.cpu_side_ports
    board.attachOnChipIO(system.membus, system.bridge)
    board.attachIO(system.iobus)
    system.gic_cpu_addr = board.gic.cpu_addr

    # Left to itself gem5 stops at the entry of panic(), before the kernel has said why.
    system.workload = gem5.ArmFsLinux(on_panic="Continue", on_oops="Continue")
    system.workload.load_addr_offset = _RAM_START
    tree_offset = min(_DEVICE_TREE_OFFSET, int(system.mem_ranges[0].size()) // 2)
    system.workload.dtb_addr = _RAM_START + tree_offset
    system.workload.cpu_release_addr = _RAM_START + tree_offset - 8
