"""The loops of loops.S in pairs: one that calibration may see, and one that it may not."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from wrongpath.model import x86_64
from wrongpath.support import tools
from wrongpath.support.paths import data_dir
from wrongpath.toolchain.build import cross_compiler

Cycles = Mapping[str, float]
"""For one repetition of each loop's body, by the loop's name."""

CLOCK = "clock"


class Pair(NamedTuple):
    topic: str
    seen: str
    held_out: str
    key: str | None = None
    """The machine key that is set from the first loop."""


# Keys are set in this order, so a loop comes after those whose keys it depends on.
PAIRS = (
    Pair("dependent ALU work", "xor_chain", "shift_chain"),
    Pair("independent ALU work", "adds", "logic"),
    Pair("width", "nops", "adds_and_loads"),
    Pair("moves", "move_chain", "move_add_chain"),
    Pair("multiply latency", "multiply_chain", "multiply_add_chain"),
    Pair("multiply throughput", "multiplies", "multiplies_and_adds"),
    Pair("division", "divide_32", "divide_64", "units.divide_latency_cycles"),
    Pair("floating point", "float_add_chain", "float_mixed_chain", "units.vector_latency_cycles"),
    Pair("L1 latency", "l1_chase", "l1_chase_and_add", "l1d.latency_cycles"),
    Pair("LFENCE", "lfence_alone", "lfence_and_chain", "core.fence_latency_cycles"),
    Pair("LFENCE among accesses", "lfence_and_load", "lfence_and_store", "core.issue_cycles"),
    Pair("MFENCE", "mfence_alone", "mfence_and_store", "core.memory_fence_cycles"),
    Pair("misprediction", "random_branch", "random_target", "core.frontend_cycles"),
    Pair("predicted branches", "jumps", "patterned_branch"),
    Pair("returns", "calls", "calls_8_deep", "branch.call_cycles"),
    Pair("a full return stack", "calls_48_deep", "calls_64_deep"),
    Pair("load throughput", "loads", "loads_of_four_lines"),
    Pair("store throughput", "stores", "copies"),
    Pair("L2 latency", "l2_chase_128k", "l2_chase_256k", "l2.latency_cycles"),
    Pair("second-level TLB", "tlb_256_pages", "tlb_384_pages", "tlb.l2_latency_cycles"),
    Pair("page walks", "walk_6144_pages", "walk_8192_pages"),
    Pair("L3 latency", "l3_chase", "l3_chase_and_work", "l3.latency_cycles"),
    Pair("memory latency", "memory_chase", "memory_chase_and_work", "memory.latency_ns"),
    Pair("memory parallelism", "misses", "misses_and_adds", "l1d.mshrs"),
    Pair("store forwarding", "forward", "forward_part"),
    Pair("failed forwarding", "forward_fails", "forward_from_two"),
    Pair("ROB capacity", "rob_28", "rob_60", "core.rob_entries"),
    Pair("rename registers", "registers_20", "registers_44", "core.int_registers"),
    Pair("issue queue", "issue_queue_12", "issue_queue_24", "core.iq_entries"),
    Pair("load queue", "load_queue_12", "load_queue_24", "core.lq_entries"),
    Pair("store queue", "store_queue_8", "store_queue_20", "core.sq_entries"),
)
NAMES = tuple(name for pair in PAIRS for name in (pair.seen, pair.held_out))


def build(folder: Path, loops: str = "loops.S", *macros: str) -> Path:
    """The one binary that the host and the engines run."""
    here, program = Path(__file__).with_name("loops"), folder / "loops"
    gcc = cross_compiler(x86_64.ARCH)
    flags = ["-O2", "-Wall", "-Wextra", "-static", "-no-pie", "-s", "-Wl,--build-id=none"]
    flags += [f"-I{data_dir('guest') / 'lib' / 'x86_64'}", *(f"-D{each}" for each in macros)]
    tools.run([gcc, *flags, here / "main.c", here / loops, "-o", program])
    return program


def read_ticks(printed: str) -> dict[str, float]:
    return {name: float(ticks) for name, ticks in map(str.split, printed.splitlines())}


def in_cycles(ticks: Mapping[str, float]) -> Cycles:
    """A dependent addition takes one cycle, whatever the counter's rate."""
    return {name: round(each / ticks[CLOCK], 3) for name, each in ticks.items() if name != CLOCK}
