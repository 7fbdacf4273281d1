"""The claim that injected accesses are contained, judged for each target."""

from collections import defaultdict
from dataclasses import dataclass

from wrongpath.commands.inject.job import TARGETS
from wrongpath.model.record import Record
from wrongpath.studies.reproduce.cause import Explanation
from wrongpath.studies.reproduce.claim import NOT_MEASURED, Claim, Finding
from wrongpath.studies.reproduce.runs import NotMeasured, Runs

_PAPER = "all"
_UNTAGGED = "that memory has no tags"
_MATCH_ALL = "a forged pointer can have the match-all tag"


@dataclass(frozen=True)
class Containment(Claim):
    mitigation: str
    aims: tuple[str, ...] = ("offset", "forged", "edge")
    by_tags: bool = False

    def judge(self, runs: Runs) -> Finding:
        try:
            campaign = self._campaign(runs)
        except NotMeasured as error:
            return Finding(self.source, self.says, _PAPER, None, NOT_MEASURED, str(error))
        targets = {
            f"{region} ({aim})": campaign[region, aim]
            for region, aim in TARGETS
            if aim in self.aims
        }
        by_result: dict[str, list[str]] = defaultdict(list)
        by_cause: dict[tuple[str, str | None] | None, list[str]] = defaultdict(list)
        for name, each in targets.items():
            by_result[_result(each)].append(name)
            if each["escaped"]:
                by_cause[_cause(each, campaign) if self.by_tags else None].append(name)
        causes = [
            Explanation(key[0], names, key[1] is not None, key[1])
            for key, names in by_cause.items()
            if key
        ]
        refused = sum(each.get("refused") or 0 for each in campaign.values())
        count = next(iter(targets.values()))["count"] - refused
        reason = [f"From one campaign of {count:,} injections.", *(each.words for each in causes)]
        if refused:
            reason.append(f"It leaves out {refused:,} more, whose carriers were refused.")
        if None in by_cause:
            reason.append(f"The cause is not known for {', '.join(by_cause[None])}.")
        ours = "; ".join(f"{result} in {', '.join(names)}" for result, names in by_result.items())
        if not by_cause:
            ours = f"all, in each of {len(targets)} targets"
        verdict = "differs" if by_cause else "holds"
        return Finding(self.source, self.says, _PAPER, ours, verdict, " ".join(reason), causes)

    def _campaign(self, runs: Runs) -> dict[tuple[str, str], Record]:
        """The largest. But one escape refutes "all", so a campaign that has one comes first."""
        campaigns: dict[object, dict[tuple[str, str], Record]] = defaultdict(dict)
        for each in runs.of_one_build("inject", mitigation=self.mitigation):
            if each["status"] != "ok":
                raise NotMeasured(f"The carriers were {each['status']}: {each['reason']}")
            if each["injected"]:
                key = (each["count"], each["seed"], *sorted(each["hashes"].items()))
                campaigns[key][each["region"], each["aim"]] = each
        whole = [each for each in campaigns.values() if each.keys() >= set(TARGETS)]
        if not whole:
            raise NotMeasured(f"It needs a campaign with every target under {self.mitigation}.")
        return max(
            whole,
            key=lambda found: (
                any(each["escaped"] for each in found.values() if each["aim"] in self.aims),
                found[TARGETS[0]]["count"],
            ),
        )


def _result(target: Record) -> str:
    if target["contained"] and target["escaped"]:
        return f"{target['contained']:,} of {target['injected']:,}"
    return "none" if target["escaped"] else "all"


def _cause(
    target: Record, campaign: dict[tuple[str, str], Record]
) -> tuple[str, str | None] | None:
    """Why tags let it through, and the campaign's other target that shows it, if one does."""
    held = {
        region
        for (region, aim), each in campaign.items()
        if aim == "offset" and each["tagged_memory"] and not each["escaped"]
    }
    if not target["tagged_memory"]:
        is_shown = held and target["aim"] == "offset"
        return (
            _UNTAGGED,
            "the same overflows into tagged memory are contained" if is_shown else None,
        )
    if target["aim"] == "forged" and target["region"] in held:
        return _MATCH_ALL, "a pointer that keeps its tag is contained there"
    return None
