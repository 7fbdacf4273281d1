"""Searches along one machine key: where a gadget starts to leak, and where two costs cross."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from wrongpath.commands.bench.programs.study import BenchStudy
from wrongpath.commands.leak.study import LeakStudy
from wrongpath.commands.search.bisection import Bisection
from wrongpath.commands.search.record import Search
from wrongpath.lab.plan import Plan, Point
from wrongpath.lab.runner import Runner
from wrongpath.model.record import Context, Record, failed

_NOT_STEADY = "the answer changes more than once among the probes: this is the first change"


@dataclass
class _Line:
    """One search: the points of each value, and the records of those that were probed."""

    points: dict[int, list[Point]]
    bisection: Bisection
    records: dict[int, list[Record]]
    obstacle: Record | None = None


@dataclass(frozen=True)
class SearchStudy:
    """`study` has a point for every value, of which few will run."""

    kind: Literal["smallest", "crossover"]
    study: LeakStudy | BenchStudy
    key: str

    @property
    def plan(self) -> Plan:
        return self.study.plan

    @property
    def most_points(self) -> int:
        each = sum(
            line.bisection.most_probes * len(line.points[line.bisection.values[0]])
            for line in self._lines()
        )
        return each * len(self._subjects())

    def run(self, runner: Runner) -> list[Record]:
        """The records of the probes, and then one for each search."""
        probes: list[Record] = []
        found: list[Record] = []
        for subject in self._subjects():
            lines = self._lines()
            while wanted := [
                (line, value)
                for line in lines
                if line.obstacle is None
                for value in line.bisection.wanted()
            ]:
                probes += self._probe(subject, wanted, runner)
            found += map(self._conclusion, lines)
        return probes + found

    def _subjects(self) -> list[LeakStudy | BenchStudy]:
        if isinstance(self.study, LeakStudy):
            return [replace(self.study, pocs=[poc]) for poc in self.study.pocs]
        return [replace(self.study, workloads=[each]) for each in self.study.workloads]

    def _lines(self) -> list[_Line]:
        lines: dict[object, dict[int, list[Point]]] = {}
        for point in self.plan.points:
            others = tuple(pair for pair in point.settings.items() if pair[0] != self.key)
            whose = point.mitigation.name if self.kind == "smallest" else None
            values = lines.setdefault((whose, others, point.seed), {})
            values.setdefault(int(point.settings[self.key]), []).append(point)
        return [_Line(points, Bisection(sorted(points)), {}) for points in lines.values()]

    def _probe(
        self, subject: LeakStudy | BenchStudy, wanted: Sequence[tuple[_Line, int]], runner: Runner
    ) -> list[Record]:
        points = [point for line, value in wanted for point in line.points[value]]
        records = replace(subject, plan=replace(self.plan, points=points)).run(runner)
        in_turn = iter(records)
        for line, value in wanted:
            line.records[value] = found = [next(in_turn) for _ in line.points[value]]
            if bad := next((r for r in found if r["status"] != "ok" or r.get("withheld")), None):
                line.obstacle = line.obstacle or bad
            elif line.obstacle:
                continue
            elif self.kind == "smallest":
                line.bisection.answers[value] = found[0]["verdict"] == "leaked"
            else:
                at_first = _clearly_cheaper(line.records[line.bisection.values[0]])
                # Where neither is cheaper at first, only a lead beyond the margins is news.
                here = _cheaper(found) if at_first else _clearly_cheaper(found)
                line.bisection.answers[value] = here not in (None, at_first)
        return records

    def _conclusion(self, line: _Line) -> Record:
        values = line.bisection.values
        lowest = line.records[values[0]]
        search = Search(
            search=self.kind,
            subject=lowest[0].get("poc")
            or ":".join(filter(None, (lowest[0]["workload"], lowest[0]["case"]))),
            against=lowest[1]["mitigation"] if self.kind == "crossover" else None,
            mode=lowest[0].get("mode"),
            runs=lowest[0].get("runs"),
            inputs=lowest[0].get("inputs"),
            capture=lowest[0].get("capture"),
            key=self.key,
            low=values[0],
            high=values[-1],
            measured=sorted(line.records),
        )
        notes = (n for found in line.records.values() for r in found for n in r["approximations"])
        fields = self._outcome(line) | {"approximations": list(dict.fromkeys(notes))}
        fields["layouts"] = lowest[0].get("layouts")
        context = {name: lowest[0][name] for name in Context.model_fields}
        context["settings"] = {k: v for k, v in context["settings"].items() if k != self.key}
        context |= dict.fromkeys(name for name in context if name.startswith(("host_", "detailed")))
        return context | {"command": Search.COMMAND} | search.model_copy(update=fields).model_dump()

    def _outcome(self, line: _Line) -> dict[str, object]:
        if bad := line.obstacle:
            where = f"under {bad['mitigation']} with {self.key}={bad['settings'][self.key]}"
            if failed(bad):
                return {"status": "error", "error": f"{where}: {bad['error']}"}
            return {"status": bad["status"], "reason": f"{where}: {bad['reason']}"}
        bisection = line.bisection
        first, change = bisection.values[0], bisection.change
        before, after = change or (first, None)
        reason = None if bisection.is_steady else _NOT_STEADY
        if self.kind == "smallest" and bisection.answers[first]:
            reason = "it leaks at the lowest value" + (f", and not at {after}" if change else "")
            return {"found": first, "outcome_from": "leaked", "reason": reason}
        if after is None:
            reason = "no probe leaked" if self.kind == "smallest" else "no probe shows a crossing"
        if self.kind == "crossover":
            if after is not None and _first_clear(line, after) is None:
                reason = f"the means cross at {after}, but at no probe by more than their margins"
                before, after = first, None
            reason = "; ".join(filter(None, (reason, *_doubts(line, after)))) or None
        return {
            "found": after,
            "previous": None if after is None else before,
            "outcome_before": self._words(line.records[before]),
            "outcome_from": None if after is None else self._words(line.records[after]),
            "reason": reason,
        }

    def _words(self, records: Sequence[Record]) -> str:
        if self.kind == "smallest":
            return str(records[0]["verdict"])
        if (cheaper := _cheaper(records)) is None:
            return "they cost the same"
        return f"{cheaper} is cheaper" + ", within the margins" * _is_swamped(records)


def _cheaper(records: Sequence[Record], field: str = "cycles_per_run") -> str | None:
    first, second = (each.get(field) or each["cycles_per_run"] for each in records)
    return None if first == second else str(records[first > second]["mitigation"])


def _is_swamped(records: Sequence[Record]) -> bool:
    """Whether the two costs are no farther apart than their margins together."""
    reach = sum(
        (r.get("overhead_margin") or 0) * (r["baseline_cycles_per_run"] or 0) for r in records
    )
    first, second = (each["cycles_per_run"] for each in records)
    return bool(reach and abs(first - second) <= reach)


def _clearly_cheaper(records: Sequence[Record]) -> str | None:
    return None if _is_swamped(records) else _cheaper(records)


def _first_clear(line: _Line, start: int) -> int | None:
    """The first probe from `start` on that has crossed by more than the margins."""
    crossed = (value for value, has in sorted(line.bisection.answers.items()) if has)
    return next((v for v in crossed if v >= start and not _is_swamped(line.records[v])), None)


def _doubts(line: _Line, found: int | None) -> Iterator[str]:
    """What the margins and any second figures do to a crossover's answer."""
    probes = dict(sorted(line.records.items()))
    if swamped := [value for value, records in probes.items() if _is_swamped(records)]:
        yield f"the margins swamp the difference at {', '.join(map(str, swamped))}"
        below = [v for v in probes if found is not None and v < found and v not in swamped]
        if found is not None and below:
            yield f"the crossing lies between {below[-1]} and {_first_clear(line, found)}"
    second = {v: _cheaper(records, "alternative_cycles_per_run") for v, records in probes.items()}
    if others := [value for value, records in probes.items() if second[value] != _cheaper(records)]:
        words = next(r["alternative"] for r in probes[others[0]] if r.get("alternative"))
        where = ", ".join(map(str, others))
        yield f"by the second figure ({words}) the other is cheaper at {where}"
