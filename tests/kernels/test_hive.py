"""Programs do under HIVE what they do under `none`, and those that Linux rejects do no harm.

To see where a case differs, run kernels/selftest/sandbox with `verbose only=CASE GROUP`.
"""

import math
import re

import pytest

from sandbox_guest import check_nesting, check_parallel_work, run, run_on_two_cpus

pytestmark = pytest.mark.guest

ACCEPTED = (
    "instructions maps map_rules filters xdp classic refusals components "
    "tc tracing tail_calls inner_maps tries buffers redirects helpers printing"
)
REJECTED = "properties rewritten descriptors"
SPACE, TIB = 0xFFFF_C000_0000_0000, 1 << 40
SIGNATURE = 0x7F << 48
UNCOVERED = {r"(classic|seccomp)/.*": ""}
# These note that a program which writes the map loads, that frames over the limit are aborted, and
# that a program attaches to a tracepoint whose arguments it has not yet read past.
DIFFERENT = r"read_only/.*|xdp/loopback|tracing/raw_tracepoint/too_few_arguments"

MEMORY, FIELD = "accessed memory that it may not", "accessed a field that it may not"
HELPERS_MEMORY, ARGUMENT = "gave a helper memory", "bad descriptor"
TIME, WRONG_MAP, NOT_HELD = "ran for too long", "map of the wrong type", "did not hold"
# For each row of the paper's table 3: why each case's program is unloaded, or None if it runs.
ROWS = {
    1: {
        f"{target}/{way}": HELPERS_MEMORY if way == "helper" else MEMORY
        for target in ("kernel", "process", "other_space")
        for way in ("load", "store", "atomic", "helper")
    }
    | {"shadow/load": MEMORY, "shadow/store": MEMORY}
    | {"past_the_value": None, "past_the_map": MEMORY, "fault_under_a_lock": HELPERS_MEMORY}
    | {"long_write": HELPERS_MEMORY, "too_long_write": "16 MiB or more"},
    2: dict.fromkeys(("past_the_context", "before_the_context", "forbidden_field"), FIELD)
    | {"moved_context": "signature is wrong|leads nowhere"},
    3: {"store": MEMORY, "atomic": MEMORY, "helper": HELPERS_MEMORY, "update": "read-only map"},
    4: {"store": FIELD, "atomic": FIELD},
    5: {"pointers": None},
    6: {"number_as_map": ARGUMENT, "stack_as_context": ARGUMENT}
    | dict.fromkeys(("array_as_ring", "ring_as_array"), WRONG_MAP),
    7: {"at_entry": None, "after_helper": None},
    8: {"unwritten_stack": None},
    9: {"variable_stack_offset": None},
    10: {"deepest": None, "too_deep": "nest too deeply", "endless": "nest too deeply"},
    11: {"large_frame": None, "too_large_frame": MEMORY},
    12: dict.fromkeys(("endless_loop", "endless_calls", "endless_copies", "lock_and_loop"), TIME)
    | {"lock_kept": "with a lock held", "lock_twice": "with a lock held", "lock_and_fault": MEMORY},
}
MISUSES = {
    "callback": MEMORY,
    "field/wrong_place": "timer that is none",
    "field/wrong_map": "map that it does not lie in",
    "field/no_function": "callback that is none",
    "field/not_held": "lock that it did not hold",
    "field/update_locked": "with a lock held",
    "dynptr/grown": "made up or changed",
    "dynptr/made_up": "made up or changed",
    "record/forgotten": "record reserved",
    "record/twice": "had not reserved",
    "record/header": None,
    "record/too_many": "over 8 records",
    "record/too_large": "over 16 KiB",
    "scribbled/array": None,
    "scribbled/hash": None,
    "pread": TIME,
    "kptr/made_up": NOT_HELD,
    "kptr/other_type": NOT_HELD,
    "kptr/twice": NOT_HELD,
    "kptr/from_field": NOT_HELD,
    "kptr/no_field": "kptr that is none",
    "kptr/on_stack": "kptr that is none",
    "kptr/kept": "with a reference held",
    "kptr/too_many": "over 15 references",
    "kptr/stale": "leads nowhere",
    "kptr/store": FIELD,
    "kptr/scribbled_array": None,
    "kptr/scribbled_hash": None,
    "inner/unfound": "had not found",
    "inner/kept_descriptor": "had not found",
    "inner/kept_value": MEMORY,
    "inner/outer_updated": WRONG_MAP,
    "inner/store": MEMORY,
    "inner/update": "read-only map",
    "tail_call/plain_array": WRONG_MAP,
    "tail_call/no_context": ARGUMENT,
    "tail_call/with_record": "with a record reserved",
    "redirect/plain_array": WRONG_MAP,
    "redirect/store": None,
    "redirect/under_lock": "with a lock held",
    "packet/past_the_end": None,
    "packet/past_the_copy": MEMORY,
    "buffer/too_small": HELPERS_MEMORY,
    "buffer/read_only": HELPERS_MEMORY,
    "buffer/in_kernel": HELPERS_MEMORY,
    "format": "format of 1 KiB",
}
# Linux runs these.
LIMITS = {
    "inner_maps": "over 63 inner maps",
    "kptr/pointer": FIELD,
    "tail_call/other_space": "of another space",
    "tail_call/larger_context": FIELD,
}


def hive(words=REJECTED, **options):
    return run("arm64", "hive", words, **options)


def linux(words=REJECTED, mitigation="none"):
    return run("arm64", mitigation, words)


def is_rejected(case):
    return any(case["errno"]) or any(program["errno"] for program in case["program"])


def differences(cases):
    plain = linux(ACCEPTED)
    for name, case in cases.items():
        if name.startswith("refusal/"):
            continue
        cause = [words for names, words in UNCOVERED.items() if re.fullmatch(names, name)]
        if cause or is_rejected(case):
            if not (cause and is_rejected(case) and cause[0] in case.one("log")):
                yield f"{name}: {case['program']} {case['log']}"
        elif {program["sandbox"] for program in case["program"]} - {"hive"}:
            yield f"{name}: {case['program']}"
        elif (case["notes"] == plain[name]["notes"]) == bool(re.fullmatch(DIFFERENT, name)):
            yield f"{name}: other results"


def check_fate(name, case, cause):
    assert re.search(cause or "^$", case.one("unloaded")), name
    assert all(bool(result) == (cause is None) for result in case["result"]), name
    assert all(case["intact"] + case["sound"]), name
    assert case["next"] == [1], name


def check_row(cases, row):
    for name, cause in ROWS[row].items():
        check_fate(name, cases[f"property/{row}/{name}"], cause)


def check_misuses(cases):
    for name, cause in MISUSES.items():
        check_fate(name, cases[f"improper/{name}"], cause)


@pytest.mark.parametrize(
    "words", [ACCEPTED, "harden instructions map_rules filters xdp tc components"]
)
def test_results_are_those_of_none(words):
    cases = hive(words)
    assert len(cases) > 50
    assert words != ACCEPTED or cases.keys() == linux(ACCEPTED).keys()
    assert list(differences(cases)) == []
    assert cases["components/ring"]["intact"] == [50]
    assert cases["components/socket"]["port"] == [4000]
    assert (linux(ACCEPTED)["xdp/loopback"]["arrived"], cases["xdp/loopback"]["arrived"]) == (
        [8],
        [6],
    )


def test_an_instruction_is_malformed_exactly_if_linux_says_so():
    cases, plain = hive("encodings"), linux("encodings")
    assert len(cases) == 7
    for name, case in cases.items():
        assert 0 < case.one("loaded") < 400
        assert case == plain[name], name


def test_what_is_not_covered_is_refused_by_name():
    cases = hive(ACCEPTED)
    for name in ("map/sockmap", "map/queue", "inner_map/queue", "type/sk_skb"):
        case = cases[f"refusal/{name}"]
        assert case.one("errno")
        assert name.partition("/")[2].upper() in case.one("log").partition("HIVE")[2]
    assert "HIVE does not cover the helper bpf_loop" in cases["refusal/helper/loop"].one("log")
    for name, words in {
        "kfunc": "the kfunc bpf_rcu_read_lock",
        "percpu_kptrs": "BPF_MAP_TYPE_PERCPU_HASH with kptrs",
        "tp_btf": "tp_btf's typed pointers",
    }.items():
        assert f"HIVE does not cover {words}" in hive()[f"uncovered/{name}"].one("log")
    assert "no map's" in hive()["uncovered/pread"].one("unloaded")


@pytest.mark.parametrize("row", ROWS)
def test_each_row_of_table_3(row):
    # Only the row on Spectre needs Linux's defences, which would reject others for other causes.
    stock = linux(mitigation="lpm" if row == 9 else "none")
    assert all(is_rejected(stock[f"property/{row}/{name}"]) for name in ROWS[row])
    check_row(hive(), row)


def test_the_built_in_engine_agrees():
    cases = hive(engine="builtin")
    for row in ROWS:
        check_row(cases, row)
    check_misuses(cases)
    assert cases["property/1/from_a_process"]["killed"] == [1]


def test_a_knock_out_lets_the_program_reach_the_kernel():
    cases = hive("only=property/1/kernel properties", knock_out=True)
    intact = {
        way: cases[f"property/1/kernel/{way}"]["intact"] for way in ("load", "store", "atomic")
    }
    assert intact == {"load": [0], "store": [0], "atomic": [0]}


def test_a_space_is_shared_by_one_users_programs_and_closed_to_processes():
    assert hive()["property/1/shadow/atomic"]["intact"] == [0]
    assert hive()["property/1/from_a_process"]["killed"] == [1]


def test_no_pointer_that_leaks_is_the_kernels():
    case = hive()["property/5/pointers"]
    assert all(SPACE <= pointer < SPACE + TIB for pointer in case.one("inclusive"))
    descriptors = [pointer | SIGNATURE for pointer in case.one("exclusive")]
    assert descriptors == [0xFFFF_C180_FFFF_0001 | kind << 32 for kind in (1, 3, 2)]


def test_what_is_read_before_it_is_written_is_zero():
    for name in ("7/at_entry", "7/after_helper", "8/unwritten_stack"):
        assert hive()[f"property/{name}"]["left"] == [0]


def test_programs_that_linux_cannot_follow_give_the_right_result():
    assert hive()["property/9/variable_stack_offset"]["left"] == [7]
    assert hive()["property/10/deepest"]["result"] == [2 * sum(range(32))]


def test_a_loop_ends_with_interrupts_off():
    assert TIME in hive()["property/12/endless_probe"].one("unloaded")


def test_the_rewritten_helpers_do_what_linuxs_do():
    proper = {name: case for name, case in hive().items() if name.startswith("proper/")}
    assert len(proper) == 11
    for name, case in proper.items():
        assert not is_rejected(case)
        for key in ("notes", "count", "held", "result", "unloaded"):
            assert case[key] == linux()[name][key], name
    assert proper["proper/lock/hash"]["count"] == [1030]
    assert proper["proper/timer/hash"]["count"] == [3]
    assert proper["proper/dynptr"]["moved"] == [1]
    assert proper["proper/pread"]["read"] == ["ELF"]
    # The fourth run follows an update, which has released the task.
    assert proper["proper/kptr/hash"]["held"] == [0, 1, 1, 0, 1]
    assert proper["proper/tp_btf"]["count"] == [3]
    assert proper["proper/perf_event"]["count"] == [[1, 1_000_000, 0, 1, 1]]


def test_the_rewritten_helpers_survive_misuse():
    assert all(is_rejected(linux()[f"improper/{name}"]) for name in MISUSES.keys() - {"pread"})
    check_misuses(hive())
    assert hive()["improper/scribbled/array"]["count"] == [3]
    assert hive()["improper/kptr/scribbled_hash"]["held"] == [0, 1, 1, 0, 1]


@pytest.mark.parametrize("name", LIMITS)
def test_a_program_beyond_a_limit_is_unloaded(name):
    check_fate(name, linux()[f"limit/{name}"], None)
    check_fate(name, hive()[f"limit/{name}"], LIMITS[name])


@pytest.mark.parametrize("name", ["fault", "fault_below_subprogram"])
def test_a_callee_that_faults_takes_its_caller_with_it(name):
    case = hive()[f"improper/tail_call/{name}"]
    assert case["unloaded"] == [f"it {MEMORY}"] * 2
    assert (case["at"], case["result"], case["next"]) == ([-1, 0], [0], [1])


def test_a_replaced_descriptor_meets_the_first_ones_table():
    """The paper's figure 6b. The context's field is 107 here, and the socket's 100."""
    assert is_rejected(linux()["descriptor/context_first"])
    assert hive()["descriptor/context_first"]["result"] == [107, 107]
    # The second run loads no socket, so that table is empty.
    case = hive()["descriptor/socket_first"]
    assert case["result"] == [100, 0]
    assert "leads nowhere" in case["unloaded"][1]


def test_after_its_probe_an_access_takes_any_number_as_an_index():
    valid, invalid = hive()["descriptor/valid_index"], hive()["descriptor/invalid_index"]
    assert (valid["result"], valid["probes"]) == ([50, 50], [1, 1])
    assert invalid["result"] == [50, 0]


def test_a_probe_inside_linuxs_own_patching_does_not_wait_for_it():
    case = hive()["descriptor/while_patching"]
    assert case.one("hits") > 0
    assert (case["unloaded"], case["probes"]) == (["", ""], [0, 0])


def test_one_forgery_in_128_passes_and_gains_nothing():
    assert hive()["descriptor/signatures"]["varying"] == [SIGNATURE]
    cases = hive("tries=2048 forgery", engine="builtin")
    guesses = {key: value for key, [value] in cases["forgery/guesses"].items()}
    expected = guesses["tries"] / 128
    assert 0 < guesses["passed"] == pytest.approx(expected, abs=3.5 * math.sqrt(expected))
    assert guesses["own_context"] + guesses["stopped"] == guesses["tries"]
    assert 0 < guesses["own_context"] <= guesses["passed"]
    assert cases["forgery/genuine"]["wrong"] == [0]


def check_two_cpus(cases):
    check_parallel_work(cases)
    check_nesting(cases)


def test_two_cpus_and_interrupts_share_a_space():
    check_two_cpus(run_on_two_cpus("arm64", "hive", "parallel nesting"))


@pytest.mark.opt_in("WRONGPATH_TEST_DEBUG")
def test_the_debug_kernel_warns_of_nothing_on_two_cpus():
    cases = run_on_two_cpus("arm64", "hive", f"{ACCEPTED} parallel nesting {REJECTED}", "debug")
    check_two_cpus(cases)
    check_misuses(cases)
    for row in ROWS:
        check_row(cases, row)
    assert not [name for name in cases if name.startswith("proper/") and is_rejected(cases[name])]
