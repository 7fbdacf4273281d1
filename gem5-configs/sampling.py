"""The stages of a sampled simulation. docs/internals/engine-interface.md describes their files.

gem5's SimPoint probe counts all that its CPU runs, so `system.fast` has it and runs only the
sampled regions, and `system.spare` runs the rest. In the last stage that CPU does the warming.
"""

import argparse
import functools
import json
import os
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import m5
import m5.debug
import m5.objects
import m5.trace

import debug_trace
from counters import Statistics
from machine import Refused
from parameters import Parameters
from simulation import MAX_INSTRUCTIONS_PER_CYCLE, SLICE_CYCLES, WOKE, Simulation, Stop

_FIELDS = {
    "profile": {"interval", "max_intervals"},
    "pace": {"instructions_per_cycle"},
    "checkpoints": {"at"},
    "samples": {"inside", "warm", "samples"},
}
# So long without a micro-op is no cache miss: the guest waits for an interrupt.
_IDLE_CYCLES = 10_000
# The O3 CPU traces only what it fetches while the trace is on, and holds at most 1,500.
_TRACE_AHEAD = 2000
_TRACE_FILE = "pcs.trace"
_TRACE_FLAGS = ("ExecEnable", "ExecKernel", "ExecUser", "ExecMacro")
_TRACED_PC = re.compile(r"^ *\d+: system\.\w+: (0x[0-9a-f]+)", re.MULTILINE)
# A sample waits for its PC for no more than its own length divided by this.
_DRIFT_DIVISOR = 10
_COPY_FILE = "found.json"
_OUTPUT_FILES = ("guest-stdout", "guest-stderr")
# In a checkpoint: the addresses of the instructions that followed it.
_PATH_FILE = "path.json"
_PATH_INSTRUCTIONS = 5000
# No more need agree after a detour: code that reads the clock may soon part ways again.
_REJOINED_INSTRUCTIONS = 20


def load(path: Path) -> dict[str, Any]:
    try:
        stage = dict(json.loads(path.read_bytes()))
        expected = {"stage", "region"} | _FIELDS[stage["stage"]]
    except (ValueError, TypeError, KeyError):
        raise Refused(f"{path} does not describe a stage: {', '.join(_FIELDS)}") from None
    if set(stage) != expected:
        raise Refused(f"{path} must have just the fields {', '.join(sorted(expected))}")
    return stage


def equip(system: Any, isa: Any, parameters: Parameters, stage: dict[str, Any]) -> None:
    system.spare = isa.spare_cpu(parameters, caching=stage["stage"] == "samples")
    if stage["stage"] == "profile":
        probe = m5.objects.SimPoint(interval=stage["interval"], profile_file="profile.bb")
        system.fast.block_vectors = probe
    elif stage["stage"] == "pace":
        system.fast.width = stage["instructions_per_cycle"]
    elif stage["stage"] == "samples":
        system.spare.branchPred = system.cpu.branchPred


def _make_output_files(folder: Path) -> None:
    """gem5 aborts if a guest that was restored adds to a file that is not there."""
    for name in _OUTPUT_FILES:
        (folder / name).touch()


def _remove_output_files(folder: Path) -> None:
    for name in _OUTPUT_FILES:
        (folder / name).unlink(missing_ok=True)


class _Staged(Simulation):
    """A simulation that can stop after any instruction, and name the next."""

    def __init__(
        self,
        system: Any,
        statistics: Statistics,
        out: Path,
        stage: dict[str, Any],
        checkpoint: Path,
    ) -> None:
        super().__init__(system, statistics, out, booting=False, fast_only=True)
        self._stage = stage
        self._cpu = system.fast
        self._checkpoint = checkpoint
        self._switches = 0
        self._limit: int | None = None
        self._trace = out / _TRACE_FILE
        self.found: dict[str, Any] = {}
        """What the stage adds to result.json."""

    def _use(self, cpu: Any) -> None:
        if cpu is not self._cpu:
            m5.switchCpus(self._system, [(self._cpu, cpu)], verbose=False)
            self._cpu, self._detailed = cpu, cpu is self._system.cpu

    def _executed(self) -> int:
        """Not by a functional CPU's statistics: only they count an instruction that faults."""
        functional: int = self._system.fast.totalInsts() + self._system.spare.totalInsts()
        return functional + self._detailed_instructions + self._statistics.instructions()[1]

    def _switch(self) -> None:
        """The stage chooses the CPUs, so the guest's wishes are only counted."""
        self._switches += 1

    def _inside(self) -> bool:
        return self._region is not None and self._region.id == self._stage["region"]

    def _approach(self, instructions: int) -> None:
        """One step of no more than so many instructions, or of one cycle, or up to an m5op."""
        most = MAX_INSTRUCTIONS_PER_CYCLE if self._detailed else 1
        cycles = min(max(instructions // most, 1), SLICE_CYCLES)
        if self._idle_ticks > _IDLE_CYCLES * self._period:
            self._cpu.scheduleInstStop(0, 1, WOKE)
            cycles = SLICE_CYCLES
        self._step(self._limit, cycles)

    def _run_to(self, place: int) -> None:
        while (left := place - self._executed()) > 0:
            self._approach(left)

    def _path_to(self, place: int) -> list[int]:
        """Run, and give the address of each instruction. gem5.fast has no trace, and gives none."""
        if not debug_trace.IS_BUILT_IN:
            self._run_to(place)
            return []
        if not self._trace.exists():
            m5.trace.output(_TRACE_FILE)
        offset = self._trace.stat().st_size
        for flag in _TRACE_FLAGS:
            m5.debug.flags[flag].enable()
        try:
            self._run_to(place)
        finally:
            for flag in _TRACE_FLAGS:
                m5.debug.flags[flag].disable()
        with self._trace.open(errors="replace") as file:
            file.seek(offset)
            return [int(pc, 16) for pc in _TRACED_PC.findall(file.read())]

    def _pc_after(self, place: int) -> int | None:
        """Run just past the instruction that follows `place`, and give its address."""
        self._run_to(place - _TRACE_AHEAD)
        path = self._path_to(place + 1)
        beyond = self._executed() - place
        return path[-beyond] if beyond <= len(path) else None

    def _mark(self) -> dict[str, Any]:
        at = self._executed()
        return {"at": at, "pc": self._pc_after(at)}


class _Functional(_Staged):
    """The stages before the samples. They change CPUs at the same places, so their clocks agree."""

    def _begin(self, region_id: int) -> None:
        super()._begin(region_id)
        if self._inside():
            self._use(self._system.fast)

    def _end(self, region_id: int) -> None:
        super()._end(region_id)
        self._use(self._system.spare)


class _Profile(_Functional):
    def _drive(self, max_instructions: int | None) -> None:
        self._limit, length = max_instructions, self._stage["interval"]
        profile = self.found["profile"] = {"switch": None, "intervals": [], "idle_cycles": 0}
        switches, first, latest, current = 0, None, None, None
        self._use(self._system.spare)
        while True:
            if not self._inside():
                self._approach(SLICE_CYCLES)
                if self._switches != switches:
                    self._use(self._system.fast)
                    self._use(self._system.spare)
                    switches, latest = self._switches, self._mark()
                continue
            first = first or switches
            if switches % 2 == 0 or switches != first:
                raise Stop(
                    "unsupported",
                    "sampling needs all of a job's regions in one stay on the detailed core",
                )
            profile["switch"], before = latest, self._executed()
            if current is None:
                current = self._mark() | {"instructions": 0}
            else:
                self._approach(length - current["instructions"])
            current["instructions"] += self._executed() - before
            if current["instructions"] < length:
                continue
            if len(profile["intervals"]) == self._stage["max_intervals"]:
                limit = self._stage["max_intervals"]
                raise Stop("unsupported", f"the job has over {limit} intervals; make them longer")
            profile["intervals"].append(current)
            current = None

    def _step(self, max_instructions: int | None, cycles: int = SLICE_CYCLES) -> None:
        inside, tick, busy = self._inside(), m5.curTick(), self._statistics.busy_cycles()
        super()._step(max_instructions, cycles)
        # The end of a region starts the statistics anew.
        if inside and self._inside():
            passed = (m5.curTick() - tick) // self._period
            idle = passed - (self._statistics.busy_cycles() - busy)
            self.found["profile"]["idle_cycles"] += max(idle, 0)


class _Pace(_Functional):
    def _drive(self, max_instructions: int | None) -> None:
        self._limit = max_instructions
        self._use(self._system.spare)
        while True:
            self._approach(SLICE_CYCLES)


class _Checkpoints(_Functional):
    def _drive(self, max_instructions: int | None) -> None:
        self._limit = max_instructions
        self._use(self._system.spare)
        self.found["checkpoints"] = []
        for at in self._stage["at"]:
            self._run_to(at)
            # A checkpoint is restored into `system.fast`.
            self._use(self._system.fast)
            reached = self._executed()
            folder = self._out / f"checkpoint-{reached}"
            m5.checkpoint(str(folder))
            self._use(self._system.fast if self._inside() else self._system.spare)
            path = self._path_to(reached + _PATH_INSTRUCTIONS)
            (folder / _PATH_FILE).write_text(json.dumps(path))
            self.found["checkpoints"].append({"at": reached, "pc": path[0] if path else None})
        raise Stop("done", "")

    def _switch(self) -> None:
        if self._executed() not in self._stage["at"]:
            self._use(self._system.fast)
            self._use(self._system.spare)


class _Samples(_Staged):
    """One functional run fills the caches, and a copy of the process takes each sample."""

    def _drive(self, max_instructions: int | None) -> None:
        self._limit = max_instructions
        if self._stage["inside"]:
            self._begin(self._stage["region"])
        if self._stage["warm"]:
            self._use(self._system.spare)
        self.found["samples"] = []
        detour = self._in_a_copy("detour", self._detour)
        for number, sample in enumerate(self._stage["samples"]):
            detailed_at, measure_at = (
                place + (detour["instructions"] if place >= detour["at"] else 0)
                for place in (sample["detailed_at"], sample["measure_at"])
            )
            self._run_to(detailed_at)
            take = functools.partial(self._take, measure_at, sample["pc"], sample["instructions"])
            taken = self._in_a_copy(f"sample-{number}", take)
            self.found["samples"].append(taken.pop("sample"))
            self._seconds += taken["host_detailed_seconds"]
            for name, value in taken.items():
                self.found[name] = self.found.get(name, 0) + value
        raise Stop("done", "")

    def _detour(self) -> dict[str, int]:
        """Where the path leaves that of the run which saved the checkpoint, and for how long.

        gem5 does not restore the deadline of Arm's timer, so the guest takes one interrupt more.
        """
        start = self._executed()
        saved = json.loads((self._checkpoint / _PATH_FILE).read_bytes())[start:]
        path = self._path_to(2 * _PATH_INSTRUCTIONS)
        for at, (expected, found) in enumerate(zip(saved, path, strict=False)):
            if expected != found:
                rest = saved[at : at + _REJOINED_INSTRUCTIONS]
                lengths = (n for n in range(len(path)) if path[at + n : at + n + len(rest)] == rest)
                return {"at": start + at, "instructions": next(lengths, 0)}
        return {"at": 0, "instructions": 0}

    def _in_a_copy(self, name: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        folder = self._out / name
        folder.mkdir(exist_ok=True)
        _make_output_files(folder)
        child = m5.fork(str(folder).replace("%", "%%"))
        if child == 0:
            status = 1
            try:
                self._trace = folder / _TRACE_FILE
                self._trace.unlink(missing_ok=True)
                try:
                    found = work()
                except Stop as stopped:
                    found = {"stop": stopped.stop, "detail": stopped.detail}
                (folder / _COPY_FILE).write_text(json.dumps(found))
                self._trace.unlink(missing_ok=True)
                status = 0
            except BaseException:
                traceback.print_exc()
            finally:
                sys.stderr.flush()
                os._exit(status)
        if os.waitpid(child, 0)[1] != 0:
            raise OSError(f"the copy of gem5 that ran {name} failed")
        _remove_output_files(folder)
        found = dict(json.loads((folder / _COPY_FILE).read_bytes()))
        if "stop" in found:
            raise Stop(found["stop"], found["detail"])
        return found

    def _take(self, measure_at: int, pc: int | None, left: int) -> dict[str, Any]:
        self._use(self._system.cpu)
        start_pc, drift = self._pc_after(measure_at), 0
        # Code that reads the clock may have taken another path than in the profile.
        while None not in (pc, start_pc) and start_pc != pc and drift < left // _DRIFT_DIVISOR:
            path = self._path_to(self._executed() + 1)
            latest = path[-1] if path else None
            start_pc, drift = pc if pc in path else latest, self._executed() - measure_at
        region, self._region, self._regions = self._region, None, []
        if region is not None:
            self._begin(region.id)
        while left > 0 and not self._switches:
            inside, before = self._inside(), self._executed()
            self._approach(left if inside else SLICE_CYCLES * MAX_INSTRUCTIONS_PER_CYCLE)
            left -= self._executed() - before if inside else 0
        if self._region is not None:
            self._end(self._region.id)
        self._end_stretch()
        return {
            "sample": {"start_pc": start_pc, "drift": drift, "regions": self._regions},
            "detailed_instructions": self._detailed_instructions,
            "detailed_cycles": self._detailed_ticks // self._period,
            "host_detailed_seconds": self._detailed_seconds,
        }


def run(
    system: Any, statistics: Statistics, stage: dict[str, Any], options: argparse.Namespace
) -> dict[str, Any]:
    """The fields of result.json."""
    out = options.out
    kinds = {"profile": _Profile, "pace": _Pace, "checkpoints": _Checkpoints, "samples": _Samples}
    _make_output_files(out)
    (out / _TRACE_FILE).unlink(missing_ok=True)
    # gem5 starts its objects in its first step, before which it can neither switch nor fork.
    m5.simulate(0)
    simulation = kinds[stage["stage"]](system, statistics, out, stage, options.checkpoint)
    result = simulation.run(options.max_instructions) | simulation.found
    (out / _TRACE_FILE).unlink(missing_ok=True)
    if stage["stage"] != "profile":
        _remove_output_files(out)
    if stage["stage"] == "samples" and stage["warm"]:
        result["approximations"].append(
            "--cache-warm-up: on gem5 the caches hold only what was used since a sample's "
            "checkpoint, and the TLBs get just the detailed --warm-up"
        )
    return result
