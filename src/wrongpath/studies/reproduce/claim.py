"""The kinds of claim, and the rule by which each kind is judged."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from wrongpath.studies.reproduce.cause import Cause, Explanation, Support
from wrongpath.studies.reproduce.estimate import Estimate, Figures
from wrongpath.studies.reproduce.expected import Expected
from wrongpath.studies.reproduce.published import Published
from wrongpath.studies.reproduce.runs import NotMeasured, Runs

NOT_MEASURED = "not measured"


@dataclass(frozen=True)
class Finding:
    source: str
    claim: str
    paper: str
    ours: str | None
    verdict: str
    reason: str
    causes: list[Explanation] = field(default_factory=list)


@dataclass(frozen=True)
class Claim:
    source: str
    """Where the paper makes it."""
    says: str

    def judge(self, runs: Runs) -> Finding:
        raise NotImplementedError


@dataclass(frozen=True)
class Figure(Claim):
    """A number. Each of our figures for it must agree, with the whole of its interval."""

    paper: Expected
    measure: Callable[[Runs], Figures]
    causes: Sequence[Cause] = ()

    @classmethod
    def of(
        cls, paper: Published, says: str, measure: Callable[[Runs], Figures], *causes: Cause
    ) -> "Figure":
        return cls(paper.source, says, paper.expected, measure, causes)

    def judge(self, runs: Runs) -> Finding:
        paper = self.paper
        try:
            ours = self.measure(runs)
        except NotMeasured as error:
            return Finding(self.source, self.says, paper.words, None, NOT_MEASURED, str(error))
        misses = {name: each for name, each in ours.items() if paper.missed(each)}
        unsure = {
            name: each
            for name, each in ours.items()
            if name not in misses and not paper.holds(each)
        }
        causes, unexplained = self._explain(runs, misses, named=len(ours) > 1)
        reason = [
            *self._grounds(misses, unsure, len(ours)),
            *sorted({note for each in ours.values() for note in each.notes}),
            *(each.words for each in causes),
        ]
        if unexplained:
            which = f" for {', '.join(unexplained)}" if causes else ""
            reason.append(f"The cause is not known{which}.")
        verdict = "differs" if misses else "undecided" if unsure else "holds"
        return Finding(
            self.source, self.says, paper.words, self._ours(ours), verdict, " ".join(reason), causes
        )

    def _ours(self, figures: Figures) -> str:
        every = list(figures.values())
        words = self.paper.span(*(each.value for each in every))
        if others := [each.other for each in every if each.other is not None]:
            words += f", or {self.paper.span(*others)} {max(each.assumption for each in every)}"
        return words

    def _grounds(self, misses: Figures, unsure: Figures, count: int) -> list[str]:
        grounds = [f"The rule allows {self.paper.band}."]
        for words, figures in (("Outside", misses), ("Partly inside", unsure)):
            spans = {name: self.paper.span(each.low, each.high) for name, each in figures.items()}
            if spans and count == 1:
                grounds.append(f"{words}: {max(spans.values())}.")
            elif spans:
                listed = "; ".join(f"{name} {span}" for name, span in spans.items())
                grounds.append(f"{words}, {len(spans)} of {count}: {listed}.")
        return grounds

    def _explain(
        self, runs: Runs, misses: Figures, named: bool
    ) -> tuple[list[Explanation], list[str]]:
        """The causes that the records allow, and the misses that have none."""
        found: dict[tuple[Cause, Support], dict[str, Estimate | None]] = defaultdict(dict)
        for cause in self.causes:
            for name, ours in misses.items():
                if result := cause.test(runs, name, ours, self.paper):
                    found[cause, result[0]][name] = result[1]
        explanations = []
        for (cause, support), trials in found.items():
            evidence = None
            if values := [each.value for each in trials.values() if each]:
                how = "without it" if cause.is_experiment else "by arithmetic, without it"
                rest = ", and the cause of the rest is not known" if support == "part" else ""
                evidence = f"{how}: {self.paper.span(*values)}{rest}"
            shown = support != "untested" and cause.is_experiment
            explanations.append(
                Explanation(cause.says, [*trials] if named else [], shown, evidence)
            )
        explained = {name for trials in found.values() for name in trials}
        return explanations, [name for name in misses if name not in explained]


@dataclass(frozen=True)
class Outcome(Claim):
    """A word, which each of our runs must give."""

    paper: str
    measure: Callable[[Runs], Mapping[str, set[str]]]
    """For each PoC or workload, what its runs gave."""
    also: Sequence[str] = ()
    """Other words that bear the claim out."""

    def judge(self, runs: Runs) -> Finding:
        try:
            ours = self.measure(runs)
        except NotMeasured as error:
            return Finding(self.source, self.says, self.paper, None, NOT_MEASURED, str(error))
        agreeing = {self.paper, *self.also}
        odd = {name: words - agreeing for name, words in ours.items() if words - agreeing}
        listed = "; ".join(f"{name} is {_joined(words)}" for name, words in odd.items())
        if not odd:
            verdict, reason = "holds", "Every run agrees."
        elif set().union(*odd.values()) == {"inconclusive"}:
            verdict, reason = "undecided", f"{listed}."
        else:
            verdict, reason = "differs", f"{listed}. The cause is not known."
        words = _joined(set().union(*ours.values()))
        return Finding(self.source, self.says, self.paper, words, verdict, reason)


@dataclass(frozen=True)
class Incomparable(Claim):
    """The lab measures nothing of the kind. A figure that merely misses is never one of these."""

    paper: str
    reason: str

    @classmethod
    def of(cls, paper: Published, says: str, reason: str) -> "Incomparable":
        return cls(paper.source, says, paper.words, reason)

    def judge(self, runs: Runs) -> Finding:
        return Finding(self.source, self.says, self.paper, None, "not comparable", self.reason)


def _joined(words: set[str]) -> str:
    return " and ".join(sorted(words))
