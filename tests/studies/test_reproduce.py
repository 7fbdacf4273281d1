"""The papers' claims: the rule, the causes, the records that count, and the studies behind them.

The figures here are made up. No test asks what verdict the lab's own results get.
"""

import json

import pytest

from wrongpath.commands.inject.job import TARGETS
from wrongpath.commands.registry import STORE
from wrongpath.lab import record_store
from wrongpath.model.record import Context
from wrongpath.studies import reproduce
from wrongpath.studies.reproduce import costs
from wrongpath.studies.reproduce.claim import Figure
from wrongpath.studies.reproduce.estimate import Estimate
from wrongpath.studies.reproduce.expected import about, between, over, under, up_to
from wrongpath.studies.sweep.study import How
from wrongpath.support.paths import data_root

RESULTS = data_root() / "results"
FILTERS = [f"bpf{number}" for number in range(1, 7)]
HASHES = ["hash", "lru_hash", "lru_hash_update"]
SAFEBPF_PROGRAMS = ["sockfilter", "sockex1", "sockex2", "dddos"]
SIZES = ["16", "64", "256", "1024", "4096", "16384"]


def record(command, machine, mitigation, **fields):
    given = {
        **{"command": command, "machine": machine, "mitigation": mitigation, "engine": "builtin"},
        **{"isa": "arm64", "knock_out": False, "barrier": None, "seed": 1, "settings": {}},
        **{"gem5_params": [], "resolved_machine": {"core": {"clock_mhz": 2000}}, "boot_args": ""},
        **{"versions": {}, "hashes": {"kernel": "k", "engine": "e"}, "run": "r"},
        **dict.fromkeys(["host_seconds", "host_detailed_seconds", "detailed_instructions"]),
        **fields,
    }
    return given | Context(**given).model_dump() | STORE.kinds[command](**given).model_dump()


def bench(workload, mitigation, overhead, machine="skylake", baseline=100.0, **fields):
    usual = {
        **{"workload": workload, "origin": "made up", "mode": "warm", "runs": 128},
        **{"baseline_cycles_per_run": baseline, "cycles_per_run": baseline * (1 + overhead)},
        **{"overhead": overhead, "overhead_margin": 0.001},
    }
    return record("bench", machine, mitigation, **usual | fields)


def katran(overhead, mitigation="beebox-rc", **fields):
    return [bench("katran", mitigation, overhead, case=c, **fields) for c in costs.cases("katran")]


def campaign(count, escapes=(), untagged=(), mitigation="safebpf-mte"):
    each = count // len(TARGETS)
    return [
        record(
            "inject",
            "armv85",
            mitigation,
            **{"region": region, "aim": aim, "count": count, "injected": each},
            escaped=(escaped := each // 2 if (region, aim) in escapes else 0),
            contained=each - escaped,
            tagged_memory=region not in untagged,
        )
        for region, aim in TARGETS
    ]


def timed(program, mitigation, nanoseconds, arguments=()):
    stdout = "".join(f"{name}: {value:.4f} ns\n" for name, value in nanoseconds.items())
    fields = {"program": program, "arguments": list(arguments), "fast": False, "exit_status": 0}
    return record("exec", "m1", mitigation, stdout=stdout, **fields)


def finding(paper, words, records):
    (found,) = [each for each in reproduce.judge(paper, records) if words in each.claim]
    return found


def causes(found):
    return [(each.explains, each.shown) for each in found.causes]


def katran_mean(records):
    return finding("beebox", "mean cost of beebox-rc", records)


@pytest.mark.parametrize(
    ("paper", "ours", "margin", "verdict"),
    [
        (about("71%"), [0.55], 0, "differs"),
        (about("71%"), [0.65], 0, "holds"),
        (about("71%"), [0.79], 0, "differs"),
        (about("71%"), [0.55], 0.08, "differs"),
        (about("71%"), [0.55], 0.2, "undecided"),
        (about("71%"), [0.71], 0.2, "undecided"),
        (about("71%"), [0.71], 0.05, "holds"),
        (about("1.2%"), [0.005], 0, "differs"),
        (about("3%"), [0.034], 0, "holds"),
        (about("3.0%"), [0.034], 0, "differs"),
        (about("0.3%", "1.5%"), [0.017], 0, "holds"),
        (about("1,000 cycles"), [1090], 0, "holds"),
        (between("10%", "20%"), [0.1, 0.21], 0, "holds"),
        (between("10%", "20%"), [0.08, 0.15], 0, "differs"),
        (up_to("20%"), [-0.5, 0.21], 0, "holds"),
        (up_to("20%"), [0.21, 0.5], 0.05, "differs"),
        (under("20%"), [0.21], 0, "differs"),
        (under("20%"), [0.1, 0.21], 0.02, "undecided"),
        (over("20%"), [0.19, 5], 0, "differs"),
    ],
)
def test_the_whole_of_our_interval_must_lie_in_the_band_or_outside_it(paper, ours, margin, verdict):
    figures = {str(value): Estimate.within(value, margin) for value in ours}
    assert Figure("figure 1", "a cost", paper, lambda _: figures).judge(None).verdict == verdict


@pytest.mark.parametrize(
    ("overhead", "margin", "verdict"),
    [(0.7, 0.02, "holds"), (0.55, 0.02, "differs"), (0.55, 0.2, "undecided")],
)
def test_a_mean_has_the_margin_of_its_records(overhead, margin, verdict):
    assert katran_mean(katran(overhead, overhead_margin=margin)).verdict == verdict


@pytest.mark.parametrize(
    ("by_seed", "verdict", "note"),
    [
        ([0.7], "holds", "what layout does is left out"),
        ([0.69, 0.72], "holds", "range over their seeds"),
        ([0.5, 0.9], "undecided", "range over their seeds"),
    ],
)
def test_records_without_a_margin_have_the_range_of_their_seeds(by_seed, verdict, note):
    found = katran_mean(
        [r for n, x in enumerate(by_seed) for r in katran(x, seed=n, overhead_margin=None)]
    )
    assert (found.verdict, note in found.reason) == (verdict, True)


@pytest.mark.parametrize(
    "change",
    [
        {"knock_out": True},
        {"barrier": "lfence"},
        {"engine": "gem5"},
        {"engine": "qemu"},
        {"machine": "armv85"},
        {"kernel_patches": ["mine.patch"]},
        {"settings": {"core.rob_entries": 64}},
        {"mitigation_settings": {"core.store_bypass": False}},
        {"sampling": {"interval": 1000}},
        {"inputs": "mine.pcap"},
    ],
    ids=str,
)
def test_only_runs_of_the_shipped_machine_and_kernel_count(change):
    def leaks(verdict):
        fields = {"verdict": verdict, "bytes_total": 1, "secret": "00"}
        pocs = ("pht-helper", "stl-helper")
        return [record("leak", "skylake", "beebox", poc=poc, **fields) for poc in pocs]

    changed = [each | change for each in katran(5.0) + leaks("leaked")]
    for words in ("mean cost of beebox-rc", "helpers under BeeBox"):
        assert finding("beebox", words, changed).verdict == "not measured"
        assert finding("beebox", words, changed + katran(0.7) + leaks("blocked")).verdict == "holds"


@pytest.mark.parametrize(
    ("records", "reason"),
    [
        (katran(0.7)[1:], "case v4-tcp-hit"),
        (katran(0.7, status="error", error="it timed out"), "it timed out"),
        (katran(0.7, status="rejected", reason="too large"), "too large"),
        (katran(0.5) + katran(0.9, hashes={"kernel": "new", "engine": "e"}), "2 kernels"),
        (katran(0.5) + katran(0.9, resolved_machine={}), "machine files"),
    ],
)
def test_no_figure_comes_from_some_cases_or_from_two_builds(records, reason):
    found = katran_mean(records)
    assert (found.verdict, reason in found.reason) == ("not measured", True)


def test_a_short_run_is_not_pooled_with_a_long_one():
    assert katran_mean(katran(0.1, runs=1) + katran(0.7)).ours == "70%"


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [("blocked", "holds"), ("exposed", "differs"), ("inconclusive", "undecided")],
)
def test_one_leak_test_can_refute_a_claim_or_leave_it_open(verdict, expected):
    verdicts = {"pht": "blocked", "pht-type": "blocked", "stl": verdict}
    records = [
        record("leak", "m1", "hive", poc=poc, verdict=each, bytes_total=1, secret="00")
        for poc, each in verdicts.items()
    ]
    assert finding("hive", "Spectre", records).verdict == expected


@pytest.mark.parametrize(
    ("dear", "cheap", "verdict", "ours"),
    [
        (1.0, 0.05, "undecided", "50%, or 4.8% if a write to TCO does not flush"),
        (1.0, 0.25, "differs", "50%, or 20% if a write to TCO does not flush"),
        (0.1, 0.05, "holds", "9.1%, or 4.8% if a write to TCO does not flush"),
        (1.0, None, "undecided", "50%"),
    ],
)
def test_the_cost_of_tags_is_a_loss_of_throughput_with_two_bounds(dear, cheap, verdict, ours):
    fields = {"mode": "server", "attachment": "sockex2:80", "alternative_overhead": cheap}
    records = [bench("apache", "safebpf-mte", dear, "armv85", **fields)]
    found = finding("safebpf", "safebpf-mte takes from Apache with 80", records)
    assert (found.verdict, found.ours) == (verdict, ours)


@pytest.mark.parametrize(
    ("overhead", "lazy", "verdict", "given"),
    [
        (9.0, 1.0, "differs", [(["tiny"], True)]),
        (9.0, 8.5, "differs", []),
        (1.0, 0.2, "holds", []),
        (1.0, None, "undecided", []),
    ],
)
def test_hive_is_judged_with_its_switches(overhead, lazy, verdict, given):
    others = [(name, None) for name in ("alu", "context", "stack", "hash")]
    others += [("length", case) for case in costs.cases("length")]
    records = [bench("tiny", "hive", overhead, "m1", alternative_overhead=lazy)]
    records += [bench(w, "hive", 0.5, "m1", case=c, alternative_overhead=0.1) for w, c in others]
    found = finding("hive", "under 2,000", records)
    assert (found.verdict, causes(found)) == (verdict, given)


@pytest.mark.parametrize(
    ("copying", "not_copying", "given", "words"),
    [
        ([0.5, 0.5, 0.2], 0.1, [(["hash", "lru_hash"], True)], "(without it: 10%)"),
        ([0.9, 0.2, 0.2], 0.3, [(["hash"], True)], "the cause of the rest is not known"),
        ([0.5, 0.2, 0.2], None, [(["hash"], False)], "not shown"),
        ([0.5, 0.2, 0.2], 0.48, [], "The cause is not known."),
        ([0.0, 0.2, 0.2], 0.1, [], "The cause is not known."),
        ([0.5, 0.0, 0.2], 0.1, [(["hash"], True)], "The cause is not known for lru_hash."),
    ],
    ids=["shown", "in part", "untested", "refuted", "other direction", "both directions"],
)
def test_a_cause_is_given_only_for_the_miss_that_it_explains(copying, not_copying, given, words):
    records = [bench(name, "beebox-rc", x) for name, x in zip(HASHES, copying, strict=True)]
    records += [bench(name, "beebox-cp", not_copying) for name in HASHES if not_copying]
    found = finding("beebox", "beebox-rc to hash maps", records)
    assert (found.verdict, causes(found), words in found.reason) == ("differs", given, True)


def test_a_cause_is_given_only_for_the_workloads_in_which_it_is_at_work():
    plain = ["tiny", "alu", "context", "branch", "packet", "array", "percpu_array"]
    slow = {"hash": 38.0, "array": 0.0, "alu": 38.0}
    records = [
        bench(name, "lpm", 0.4 if name in slow else 0, barrier_cycles_per_run=slow.get(name, 0.0))
        for name in plain + HASHES
    ]
    found = finding("beebox", "barriers to the other programs", records)
    assert causes(found) == [(["hash"], False)]
    assert "The cause is not known for alu, array." in found.reason


@pytest.mark.parametrize(
    ("misses", "with_large_cache", "given"),
    [
        (120, 0.005, [(FILTERS, True)]),
        (120, None, [(FILTERS, False)]),
        (120, 0.05, []),
        (90, None, []),
    ],
)
def test_a_run_with_changed_settings_tests_a_cause_and_no_claim(misses, with_large_cache, given):
    def filters(mitigation, overhead, misses, **fields):
        fields |= {"mode": "syscall", "counters": {"l1i_misses": misses}}
        return [bench(name, mitigation, overhead, **fields) for name in FILTERS]

    records = filters("none", 0, 100) + filters("beebox-cp", 0.05, misses)
    if with_large_cache:
        records += filters("beebox-cp", with_large_cache, 0, settings={"l1i.size_kib": 512})
    found = finding("beebox", "each packet filter", records)
    assert (found.verdict, found.ours, causes(found)) == ("differs", "4.8%", given)


def test_containment_is_by_target_and_of_one_campaign():
    escapes = [("data", "offset")]
    records = campaign(900, escapes, ["data"]) + campaign(9000, escapes, ["data"])
    found = finding("safebpf", "overflows that tags", records)
    assert found.ours == (
        "all in slab (offset), slab (edge), vmalloc (offset), stack (offset); "
        "500 of 1,000 in data (offset)"
    )
    assert (found.verdict, causes(found)) == ("differs", [(["data (offset)"], True)])
    assert finding("safebpf", "forged pointer", records).verdict == "holds"


@pytest.mark.parametrize(
    ("words", "records", "given"),
    [
        ("forged", campaign(900, [("slab", "forged")]), [(["slab (forged)"], True)]),
        ("forged", campaign(900, [("slab", "forged"), ("slab", "offset")]), []),
        ("overflows", campaign(900, [("slab", "offset")]) + campaign(9000), []),
        ("masks contain", campaign(900, [("data", "offset")], ["data"], "safebpf-sfi"), []),
    ],
)
def test_any_escape_refutes_containment_and_gets_only_its_own_cause(words, records, given):
    found = finding("safebpf", words, records)
    assert (found.verdict, causes(found)) == ("differs", given)


@pytest.mark.parametrize(
    ("bare", "attached", "defended", "verdict", "given"),
    [
        (198, 200, 246, "holds", []),
        (160, 200, 220, "undecided", []),
        (50, 60, 108, "differs", [([], False)]),
        (200, 210, 400, "differs", []),
    ],
)
def test_the_null_call_is_judged_against_both_baselines(bare, attached, defended, verdict, given):
    records = [
        timed("null_call", "none", {"no program": bare, "empty program": attached}),
        timed("null_call", "hive", {"empty program": defended}),
    ]
    found = finding("hive", "null system call", records)
    assert (found.verdict, causes(found)) == (verdict, given)


@pytest.mark.parametrize(("call", "verdict"), [(280, "holds"), (170, "differs")])
def test_the_gain_over_pread_is_that_of_the_best_size(call, verdict):
    records = [
        timed("pread_loop", "none", dict.fromkeys(SIZES, 110) | {"64": call}, ["user", *SIZES]),
        timed("pread_loop", "hive", dict.fromkeys(SIZES, 100), ["bpf", *SIZES]),
    ]
    assert finding("hive", "pread", records).verdict == verdict


@pytest.mark.parametrize(
    ("masks", "stand_ins", "verdict"),
    [(20, 8, "holds"), (20, 19, "differs"), (0.05, 0.02, "undecided"), (0, 0, "undecided")],
)
def test_a_ratio_of_parts_that_the_margin_swamps_is_undecided(masks, stand_ins, verdict):
    programs = [(name, None) for name in SAFEBPF_PROGRAMS]
    programs += [("vfs_read_lat", case) for case in costs.cases("vfs_read_lat")]
    records = [
        bench(name, f"safebpf-{variant}", 1, "armv85", case=case, checks_cycles_per_run=cycles)
        for variant, cycles in (("sfi", masks), ("analog", stand_ins))
        for name, case in programs
    ]
    assert finding("safebpf", "stand-ins' checks", records).verdict == verdict


@pytest.fixture(scope="module")
def stored():
    return STORE.load([RESULTS])


@pytest.mark.parametrize("paper", reproduce.PAPERS)
def test_the_reference_records_measure_every_claim_and_no_records_none(paper, stored):
    assert [each for each in reproduce.judge(paper, stored) if each.verdict == "not measured"] == []
    verdicts = {each.verdict for each in reproduce.judge(paper, [])}
    assert verdicts <= {"not measured", "not comparable"}


def test_the_command_gives_each_cause_and_fails_for_claims_without_records(wrongpath, tmp_path):
    records = [bench(name, "beebox-rc", 0.5) for name in HASHES]
    records += [bench(name, "beebox-cp", 0.1) for name in HASHES]
    (tmp_path / "records.json").write_text(record_store.to_json(records))
    done = wrongpath("reproduce", "BeeBox", "--from", tmp_path, "--json")
    (found,) = [each for each in json.loads(done.stdout) if each["verdict"] == "differs"]
    assert [(each["explains"], each["shown"]) for each in found["causes"]] == [(HASHES, True)]
    assert (done.returncode, "claims were not measured" in done.stderr) == (1, True)
    text = wrongpath("reproduce", "beebox", "--from", tmp_path).stdout
    assert "shown by experiment" in " ".join(text.split())


@pytest.mark.parametrize(
    ("words", "message"),
    [(["bebox"], "beebox"), (["hive", "--from", RESULTS, "--fresh"], "runs nothing")],
)
def test_bad_input_is_named(wrongpath, words, message):
    done = wrongpath("reproduce", *words)
    assert (done.returncode, message in done.stderr) == (2, True)


@pytest.mark.guest
@pytest.mark.parametrize("paper", ["beebox", "safebpf", "hive"])
def test_the_study_is_sound(wrongpath, paper):
    """Berrify's is left out: planning it downloads and compiles the corpus."""
    done = wrongpath("sweep", reproduce.study_of(paper), "--dry-run", "--json")
    assert done.returncode == 0, done.stderr
    assert min(part["points"] for part in json.loads(done.stdout)) > 0


@pytest.mark.guest
def test_hive_runs_its_own_programs_after_its_sweep(monkeypatch):
    monkeypatch.setattr("wrongpath.studies.sweep.study.run", lambda path, how: [])
    findings = reproduce.judge("hive", reproduce.run("hive", How(jobs=1)))
    verdicts = [f.verdict for f in findings if f.source in ("table 5", "table 6", "figure 8")]
    assert (len(verdicts), "not measured" in verdicts) == (6, False)
