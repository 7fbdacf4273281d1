"""Running the guest: its m5ops, its regions, and telling when it is stuck."""

import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import m5

import debug_trace
import pipeline
from counters import Statistics
from machine import Refused
from watch import Watch
from windows import TraceTooLong, WindowTrace

FORMAT = 1
# The guest is looked at this often. Pausing gem5 does not change what it simulates.
SLICE_CYCLES = 1_000_000
_IDLE_SLICE_CYCLES = 100 * SLICE_CYCLES
WOKE = "the CPU woke"
# However long its programs sleep, Linux wakes sooner than this to keep its clock.
_HALTED_AFTER_TICKS = 1000 * 10**12
MAX_INSTRUCTIONS_PER_CYCLE = 12
_PANIC = b"Kernel panic - "


class Stop(Exception):
    def __init__(self, stop: str, detail: str) -> None:
        self.stop, self.detail = stop, detail


@dataclass
class _OpenRegion:
    id: int
    start_tick: int
    detailed: bool


class Simulation:
    def __init__(
        self,
        system: Any,
        statistics: Statistics,
        out: Path,
        *,
        booting: bool,
        fast_only: bool,
        traced_region: int | None = None,
        watch: Watch | None = None,
    ) -> None:
        if traced_region is not None and not debug_trace.IS_BUILT_IN:
            raise Refused("a trace needs the debug output of a gem5.opt binary")
        self._system = system
        self._out = out
        self._booting = booting
        self._fast_only = fast_only
        self._period = system.clk_domain.clock[0].getValue()
        self._statistics = statistics
        self._windows = WindowTrace(out, self._period)
        self._debug = debug_trace.DebugTrace(out)
        self._watch = watch
        self._traced_region = traced_region
        self._pipeline: pipeline.PipelineTrace | None = None
        self._console = (out / "console.log").open("rb")
        self._console_tail = b""
        self._detailed = False
        self._region: _OpenRegion | None = None
        self._regions: list[dict[str, Any]] = []
        self._counters: Counter[str] = Counter()
        self._instructions = self._detailed_instructions = self._detailed_ticks = 0
        self._seconds = self._detailed_seconds = 0.0
        self._idle_ticks = 0

    def run(self, max_instructions: int | None) -> dict[str, Any]:
        """Simulate until the guest stops. Returns the fields of result.json."""
        try:
            self._drive(max_instructions)
        except Stop as stopped:
            stop, detail = stopped.stop, stopped.detail
        except TraceTooLong as error:
            stop, detail = "unsupported", str(error)
        finally:
            self._debug.close()
        self._statistics.dump(None)
        self._end_stretch()
        self._statistics.label(self._out)
        watched = self._watch.finish() if self._watch and stop == "exit" else None
        if self._pipeline and self._watch and stop == "exit":
            self._pipeline.write(self._out, self._watch.holds)
        if stop == "checkpoint":
            m5.checkpoint(str(self._out / "checkpoint"))
        return {
            "format": FORMAT,
            "stop": stop,
            "detail": detail,
            "instructions": self._instructions,
            "detailed_instructions": self._detailed_instructions,
            "detailed_cycles": self._detailed_ticks // self._period,
            "host_seconds": self._seconds,
            "host_detailed_seconds": self._detailed_seconds,
            "counters": dict(self._counters) if self._detailed_ticks else {},
            "regions": self._regions,
            "watch": watched,
            "approximations": self._windows.approximations
            + (self._watch.approximations if self._watch else []),
        }

    def _drive(self, max_instructions: int | None) -> None:
        """Ends only by raising Stop."""
        while True:
            if self._statistics.uops() > pipeline.MAX_COMMITTED_UOPS:
                self._debug.detach(self._pipeline)
            cycles = pipeline.SLICE_CYCLES if self._debug.feeds(self._pipeline) else SLICE_CYCLES
            if self._idle_ticks > SLICE_CYCLES * self._period:
                cpu = self._system.cpu if self._detailed else self._system.fast
                cpu.scheduleInstStop(0, 1, WOKE)
                cycles = _IDLE_SLICE_CYCLES
            self._step(max_instructions, cycles)

    def _executed(self) -> int:
        return self._instructions + sum(self._statistics.instructions())

    def _step(self, max_instructions: int | None, cycles: int = SLICE_CYCLES) -> None:
        executed, busy = self._executed(), self._statistics.busy_cycles()
        # Progress is in micro-ops: one string instruction can outlast a slice.
        uops = self._statistics.uops()
        if max_instructions is not None:
            if executed >= max_instructions:
                raise Stop("limit", f"the guest ran {executed} instructions without finishing")
            if not self._idle_ticks:
                left = (max_instructions - executed) // MAX_INSTRUCTIONS_PER_CYCLE
                cycles = min(cycles, max(left, 1000))
        tick, clock = m5.curTick(), time.perf_counter()
        event = m5.simulate(cycles * self._period)
        self._debug.pump()
        seconds, ticks = time.perf_counter() - clock, m5.curTick() - tick
        self._seconds += seconds
        if self._detailed:
            self._detailed_seconds += seconds
            self._detailed_ticks += ticks

        if event.getCause() != "simulate() limit reached":
            self._handle(event.getCause(), event.getCode())
        elif self._statistics.uops() > uops:
            self._idle_ticks = 0
            self._watch_console()
        elif cycles == SLICE_CYCLES and self._statistics.busy_cycles() - busy > cycles // 2:
            raise Stop("fault-loop", f"the CPU ran {cycles} cycles and finished no instruction")
        else:
            self._idle_ticks += ticks
            if self._idle_ticks > _HALTED_AFTER_TICKS:
                raise Stop("halted", "the CPU finished no instruction in 1,000 simulated seconds")

    def _watch_console(self) -> None:
        """Catch a panic that comes before the kernel can report it by an m5op."""
        self._console_tail = self._console_tail[-1000:] + self._console.read()
        _, panic, rest = self._console_tail.partition(_PANIC)
        if b"\n" in rest:
            raise Stop("fail", (panic + rest.splitlines()[0]).decode(errors="replace"))

    def _handle(self, cause: str, code: int) -> None:
        self._idle_ticks = 0
        if cause == WOKE:
            return
        if cause == "switchcpu":
            self._switch()
        elif cause == "workbegin":
            self._begin(code & 0xFFFF_FFFF)
        elif cause == "workend":
            self._end(code & 0xFFFF_FFFF)
        elif cause == "checkpoint":
            # After a restore there is no use for another.
            if self._booting:
                raise Stop("checkpoint", "the guest asked for a checkpoint")
        elif cause == "m5_exit instruction encountered":
            raise Stop("exit", "the guest exited")
        elif cause == "m5_fail instruction encountered":
            raise Stop("fail", f"the guest failed with code {code}")
        else:
            raise Stop("unsupported", f"gem5 stopped: {cause}")

    def _switch(self) -> None:
        if self._fast_only:
            return
        if self._region:
            raise Stop("unsupported", f"the guest switched CPUs inside region {self._region.id}")
        pair = (self._system.fast, self._system.cpu)
        m5.switchCpus(self._system, [pair[::-1] if self._detailed else pair], verbose=False)
        self._detailed = not self._detailed
        self._debug.detach(self._watch)
        if self._detailed and self._watch and self._watch.is_wanted():
            self._debug.attach(self._watch)

    def _end_stretch(self) -> tuple[int, Counter[str]]:
        fast, detailed = self._statistics.instructions()
        counters = self._statistics.take()
        self._instructions += fast + detailed
        self._detailed_instructions += detailed
        self._counters.update(counters)
        return fast + detailed, counters

    def _begin(self, region_id: int) -> None:
        if self._region:
            raise Stop("unsupported", f"region {region_id} began inside region {self._region.id}")
        self._end_stretch()
        self._region = _OpenRegion(region_id, m5.curTick(), self._detailed)
        if self._detailed and self._windows.is_wanted():
            self._debug.attach(self._windows)
        if self._detailed and region_id == self._traced_region and not self._pipeline:
            self._pipeline = pipeline.PipelineTrace(self._period)
            self._debug.attach(self._pipeline)

    def _end(self, region_id: int) -> None:
        region, self._region = self._region, None
        if region is None or region.id != region_id:
            raise Stop("unsupported", f"region {region_id} ended but had not begun")
        self._debug.detach(self._pipeline)
        self._debug.detach(self._windows)
        block = self._statistics.dump(region_id)
        instructions, counters = self._end_stretch()
        cycles = (m5.curTick() - region.start_tick) // self._period
        self._regions.append(
            {
                "id": region_id,
                "instructions": instructions,
                "cycles": cycles if region.detailed else None,
                "counters": dict(counters) if region.detailed else {},
                "barriers": None,
                "windows": self._windows.take(),
                "stats_block": block,
            }
        )
