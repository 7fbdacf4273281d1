"""Programs and maps do under BeeBox what they do under `none`, or are refused by name.

To see where a case differs, run the guest program with `verbose only=CASE GROUP` under both.
"""

import errno
import re

import pytest

from sandbox_guest import (
    ATOMICS_AND_BARRIERS,
    BEYOND_BEEBOX,
    BLINDED,
    OLD_CORE,
    USUAL,
    VARIANTS,
    boot,
    both_isas,
    compile_program,
    run,
    run_beyond_beebox,
    run_variant,
)
from wrongpath.commands.execute.job import exec_job
from wrongpath.kernel.build import build_kernel

pytestmark = pytest.mark.guest

ENOTSUPP = 524
TC_VARIANTS = {
    "tc/context/len": "beebox-cp",
    "tc/context/mark": "beebox-rc",
    "tc/long_packet": "beebox-rc",
}
every_variant = pytest.mark.parametrize("mitigation", VARIANTS)


def expected_variant(mitigation, program):
    """The variant that a program that uses its context gets, or None if it is refused."""
    takers = ["beebox-rc", "beebox-basic"]
    if program["type"] == "xdp":
        takers.insert(0, "beebox-rb")
    elif program["context"] == "clean":
        takers.insert(0, "beebox-cp")
    if mitigation == "beebox":
        return takers[0]
    return mitigation if mitigation in takers else None


def differences(isa, mitigation, cases):
    plain = run(isa, "none", USUAL)
    assert len(cases) > 40
    for name, case in cases.items():
        if name.startswith(("users/", "refusal/")):
            continue
        assert plain[name].one("notes")["changes"] > 0, name
        refused = False
        for program in case["program"]:
            if program["context"] == "unused":
                allowed = VARIANTS if mitigation == "beebox" else [mitigation, "beebox-cp"]
            else:
                allowed = [expected_variant(mitigation, program)]
            refused = program["errno"] != 0
            if (None if refused else program["sandbox"]) not in allowed:
                yield f"{name}: {program} {case['log']}"
            elif refused and program["type"] in ("filter", "xdp"):
                assert "BeeBox" in case.one("log"), name
        if not refused and case["notes"] != plain[name]["notes"]:
            yield f"{name}: other results"


@both_isas
@every_variant
def test_results_are_those_of_none(isa, mitigation):
    assert list(differences(isa, mitigation, run_variant(isa, mitigation))) == []


@both_isas
def test_results_are_the_same_with_blinded_constants(isa):
    cases = run(isa, "beebox", BLINDED)
    assert list(differences(isa, "beebox", cases)) == []
    blinded, usual = (
        each["access/stack"].one("function")["code"] for each in (cases, run(isa, "beebox", USUAL))
    )
    assert len(blinded) > len(usual)


@both_isas
def test_results_are_the_same_with_a_knock_out(isa):
    assert list(differences(isa, "beebox", run(isa, "beebox", USUAL, knock_out=True))) == []


def test_results_are_the_same_on_a_core_without_lse_atomics_or_sb():
    cases = run("arm64", "beebox", ATOMICS_AND_BARRIERS, OLD_CORE)
    assert list(differences("arm64", "beebox", cases)) == []


def other_results(isa, cases):
    plain = run(isa, "none", BEYOND_BEEBOX)
    assert len(cases) > 100
    return {
        name: case["log"]
        for name, case in cases.items()
        if case["notes"] != plain[name]["notes"] or any(each["errno"] for each in case["program"])
    }


@pytest.mark.parametrize(
    ("isa", "mitigation"),
    [("arm64", "beebox"), ("x86_64", "beebox"), ("arm64", "beebox-rc"), ("x86_64", "beebox-basic")],
)
def test_so_are_those_of_what_the_paper_lacks(isa, mitigation):
    """The code that copies a context is the same on both ISAs, so each tries one way of it."""
    others = other_results(isa, run_beyond_beebox(isa, mitigation))
    assert "offset 168 of struct __sk_buff" in others.pop("tc/socket")[0]
    assert others == {}


@both_isas
def test_a_tc_program_gets_a_copy_only_if_it_needs_one(isa):
    cases = run_beyond_beebox(isa, "beebox")
    variants = {name: cases[name]["program"][0]["sandbox"] for name in TC_VARIANTS}
    assert variants == TC_VARIANTS


def test_clean_pointers_are_refused_to_it_with_the_reason():
    cases = run("arm64", "beebox-cp", "tc")
    refused = {name for name in TC_VARIANTS if cases[name]["program"][0]["errno"]}
    assert refused == {name for name, variant in TC_VARIANTS.items() if variant != "beebox-cp"}
    assert "it writes to it" in cases["tc/context/mark"].one("log")
    assert "it accesses the packet directly" in cases["tc/long_packet"].one("log")


@both_isas
def test_the_cases_reach_what_they_aim_at(isa):
    plain = run(isa, "none", USUAL)
    programs = [program for case in plain.values() for program in case["program"]]
    assert {(program["errno"], program["sandbox"]) for program in programs} == {(0, "off")}
    for error in (errno.E2BIG, errno.EEXIST, errno.ENOENT, errno.EINVAL):
        assert plain["operations/hash/0"].one("errors") >> error & 1
    head = plain["head_of_packet"]
    assert (head["linear"], head["paged"]) == ([0], [-errno.EFAULT])
    assert plain["xdp/loopback"]["arrived"] == [8]
    assert len(plain["subprograms/0"]["function"]) == 8


@both_isas
def test_a_batch_cannot_look_up_and_delete(isa):
    assert run(isa, "none", USUAL)["batches/hash"].one("lookup_and_delete") == errno.ENOENT
    assert run(isa, "beebox", USUAL)["batches/hash"].one("lookup_and_delete") == ENOTSUPP


@both_isas
@every_variant
def test_what_is_not_ported_is_refused_by_name(isa, mitigation):
    cases, plain = run_variant(isa, mitigation), run(isa, "none", USUAL)
    words = {"kfunc": "kernel function|kfunc", "socket_pointer": "offset 168 of struct __sk_buff"}
    words["socket_into_map"] = "sockmap|offset 168|sched_cls|TC"
    unnamed = {}
    for name, case in cases.items():
        if not name.startswith("refusal/"):
            continue
        subject = name.rpartition("/")[2]
        # Without BTF, this kernel takes no kfunc under any mitigation.
        assert (plain[name].one("errno") == 0) == (subject != "kfunc"), name
        # Not in the listing of the program, which the log starts with.
        message = case.one("log").partition("BeeBox")[2] or "kfunc" * (subject == "kfunc")
        if not (case.one("errno") and re.search(words.get(subject, subject), message, re.I)):
            unnamed[name] = case.one("log")
    assert unnamed == {}


@both_isas
@pytest.mark.parametrize("mitigation", ["beebox-basic", "beebox"])
def test_linuxs_own_tests_of_classic_filters_pass(tmp_path, isa, mitigation):
    """The module's eBPF programs go past the verifier, so only its classic ones are in a box."""
    words = ["module=test_bpf.ko test_suite=test_bpf test_range=0,120"]
    module = build_kernel(isa).modules["test_bpf"]
    job = exec_job(isa, compile_program(isa, "selftest"), words, [module])
    result = boot(isa, mitigation, job, tmp_path, more_args="loglevel=7")
    assert "Summary: 121 PASSED, 0 FAILED" in result.console, result.console[-4000:]
