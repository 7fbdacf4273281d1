"""The cases that sandboxes are compared on do, under `none`, what they are meant to.

A case that did nothing would give the same results under every sandbox.
"""

import re

import pytest

from sandbox_guest import run

pytestmark = pytest.mark.guest

GROUPS = "tc tracing tail_calls inner_maps tries buffers redirects helpers printing"
# These note errors or other things than a program's output, or a field that is constant here.
STEADY = (
    r".*/(table_rules|creation|too_few_arguments|bad_format|cloned|xdp/fields_only_in_target)"
    r"|tc/context/(vlan_.*|ifindex|tc_index|hash|napi_id|tstamp_type)"
)


def reported(names, key):
    """The different values under a key, over the cases whose names match."""
    cases = run("arm64", "none", GROUPS)
    return {case.one(key) for name, case in cases.items() if re.fullmatch(names, name)}


def test_every_program_loads_and_its_output_varies():
    for name, case in run("arm64", "none", GROUPS).items():
        assert not any(program["errno"] for program in case["program"]), name
        assert case.one("notes")["changes"] > 0, name
        assert case.one("outputs") > 1 or re.fullmatch(STEADY, name), name


@pytest.mark.parametrize(
    ("names", "programs"),
    [
        ("chain", 5),
        ("(variable|constant)_index|(more|less)_stack|.*_in_target|(more|resized)_packet", 2),
        ("empty_slot|out_of_range", 1),
        ("limit(_with_variable_index)?", 1 + 33),
        ("limit_in_subprogram", 2 * (1 + 33)),
        ("from_subprogram.*", 4),
    ],
)
def test_tail_calls_go_as_far_as_they_should(names, programs):
    assert reported(f"tail_call/.*/({names})", "calls") == {programs}


def test_packets_arrive_unless_they_are_dropped():
    assert reported("tc/(ingress|egress|cloned)", "arrived") == {4}
    assert reported("redirect/.*/round_trip", "arrived") == {6}


def test_buffers_deliver_some_records_and_lose_others():
    records = reported("(ring|perf)/.*/(reserve|output_from_.*|from_.*|with_packet)", "records")
    assert 10 < min(records) <= max(records) < 40


def test_what_is_printed_is_read_back():
    assert reported("printing/.*/(?!bad_format|snprintf).*", "lines") == {4}


def test_a_program_reads_the_string_in_a_tracepoints_record():
    case = run("arm64", "none", GROUPS)["tracing/tracepoint/string_in_record"]
    assert case["path"][0] == "/proc/self/exe"


def test_lookups_find_prefixes_and_routes():
    assert min(reported("trie/(ipv.|in_.*)", "found")) > 10
    assert min(reported("helper/.*/fib_lookup", "varied")) > 2
