"""The tables of results/corpus.md."""

from collections import Counter
from statistics import fmean, median

from cells import code, distinct, find, table

from wrongpath.model.record import Record
from wrongpath.studies.reproduce.berrify import PAPER, first_rejections, is_unmaskable

MITIGATIONS = ("lpm-stl", "lpm", "berrify")
CAUSES = ("types", "variable-stack", "breakout", "too-complex", "other")
GROUPS: dict[str, tuple[bool, ...]] = {"all": (True, False), "applications": (True,)}
SHORT_OF_LIMITS = 100_000
"""Verified instructions: a tenth of Linux's limit."""

Programs = dict[tuple[str, str], Record]


def programs(mitigation: str, group: str = "all") -> Programs:
    found = find("corpus", mitigation=mitigation)
    return {(r["object"], r["program"]): r for r in found if r["application"] in GROUPS[group]}


def accepted(mitigation: str, group: str = "all") -> Programs:
    return {key: r for key, r in programs(mitigation, group).items() if r["accepted"]}


def objects(mitigation: str, group: str = "all") -> dict[str, Record | None]:
    """For each object of which `none` accepts a program, its first rejection."""
    under = programs(mitigation, group)
    return first_rejections(under[key] for key in accepted("none", group))


def causes(mitigation: str, group: str) -> Counter[str | None]:
    return Counter(each["cause"] if each else None for each in objects(mitigation, group).values())


def barriers(record: Record) -> int:
    return int(record["barriers_v1"] + record["barriers_v4"])


def contents() -> str:
    rows = []
    rejected = {name: objects(name) for name in ("lpm", "berrify")}
    for suite in distinct(find("corpus"), "suite"):
        found = find("corpus", mitigation="none", suite=suite)
        loaded = distinct((each for each in found if each["accepted"]), "object")
        statuses = Counter(each["status"] for each in found)
        counts = [len(distinct(found, "object")), len(found)]
        counts += [statuses[status] for status in ("ok", "rejected", "not-loaded")]
        counts += [len(loaded), *(sum(bool(by[o]) for o in loaded) for by in rejected.values())]
        rows.append([f"`{suite}`", *(f"{count:,}" for count in counts)])
    head = ["Suite", "Objects", "Programs", "`none` accepts", "`none` rejects", "Not loaded"]
    return table([*head, "Objects studied", "`lpm` rejects", "`berrify` rejects"], rows)


def rejections() -> str:
    rows = []
    for group in GROUPS:
        for name in MITIGATIONS:
            found = causes(name, group)
            total = found.total()
            counts = [total - found[None], *(found[cause] for cause in CAUSES)]
            unmaskable = sum(map(is_unmaskable, filter(None, objects(name, group).values())))
            cells = (f"{count} ({count / total:.0%})" if count else "0" for count in counts)
            rows.append([f"{group}, {total}", f"`{name}`", *cells, str(unmaskable)])
    head = ["Objects", "Mitigation", "Rejected", *code(CAUSES)]
    return table([*head, "Of `breakout`: arithmetic that cannot be masked"], rows)


def papers_rejections() -> str:
    lpm, berrify = PAPER["lpm_rejects"], PAPER["berrify_rejects"]["objects"]
    shares = ", ".join(f"{share.words} `{cause}`" for cause, share in lpm["cause"].items())
    counts = " and ".join(f"{count.value:.0f} `{cause}`" for cause, count in berrify.items())
    total = sum(count.value for _, count in berrify.items())
    size = {name: count.words for name, count in PAPER["corpus"].items()}
    return table(
        ["", f"The paper: {size['objects']} objects, {size['applications']} of applications"],
        [
            [
                "`lpm` rejects",
                f"{lpm['all'].words}, and {lpm['applications'].words} of the applications: "
                + shares,
            ],
            ["`berrify` rejects", f"{total:.0f} objects: {counts}"],
        ],
    )


def density() -> str:
    rows = []
    for group in GROUPS:
        both = accepted("berrify", group).keys() & accepted("lpm-stl", group).keys()
        plain = programs("none", group)
        for name in ("lpm-stl", "berrify"):
            under = programs(name, group)
            found = [under[key] for key in both if plain[key]["accepted"]]
            shares = [each["barrier_density"] for each in found]
            work = [
                each["verified_instructions"]
                / plain[each["object"], each["program"]]["verified_instructions"]
                for each in found
            ]
            rows.append(
                [
                    f"{group}, {len(found):,}",
                    f"`{name}`",
                    *(f"{sum(each[f'barriers_{v}'] for each in found):,}" for v in ("v1", "v4")),
                    f"{fmean(shares):.1%}",
                    f"{median(shares):.1%}",
                    f"{shares.count(0) / len(found):.0%}",
                    f"{median(work):.2f}",
                    f"{max(work):,.0f}",
                ]
            )
    head = ["Programs", "Mitigation", "v1 barriers", "v4 barriers", "Mean density", "Median"]
    work_head = [f"Verifier's work over `none`: {each}" for each in ("median", "most")]
    return table([*head, "With no barrier", *work_head], rows)


def claims() -> str:
    """Each row has the programs that a claim is about, and those that break it."""
    under, plain, stock = programs("berrify"), accepted("none"), accepted("lpm")
    applications = [key for key in plain if plain[key]["application"]]
    small = [key for key in stock if stock[key]["verified_instructions"] < SHORT_OF_LIMITS]

    def gets_more(key: tuple[str, str]) -> bool:
        return not under[key]["accepted"] or barriers(under[key]) > barriers(stock[key])

    checks = {
        "`berrify` rejects no application's program that `none` accepts": (
            applications,
            [key for key in applications if not under[key]["accepted"]],
        ),
        f"what `lpm` accepts within {SHORT_OF_LIMITS:,} verified instructions gets no more "
        "barriers under `berrify`": (small, list(filter(gets_more, small))),
    }
    return table(
        ["Claim", "Programs", "Exceptions"],
        (
            [claim, f"{len(keys):,}", ", ".join(f"`{p}` of `{o}`" for o, p in broken) or "none"]
            for claim, (keys, broken) in checks.items()
        ),
    )
