"""The cost of a program under a mitigation, beside its cost under `none`."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from wrongpath.catalogue.workloads import PROBES, Workload
from wrongpath.commands.bench import barriers
from wrongpath.commands.bench.programs import checks
from wrongpath.commands.bench.programs.job import BenchObservation
from wrongpath.commands.bench.record import MapDigest, ProgramCost
from wrongpath.guest.case import Case
from wrongpath.lab.analysis import common, refusals
from wrongpath.model.run_result import Region, RunResult
from wrongpath.support.errors import RunFailed
from wrongpath.support.paths import data_dir

_MOST = 0.5


@dataclass(frozen=True)
class Timing:
    """One run of a benchmark."""

    seen: BenchObservation
    result: RunResult

    @property
    def regions(self) -> Sequence[Region]:
        """Empty on an engine that counts nothing."""
        if self.result.instructions is None:
            return []
        return common.regions(self.result, self.seen.region, self.seen.regions)

    @property
    def _empty_regions(self) -> Sequence[Region]:
        """One follows each measured region, with its markers and nothing else."""
        ids = self.seen.region, self.seen.empty_region
        pairs = itertools.pairwise(self.result.regions)
        empty = [second for first, second in pairs if (first.id, second.id) == ids]
        if len(empty) != len(self.regions):
            raise RunFailed(f"the engine saw {len(empty)} empty regions, not {len(self.regions)}")
        return empty

    @property
    def marker_cycles_per_run(self) -> float:
        return _cycles(self._empty_regions) / self.seen.runs

    @property
    def cycles_per_run(self) -> float | None:
        if not self.regions:
            return None
        return (_cycles(self.regions) - _cycles(self._empty_regions)) / self.seen.runs

    @property
    def instructions_per_run(self) -> float:
        markers = sum(region.instructions for region in self._empty_regions)
        return (sum(region.instructions for region in self.regions) - markers) / self.seen.runs


def _cycles(regions: Sequence[Region]) -> int:
    cycles = [region.cycles for region in regions if region.cycles is not None]
    if len(cycles) != len(regions):
        raise RunFailed("the measured runs were not on the out-of-order core")
    return sum(cycles)


def measure(
    workload: Workload, case: Case, timing: Timing, baseline: Timing, *, varies: bool = False
) -> ProgramCost:
    """`baseline` is under `none`. What a program does `varies` if time or chance may change it."""
    seen = timing.seen
    fields: dict[str, Any] = {"workload": workload.name, "case": workload.case}
    fields |= {"origin": workload.origin, "mode": seen.mode, "runs": seen.runs}
    fields["inputs"] = workload.bare.inputs if workload.bare else None
    fields["capture"] = workload.capture
    if seen.refusal is not None:
        fields |= common.loader_fields(seen.system, seen.loader)
        return ProgramCost(
            **fields, **refusals.judge(seen.refusal, seen.system, baseline.seen.refusal)
        )
    fields |= common.program_fields(seen)
    assert seen.program is not None
    if (refusal := baseline.seen.refusal) is None:
        notes = checks.check(workload, case, seen, baseline.seen, varies=varies)
        baseline_cycles = baseline.cycles_per_run
    else:
        notes = checks.check_alone(workload, case, seen, refusal)
        fields["baseline_reason"], baseline_cycles = refusal.words, None

    measured, cycles = timing.regions, timing.cycles_per_run
    if cycles is not None and baseline_cycles:
        fields["overhead"] = cycles / baseline_cycles - 1
    if cycles is not None:
        fields["instructions_per_run"] = timing.instructions_per_run
        fields["marker_cycles_per_run"] = timing.marker_cycles_per_run
    sites = seen.program.barriers_v1 + seen.program.barriers_v4
    notes += common.unsized_notes(seen.unsized_maps)
    notes += workload.bare.contents.notes if workload.bare else ()
    fields |= _barrier_fields(seen, measured, repeatable=case.retval is not None)
    if seen.instructions_run is not None:
        share = seen.instructions_run / seen.program.bpf_instructions
        fields |= {"instructions_run": seen.instructions_run, "share_run": share}
        if share < _MOST and not _is_shipped(workload):
            notes.append(_unrun_note(workload, seen.instructions_run, fields["bpf_instructions"]))
    fields["approximations"] += notes + _batch_notes(seen)
    if seen.hook is not None and seen.hook.sends:
        fields["approximations"].append(
            "receivers: nobody reads the datagrams, so each is dropped at a full queue after the "
            "program has run; a send that queues them and wakes a reader costs more"
        )
    return ProgramCost(
        **fields,
        batch_runs=seen.batch_runs,
        retval=seen.retval,
        checked_against="none" if case.retval is None else "reference",
        path_digest=_hex(seen.path),
        frames_digest=_hex(seen.frames),
        map_digests=[MapDigest(map=name, digest=_hex(each)) for name, each in seen.maps.items()],
        verified_instructions=seen.verified_instructions,
        probes=seen.program.probes,
        memory_at_rest_bytes=seen.memory_at_rest_bytes,
        memory_loaded_bytes=seen.memory_loaded_bytes,
        baseline_memory_at_rest_bytes=baseline.seen.memory_at_rest_bytes,
        baseline_memory_loaded_bytes=baseline.seen.memory_loaded_bytes,
        cycles_per_run=cycles,
        baseline_cycles_per_run=baseline_cycles,
        barrier_density=sites / seen.program.bpf_instructions,
        **common.counted_fields(measured),
    )


def _batch_notes(seen: BenchObservation) -> list[str]:
    if seen.batch_runs is None:
        return []
    each = "each run" if seen.batch_runs == 1 else f"every {seen.batch_runs:,} runs"
    return [
        f"buffers: they are drained after {each}; that is not timed, but it leaves its mark on "
        "the caches and predictors, as a reader on the same core would"
    ]


def _is_shipped(workload: Workload) -> bool:
    """The cases of the lab's own workloads each take one path on purpose."""
    return workload.bare is None and workload.source.is_relative_to(data_dir("workloads"))


def _unrun_note(workload: Workload, ran: int, loaded: int) -> str:
    if workload.bare is None:
        advice = "have its reference give inputs that reach the rest"
    elif workload.kind in PROBES:
        advice = "fill its maps and variables with --maps"
    else:
        advice = "give it traffic with --packets, and fill its maps and variables with --maps"
    return (
        f"coverage: only {ran:,} of the {loaded:,} instructions of {workload.label} ran, and the "
        f"figures say nothing of the others; {advice}"
    )


def _hex(digest: int | None) -> str | None:
    return None if digest is None else f"{digest:016x}"


def _barrier_fields(
    seen: BenchObservation, measured: Sequence[Region], *, repeatable: bool
) -> dict[str, Any]:
    executed = seen.executed_v1 + seen.executed_v4
    if not measured:
        note = "the engine counts no cycles or instructions: only the result and the barriers"
        return {"barriers_per_run": executed / seen.runs, "approximations": [note]}
    if seen.program is None or any(region.barriers is None for region in measured):
        note = "the engine does not attribute cycles to barriers: compare with the baseline"
        return {"barriers_per_run": executed / seen.runs, "approximations": [note]}

    sites = barriers.sites(seen.program, measured, seen.runs)
    by_engine = round(sum(site.executions for site in sites) * seen.runs)
    notes = []
    if by_engine != executed:
        mismatch = f"the engine counted {by_engine} barriers, and the counting copy {executed}"
        if repeatable:
            raise RunFailed(mismatch)
        notes.append(f"{mismatch}: the program's path varies, and the engine's count is given")
    return barriers.fields(sites) | {
        "barriers_per_run": by_engine / seen.runs,
        "approximations": notes,
    }
