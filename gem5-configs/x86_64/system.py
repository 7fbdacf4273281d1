"""An x86-64 machine on gem5's PC board, with a fast CPU and a detailed one."""

from pathlib import Path
from typing import Any

import m5.objects as gem5

import core
import memory
import release
from machine import Machine, Refused
from parameters import Parameters, has_parameter
from x86_64 import cpuid, firmware

CONSOLE = "system.pc.com_1.device"
TLB_FLAG = "TLB"

# RAM is one range, which must end below the devices.
_MAX_RAM_MIB = 3072
_MAX_COMMAND_LINE_BYTES = 511
# Where gem5 maps the I/O ports, and the messages to a local APIC.
_PORTS_START, _INTERRUPTS_START = 0x8000_0000_0000_0000, 0xA000_0000_0000_0000
# Checking the timer, or calibrating the local APIC's, would take most of the boot. That leaves the
# PIT, whose one-shot mode gem5 lacks.
_TIMER_ARGS = "no_timer_check noapictimer highres=off nohz=off"

# Like the machine file, gem5 renames the arithmetic flags in two groups. It holds three more
# registers of that class: the direction flag, and two for its microcode.
_CC_EXTRA = 3
# An XMM register is two of gem5's floating-point ones. MMX and temporaries hold 16 more.
_FLOATS_PER_VECTOR, _FLOATS_EXTRA = 2, 16
_STRING_KEY = "units.string_start_cycles"
_ALWAYS_APPROXIMATE = (
    "barriers: gem5's LFENCE also waits for older stores to drain",
    "micro-ops: widths and queues count gem5's own, and it splits jumps, immediates and SSE",
    "dependencies: on gem5 a shift waits for the old flags"
    + ", and LEA for its old destination" * release.LEA_READS_DESTINATION,
    "timers: on gem5 the guest's timers expire only at its periodic tick",
    "warmth: gem5's caches and TLBs are cold after each switch to the detailed core",
)


def build(machine: Machine, parameters: Parameters) -> Any:
    system = gem5.System(mem_mode="atomic_noncaching")
    for key in machine.keys_set("features"):
        machine.approximate(key, "gem5 lacks it, and the guest sees none")
    if machine.has_key(_STRING_KEY) and machine.count(_STRING_KEY, least=0):
        machine.approximate(_STRING_KEY, "no effect: gem5 has no fast strings")
    machine.approximations += _ALWAYS_APPROXIMATE
    system.voltage_domain = gem5.VoltageDomain()
    system.clk_domain = gem5.SrcClockDomain(voltage_domain=system.voltage_domain)
    parameters.set(system.clk_domain, clock=machine.period_ps("core.clock_mhz"))

    system.fast = gem5.X86NonCachingSimpleCPU(cpu_id=0)
    system.fast.createInterruptController()
    system.cpu = gem5.X86O3CPU(cpu_id=0, switched_out=True)
    for cpu in (system.fast, system.cpu):
        cpu.createThreads()
        cpuid.configure(cpu.isa[0], parameters)
    core.configure(system.cpu, machine, parameters, divide_cycles=1)
    machine.approximate(
        "units.divide_latency_cycles",
        "no effect: gem5 divides in a loop of microcode, whose length depends on the operands",
    )
    _registers(system.cpu, machine, parameters)
    _tlbs(system.cpu.mmu, machine, parameters)
    parameters.set(system.cpu.branchPred, instShiftAmt=0)

    memory.attach(system, machine, parameters, 0)
    _board(system, machine)
    return system


def counters(system: Any) -> dict[str, list[str]]:
    """There is one level of TLB, so each miss is a walk."""
    misses = [f"cpu.mmu.{tlb}.{kind}Misses" for tlb in ("itb", "dtb") for kind in ("rd", "wr")]
    return {"page_walks": misses}


def spare_cpu(parameters: Parameters, *, caching: bool) -> Any:
    """A second functional CPU, for sampled simulation."""
    kind = gem5.X86AtomicSimpleCPU if caching else gem5.X86NonCachingSimpleCPU
    cpu = kind(cpu_id=0, switched_out=True)
    cpu.createThreads()
    cpuid.configure(cpu.isa[0], parameters)
    return cpu


def load_kernel(system: Any, vmlinux: Path, boot_args: str, out: Path) -> None:
    workload = system.workload
    workload.object_file = str(vmlinux)
    command_line = f"{workload.command_line} {boot_args}"
    if len(command_line.encode()) > _MAX_COMMAND_LINE_BYTES:
        raise Refused(
            f"gem5 takes a kernel command line of at most {_MAX_COMMAND_LINE_BYTES} bytes "
            f"on x86-64, not {len(command_line.encode())}"
        )
    workload.command_line = command_line


def _registers(cpu: Any, machine: Machine, parameters: Parameters) -> None:
    vectors = machine.count("core.vector_registers", least=20)
    parameters.set(
        cpu,
        # gem5 holds 38 of these for the architecture and its own temporaries.
        numPhysIntRegs=machine.count("core.int_registers", least=46),
        numPhysFloatRegs=_FLOATS_EXTRA + _FLOATS_PER_VECTOR * vectors,
        # One micro-op may need five free ones.
        numPhysCCRegs=_CC_EXTRA + machine.count("core.flag_registers", least=7),
    )


def _tlbs(mmu: Any, machine: Machine, parameters: Parameters) -> None:
    """With the second level's reach, so that a walk happens about where it would on the machine."""
    second_level = machine.count("tlb.l2_entries")
    for tlb, key in ((mmu.itb, "tlb.l1i_entries"), (mmu.dtb, "tlb.l1d_entries")):
        parameters.set(tlb, size=max(machine.count(key), second_level))
        machine.approximate(key, "gem5 has one level, as large as this or tlb.l2_entries")
    machine.approximate("tlb.l2_entries", "instructions and data each have this many")
    if machine.count("tlb.l2_latency_cycles", least=0):
        machine.approximate("tlb.l2_latency_cycles", "every hit in gem5's TLB is free")


def _board(system: Any, machine: Machine) -> None:
    clock_mhz = machine.count("core.clock_mhz")
    if machine.count("timer.counter_mhz") != clock_mhz:
        raise Refused("gem5's TSC counts cycles, so timer.counter_mhz must equal core.clock_mhz")
    ram_bytes = machine.count("memory.size_mib", most=_MAX_RAM_MIB) << 20

    system.pc = gem5.Pc()
    system.iobus = gem5.IOXBar()
    system.pc.attachIO(system.iobus)
    io_apic, local_apic = system.pc.south_bridge.io_apic, system.fast.interrupts[0]
    local_apic.pio = system.membus.mem_side_ports
    local_apic.int_responder = system.membus.mem_side_ports
    local_apic.int_requestor = system.membus.cpu_side_ports
    system.bridge = _bridge(
        system.membus, system.iobus, (int(io_apic.pio_addr), "4KiB"), (_PORTS_START, "64KiB")
    )
    system.interrupt_bridge = _bridge(system.iobus, system.membus, (_INTERRUPTS_START, "4KiB"))

    # The TSC counts cycles of the rounded period.
    tsc_khz = round(10**9 / machine.period_ps("core.clock_mhz"))
    system.workload = gem5.X86FsLinux(command_line=f"tsc_early_khz={tsc_khz} {_TIMER_ARGS}")
    # Or gem5 would stop at the entry of panic(), before the kernel has said why.
    for name in ("exit_on_kernel_panic", "exit_on_kernel_oops"):
        if has_parameter(system.workload, name):
            setattr(system.workload, name, False)
    firmware.describe(system.workload, io_apic, ram_bytes)


def _bridge(source: Any, target: Any, *spans: tuple[int, str]) -> Any:
    bridge = gem5.Bridge(
        delay="50ns", ranges=[gem5.AddrRange(start, size=size) for start, size in spans]
    )
    bridge.cpu_side_port = source.mem_side_ports
    bridge.mem_side_port = target.cpu_side_ports
    return bridge
