"""The cost of a server's requests: whose time it was, and how much of it BPF's."""

from dataclasses import dataclass
from typing import Any

from wrongpath.commands.bench import barriers
from wrongpath.commands.bench.notes import allocation
from wrongpath.commands.bench.record import ServerCost
from wrongpath.commands.bench.servers.job import PartSeen, Served, read_parts, read_served
from wrongpath.formats.objects.allocation import allocating_maps
from wrongpath.formats.observed import loaded
from wrongpath.jobs.attachments import Attachment, Part
from wrongpath.lab.analysis import common, refusals
from wrongpath.model.run_result import Region, RunResult
from wrongpath.support.errors import RunFailed, blaming

_MAX_CLOCK_ERROR = 0.02
_FEW_RUNS = 10


@dataclass(frozen=True)
class _Timing:
    """Of all the measured requests."""

    seen: Served
    region: Region
    cycles: int

    @property
    def nanoseconds(self) -> int:
        seen = self.seen
        return seen.client_ns + seen.server_ns + seen.kernel_threads_ns + seen.idle_ns

    def share(self, nanoseconds: int) -> float:
        return nanoseconds / self.nanoseconds

    @property
    def bpf_share(self) -> float:
        return self.share(sum(each.run_ns for part in self.seen.parts for each in part.programs))


def measure(
    subject: ServerCost,
    attachment: Attachment,
    clock_ghz: float,
    result: RunResult,
    baseline: RunResult,
    unattached: RunResult,
) -> ServerCost:
    """The last two ran under `none`, with the attachment and without it."""
    if refused := _refusal(attachment, result, baseline):
        return subject.model_copy(update=refused)
    seen = read_served(result.folder, attachment)
    fields = common.loader_fields(seen.system, seen.loader)
    fields["checked_against"] = "reference"
    fields["switches_per_run"] = seen.switches / subject.runs
    fields |= _program_fields(attachment, seen, subject.runs)
    notes = fields["approximations"]
    if result.instructions is None:
        notes.append("the engine counts no cycles or instructions: only the replies are checked")
        return subject.model_copy(update=fields)

    timing = _timing(result, attachment, clock_ghz)
    fields |= _costs(timing, subject.runs)
    with blaming("the run without the attachment"):
        alone = _timing(unattached, Attachment(""), clock_ghz)
    fields["unattached_cycles_per_run"] = alone.cycles / subject.runs
    if rejected := _refusal(attachment, baseline, baseline):
        fields["baseline_reason"] = rejected.get("reason") or rejected["error"]
    else:
        with blaming("the baseline under none"):
            before = _costs(_timing(baseline, attachment, clock_ghz), subject.runs)
        fields["baseline_cycles_per_run"] = before["cycles_per_run"]
        for part in ("", "server_", "bpf_"):
            if base := before[f"{part}cycles_per_run"]:
                fields[f"{part}overhead"] = fields[f"{part}cycles_per_run"] / base - 1
    if seen.idle_ns:
        notes.append(
            f"idle: the guest waited for a timer for {timing.share(seen.idle_ns):.1%} of the time"
        )
    programs = [each.program for part in seen.parts for each in part.programs]
    if programs and timing.region.barriers is None:
        notes.append("the engine does not count barriers: compare with the baseline")
    elif programs:
        ran = barriers.sites(loaded.joined(programs), [timing.region], subject.runs)
        fields |= barriers.fields(ran)
    return subject.model_copy(update=fields)


def _refusal(attachment: Attachment, result: RunResult, baseline: RunResult) -> dict[str, Any]:
    """The record's fields, if a part was refused."""
    for number, part in read_parts(result.folder, attachment).items():
        if part.refusal is not None:
            control = read_parts(baseline.folder, attachment).get(number)
            fields = refusals.judge(part.refusal, part.system, control.refusal if control else None)
            words = "reason" if fields["status"] == "rejected" else "error"
            fields[words] = _blamed(attachment.parts[number], part.refusal.program, fields[words])
            return common.loader_fields(part.system, part.loader) | fields
    return {}


def _blamed(part: Part, program: str, words: str) -> str:
    """The programs of a user's file are attached all or none, so that a cost is never a part's."""
    if program and part.inputs is not None and len(part.attached) > 1:
        return f"{program} of {part.name}: {words}; --program can leave it out"
    return f"{part.name}: {words}"


def _program_fields(attachment: Attachment, seen: Served, runs: int) -> dict[str, Any]:
    attached = [each for part in seen.parts for each in part.programs]
    if not attached:
        return {"approximations": []}
    whole = loaded.joined([each.program for each in attached])
    fields = common.loaded_fields(whole)
    notes = []
    for part, found in zip(attachment.parts, seen.parts, strict=True):
        notes += common.unsized_notes(found.unsized_maps)
        notes += _idle_notes(attachment, part, found, runs)
        if part.attached and any(each.program.sandbox != "off" for each in found.programs):
            used = (*part.attached, *part.callees)
            notes += allocation(allocating_maps(part.name, part.content, used))
    variants = dict.fromkeys(each.program.sandbox for each in attached)
    return fields | {
        "sandbox": ", ".join(name for name in variants if name != "off") or None,
        "bpf_runs_per_run": sum(each.runs for each in attached) / runs,
        "verified_instructions": sum(each.verified_instructions for each in attached) or None,
        "probes": whole.probes,
        "barrier_density": (whole.barriers_v1 + whole.barriers_v4) / whole.bpf_instructions,
        "approximations": notes,
    }


def _idle_notes(attachment: Attachment, part: Part, found: PartSeen, runs: int) -> list[str]:
    """Of the programs whose cost is hardly in the figures, or not at all."""
    idle = [each.name for each in found.programs if each.name in part.attached and not each.runs]
    is_chained = sum(len(each.tc_programs) for each in attachment.parts) > 1
    if is_chained and (cut_off := [name for name in idle if name in part.tc_programs]):
        return [
            f"{', '.join(cut_off)} of {part.name} never ran: of the TC programs of one direction, "
            "the next runs only if the one before returns TC_ACT_UNSPEC"
        ]
    count = sum(each.runs for each in found.programs)
    if count < _FEW_RUNS:
        advice = "ask for more --runs" if part.sample_hz else "this load hardly reaches its hooks"
        return [f"{part.name} ran {count} times in {runs} requests: {advice}"]
    if idle and part.inputs is not None:
        return [f"{', '.join(idle)} of {part.name} never ran: this load does not reach the hook"]
    return []


def _timing(result: RunResult, attachment: Attachment, clock_ghz: float) -> _Timing:
    seen = read_served(result.folder, attachment)
    (region,) = common.regions(result, seen.region)
    if not region.cycles:
        raise RunFailed("the measured requests were not on the out-of-order core")
    timing = _Timing(seen, region, region.cycles)
    by_guest = timing.nanoseconds * clock_ghz
    # The guest's span also holds the two calls that read its times.
    if abs(by_guest - region.cycles) > _MAX_CLOCK_ERROR * region.cycles + 10_000:
        raise RunFailed(f"the guest's clock gives {by_guest:,.0f} cycles, not {region.cycles:,}")
    return timing


def _costs(timing: _Timing, runs: int) -> dict[str, Any]:
    seen, cycles = timing.seen, timing.cycles / runs
    return {
        "cycles_per_run": cycles,
        "instructions_per_run": timing.region.instructions / runs,
        "server_cycles_per_run": cycles * timing.share(seen.server_ns),
        "client_cycles_per_run": cycles * timing.share(seen.client_ns),
        "bpf_cycles_per_run": cycles * timing.bpf_share,
        "bpf_share": timing.bpf_share,
        **common.counted_fields([timing.region]),
    }
