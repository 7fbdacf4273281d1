"""Places, findings and listings in words, for the terminal and for the page."""

from collections.abc import Iterator, Mapping
from typing import Any

Fields = Mapping[str, Any]

NO_PROOF = (
    "Finding nothing is no proof: the audit saw only these inputs, and only mispredicted "
    "conditional branches and bypassed stores."
)
MARKS = "+ is code that the mitigation has added, and ~ code that it has changed, beside none."
_REACHES = {
    "chosen": "at an address that the input chooses",
    "stale": "that a store should have overwritten",
    "fixed": "at an address that does not depend on the input",
}


def where(place: Fields) -> str:
    parts = [
        None if place["bpf_index"] is None else f"{place['program']}:{place['bpf_index']}",
        place["line"],
        place["helper"] and f"in {place['helper']}",
    ]
    return " ".join(filter(None, parts)) or place["address"] or "an unknown place"


def what(place: Fields) -> str:
    """The BPF instruction, if the place is in one, and the native one."""
    parts = [None if place["helper"] else place["bpf"], place["native"]]
    return "  ->  ".join(filter(None, parts))


def headline(finding: Fields) -> str:
    others = finding["other_starts"]
    return (
        f"{finding['trigger']}: bytes {_REACHES[finding['reach']]} reach "
        f"{'an address' if finding['channel'] == 'address' else 'a branch'} "
        f"within {finding['uops']} micro-ops"
        + f", also from {others} other start{'s' * (others > 1)}"
        * bool(others)
    )


def steps(finding: Fields) -> list[tuple[str, Fields]]:
    start = "mispredicted" if finding["trigger"] == "pht" else "passed by"
    roles = {"store": "store", "start": start, "access": "read", "transmit": "sent"}
    return [(role, finding[field]) for field, role in roles.items() if finding[field]]


def coverage(covered: Fields) -> list[str]:
    def counts(table: Fields) -> str:
        return ", ".join(f"{name.replace('_', ' ')} {n:,}" for name, n in table.items() if n)

    lines = {
        "runs": counts(covered["inputs"]),
        "BPF instructions that ran": f"{covered['instructions_run']:,} of "
        f"{covered['instructions']:,}"
        + (f"; never reached: {covered['unreached']}" if covered["unreached"] else ""),
        "forced": f"{covered['branches']:,} branches, {covered['mispredictions']:,} times; "
        f"{covered['loads']:,} loads, {covered['bypasses']:,} times",
        "wrong paths ended by": counts(covered["ends"]),
        "not followed": counts(covered["not_followed"]),
        "maps that no input changed": ", ".join(covered["fixed_maps"]),
    }
    return [f"{heading}: {text}" for heading, text in lines.items() if text]


def listing(record: Fields) -> Iterator[str]:
    """BPF on the left, and native code on the right."""
    program = line = None
    for group in record["listing"] or ():
        place = group["place"]
        if place["program"] not in (None, program):
            program = place["program"]
            yield f"{program}:"
        if place["line"] not in (None, line):
            line = place["line"]
            yield f"; {line}  {place['source'] or ''}".rstrip()
        left = "" if place["bpf_index"] is None else f"{place['bpf_index']:5}: {place['bpf']}"
        for each in group["native"]:
            note = f"  ; {each['barrier']} barrier" if each["barrier"] else ""
            yield f"{left:46} {each['mark'] or ' '} {each['address'][-6:]}  {each['text']}{note}"
            left = ""
