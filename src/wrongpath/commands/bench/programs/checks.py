"""The checks that a benchmark must pass before it gives a figure."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

from wrongpath.catalogue.workloads import Workload
from wrongpath.commands.bench.programs.job import BenchObservation, Hook
from wrongpath.formats.observed.refusal import Refusal
from wrongpath.guest.case import Case, Maps
from wrongpath.jobs import seccomp
from wrongpath.jobs.cases import final_maps
from wrongpath.support.errors import RunFailed
from wrongpath.support.tape import taped

_FNV_BASIS, _FNV_PRIME = 0xCBF29CE484222325, 0x100000001B3
_GOLDEN_RATIO = 0x9E3779B97F4A7C15
_MASK = (1 << 64) - 1


def check(
    workload: Workload,
    case: Case,
    seen: BenchObservation,
    baseline: BenchObservation,
    *,
    varies: bool = False,
) -> list[str]:
    """Raise RunFailed, or return notes on what could not be compared.

    With `varies`, a path, frames or maps that differ from the baseline's are only noted.
    """
    for each, where in ((baseline, "under none, "), (seen, "")):
        for fault in _faults(workload, case, each, baseline):
            raise RunFailed(where + fault)
    notes = [
        f"map {name}: not compared with none, since its type holds no plain values"
        for name, digest in seen.maps.items()
        if digest is None
    ]
    notes += _wrapped_notes(seen)
    if not (differing := ", ".join(_differences(seen, baseline))):
        return notes
    if not varies:
        raise RunFailed(f"not the same as under none: {differing}")
    return [*notes, f"varies with time or chance, and is not the same as under none: {differing}"]


def check_alone(
    workload: Workload, case: Case, seen: BenchObservation, refusal: Refusal
) -> list[str]:
    """As `check`, for a program that met with `refusal` under `none`."""
    if refusal.stage in ("loader", "kernel"):
        raise RunFailed(f"the program does not load under none: {refusal.words}")
    if case.retval is None:
        raise RunFailed(
            f"the program has no reference to check it by, and none rejects it: {refusal.words}"
        )
    for fault in _faults(workload, case, seen, seen):
        raise RunFailed(fault)
    return [
        "baseline: none rejects the program, so it has no overhead, and only its reference "
        "checks it",
        *_wrapped_notes(seen),
    ]


def _wrapped_notes(seen: BenchObservation) -> list[str]:
    return [
        f"buffer {name}: the first {each.compared:,} of its {each.records:,} records are compared; "
        "the others lie over older ones, and are only counted"
        for name, each in seen.wrapped.items()
    ]


def frames_digest(frames: Iterable[bytes]) -> int:
    """As the lab driver works it out."""
    digest = _FNV_BASIS
    for frame in frames:
        digest = _fnv(len(frame).to_bytes(2, "little") + frame, digest)
    return digest


def batches_digest(frames: Iterable[bytes], batch_runs: int) -> int:
    """As the guest joins the digests of its batches."""
    digest, left = 0, iter(frames)
    while batch := list(itertools.islice(left, batch_runs)):
        digest = (digest * _FNV_PRIME + frames_digest(batch)) & _MASK
    return digest


def map_digest(entries: Mapping[bytes, bytes]) -> int:
    """As the guest works it out."""
    return sum(_mixed(_fnv(key + value)) for key, value in entries.items()) & _MASK


def _mixed(digest: int) -> int:
    digest = (digest ^ digest >> 32) * _GOLDEN_RATIO & _MASK
    return digest ^ digest >> 32


def _fnv(data: bytes, digest: int = _FNV_BASIS) -> int:
    for byte in data:
        digest = (digest ^ byte) * _FNV_PRIME & _MASK
    return digest


def _faults(
    workload: Workload, case: Case, seen: BenchObservation, baseline: BenchObservation
) -> Iterator[str]:
    if seen.runs_counted != seen.runs:
        yield f"the program ran {seen.runs_counted} times, not {seen.runs}"
    if case.retval is None:
        right, source = (baseline.retval, baseline.retval_sum), "under none it gives"
    else:
        right, source = (case.retval, case.retval * seen.runs), "its reference gives"
    if (seen.retval, seen.retval_sum) != right:
        yield (
            f"the program returned {seen.retval}, and {seen.retval_sum} summed over "
            f"{seen.runs} runs; {source} {right[0]} and {right[1]}"
        )
    if seen.hook is not None:
        yield from _hook_faults(workload, seen, seen.hook)
    total = seen.warmup_runs + seen.runs
    if outputs := case.outputs:
        frames = (outputs[run % len(outputs)] for run in range(seen.warmup_runs, total))
        if seen.frames != batches_digest(frames, seen.batch_runs or seen.runs):
            yield "the output frames are not those of the reference"
    for name, entries in _expected_maps(workload, case, total).items():
        digest = _total if name in workload.histograms else map_digest
        compared, is_whole = entries, True
        if wrapped := seen.wrapped.get(name):
            compared = {
                key: record
                for key, record in entries.items()
                if int.from_bytes(key, "little") < wrapped.compared
            }
            is_whole = len(entries) == wrapped.records
        if seen.maps.get(name) != digest(compared) or not is_whole:
            yield f"map {name} does not end as the reference says"


@taped
def _expected_maps(workload: Workload, case: Case, runs: int) -> Maps:
    """A tape cannot see the case's function, so it tells two cases apart by their workloads."""
    return final_maps(case, runs)


def _total(entries: Mapping[bytes, bytes]) -> int:
    return sum(int.from_bytes(value, "little") for value in entries.values()) & _MASK


def _hook_faults(workload: Workload, seen: BenchObservation, hook: Hook) -> Iterator[str]:
    if hook.path != seen.path:
        yield "the program did not run once for each call, by its path in the lab driver"
    passes = seen.retval == seccomp.ALLOW if workload.kind == "seccomp" else seen.retval != 0
    offered = seen.runs * hook.runs_per_call
    if hook.passed is not None and hook.passed != offered * passes:
        yield f"{hook.passed} of {offered} calls got through, not {offered * passes}"


def _differences(seen: BenchObservation, baseline: BenchObservation) -> Iterator[str]:
    if seen.path != baseline.path:
        yield "the path through the program"
    if seen.frames != baseline.frames:
        yield "the output frames"
    for name in {**baseline.maps, **seen.maps}:
        ours, theirs = ((each.maps.get(name), each.wrapped.get(name)) for each in (seen, baseline))
        if ours != theirs:
            yield f"the contents of map {name}"
