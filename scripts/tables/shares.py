"""The sandboxes' tables in results/corpus.md."""

import re
from collections import Counter
from collections.abc import Iterable

from cells import code, distinct, find, having, table

from wrongpath.model.record import Record

PART = "shares"
SANDBOXES = ("beebox", "safebpf-sfi", "hive")
TRACING = (
    *("kprobe", "tracepoint", "raw_tracepoint", "raw_tracepoint_writable"),
    *("perf_event", "tracing", "lsm"),
)
"""libbpf's names for the types of program that watch the kernel."""
MAIN_REASONS = 6


def _under(sandbox: str, programs: Iterable[Record]) -> list[Record]:
    found = {(each["object"], each["program"]): each for each in find(PART, mitigation=sandbox)}
    return [found[each["object"], each["program"]] for each in programs]


def _share(sandbox: str, programs: list[Record]) -> str:
    count = len(having(_under(sandbox, programs), accepted=True))
    return f"{count:,} ({count / len(programs):.0%})"


def taken() -> str:
    loaded = find(PART, mitigation="none", accepted=True)
    groups = {f"`{suite}`": having(loaded, suite=suite) for suite in distinct(loaded, "suite")}
    groups["all"] = loaded
    groups["all but tracing programs"] = [r for r in loaded if r["program_type"] not in TRACING]
    return table(
        ["Programs of", "`none` accepts", *code(SANDBOXES)],
        (
            [name, f"{len(programs):,}", *(_share(sandbox, programs) for sandbox in SANDBOXES)]
            for name, programs in groups.items()
            if programs
        ),
    )


def _reason(record: Record) -> str:
    """Without the names of maps and the numbers that differ from one program to the next."""
    words = " ".join((record["reason"] or record["error"]).split())
    words = re.sub(r" \((map '[^']*'|instruction \d+)\)", "", words)
    words = re.sub(r"(?<=map )('[^']*'|[\w.]+(?=, of | \())", "M", words)
    return re.sub(r"(?<![\w#-])\d+\b", "N", words).replace("|", r"\|")


def reasons() -> str:
    loaded, rows = find(PART, mitigation="none", accepted=True), []
    for sandbox in SANDBOXES:
        refused = [each for each in _under(sandbox, loaded) if not each["accepted"]]
        main = dict(Counter(map(_reason, refused)).most_common(MAIN_REASONS))
        groups = {words: [r for r in refused if _reason(r) == words] for words in main}
        groups["all other reasons"] = [each for each in refused if _reason(each) not in main]
        rows += [
            [f"`{sandbox}`", words, f"{len(same):,}", f"{len(having(same, application=True)):,}"]
            for words, same in groups.items()
            if same
        ]
    return table(["Sandbox", "Reason", "Programs", "Of applications"], rows)
