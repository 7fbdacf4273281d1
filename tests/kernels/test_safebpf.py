"""Programs and maps do under SafeBPF what they do under `none`, or are refused by name.

QEMU runs what needs no MTE. To see where a case differs, run the guest program with
`verbose only=CASE GROUP` under both.
"""

import json

import pytest

from sandbox_guest import OLD_CORE, both_isas, check_nesting, compile_program, run, run_on_two_cpus
from wrongpath.commands import registry
from wrongpath.model.experiment import Experiment

pytestmark = pytest.mark.guest

CONTEXTS = "filters xdp components tc tracing tail_calls"
ALL = (
    f"instructions maps map_rules classic refusals {CONTEXTS} "
    "inner_maps tries buffers redirects helpers printing"
)
XDP_ABORTED, XDP_TX = 0, 3
# Their frames are over the limit.
ABORTED = {"xdp/loopback", "components/large_frame", "tc/jumbo_packet"}
STRAY_MARK = 0x5AFE5AFE


def differences(isa, mitigation, cases):
    plain = run(isa, "none", ALL)
    assert len(cases) > 25
    for name, case in cases.items():
        if name.startswith("refusal/"):
            continue
        if any(program["errno"] for program in case["program"]):
            yield f"{name}: {case['program']} {case['log']}"
        elif {program["sandbox"] for program in case["program"]} - {mitigation.partition("+")[0]}:
            yield f"{name}: {case['program']}"
        elif (case["notes"] == plain[name]["notes"]) == (name in ABORTED):
            yield f"{name}: other results"


@both_isas
@pytest.mark.parametrize(
    ("mitigation", "words"), [("safebpf-sfi", ALL), ("safebpf-sfi-full", CONTEXTS)]
)
def test_results_with_masks_are_those_of_none(isa, mitigation, words):
    assert list(differences(isa, mitigation, run(isa, mitigation, words))) == []


@both_isas
def test_results_are_the_same_with_blinded_constants(isa):
    cases = run(isa, "safebpf-sfi", "harden instructions map_rules classic components tail_calls")
    assert list(differences(isa, "safebpf-sfi", cases)) == []


def test_results_with_analogs_are_the_same_on_a_core_without_lse_atomics():
    cases = run("arm64", "safebpf-analog", "instructions components tc", OLD_CORE)
    assert list(differences("arm64", "safebpf-analog", cases)) == []


@pytest.mark.parametrize(
    ("mitigation", "words"),
    [("safebpf-mte", ALL), ("safebpf-mte-min", f"classic {CONTEXTS} redirects")],
)
def test_results_with_tags_are_those_of_none(mitigation, words):
    cases = run("arm64", mitigation, words, engine="builtin")
    if mitigation == "safebpf-mte-min":
        # It copies no frame, so it takes any.
        plain = run("arm64", "none", ALL)
        assert all(cases[name]["notes"] == plain[name]["notes"] for name in ABORTED)
        cases = {name: case for name, case in cases.items() if name not in ABORTED}
    assert list(differences("arm64", mitigation, cases)) == []


@pytest.mark.parametrize(
    ("mitigation", "sandbox_bytes"), [("safebpf-mte", 2048 + 4096), ("safebpf-mte-min", 2 * 640)]
)
def test_all_data_has_tags_and_none_keeps_the_sandboxs(mitigation, sandbox_bytes):
    program = compile_program("arm64", "selftest/tags")
    [record] = registry.run("exec", Experiment(mitigations=[mitigation]), program, [], fast=True)
    assert (record["error"], record["exit_status"], record["stderr"]) == (None, 0, "")
    lines = list(map(json.loads, record["stdout"].splitlines()))

    def by_step(wanted):
        return {step: value for step, key, value in lines if key == wanted}

    assert set(by_step("untagged_data_bytes").values()) == {0}
    assert by_step("untagged_code_bytes")["start"] > 0
    tagged = by_step("sandbox_tag_bytes")
    # One CPU has six sandboxes of each size.
    assert tagged["start"] == tagged["pages freed"] == tagged["maps freed"] == 6 * sandbox_bytes
    assert tagged["pages"] == tagged["start"] + 2 * 64 * 1024
    assert tagged["maps"] > tagged["start"] + 8 * 10_000
    assert tagged["probe hit"] == tagged["probe"]
    assert by_step("sum") == {"probe hit": sum(range(1, 21))}


@both_isas
def test_the_cases_reach_what_they_aim_at(isa):
    plain, masked = run(isa, "none", ALL), run(isa, "safebpf-sfi", ALL)
    assert masked["components/ring"]["intact"] == [50]
    assert masked["components/socket"]["port"] == [4000]
    assert masked["components/frame"]["last"] == [0x5A]
    assert plain["components/large_frame"]["verdict"] == [XDP_TX]
    assert masked["components/large_frame"]["verdict"] == [XDP_ABORTED]
    assert (plain["xdp/loopback"]["arrived"], masked["xdp/loopback"]["arrived"]) == ([8], [5])


@both_isas
def test_a_reused_sandbox_holds_nothing_of_the_last_program(isa):
    assert run(isa, "none", ALL)["components/reused_stack"].one("left") != 0
    assert run(isa, "safebpf-sfi", ALL)["components/reused_stack"].one("left") == 0


@both_isas
def test_what_is_not_covered_is_refused_by_name(isa):
    cases = run(isa, "safebpf-sfi", ALL)
    for name in ("type/sk_skb", "type/flow_dissector", "helper/sk_lookup_udp", "helper/loop"):
        case = cases[f"refusal/{name}"]
        assert case.one("errno")
        assert name.partition("/")[2] in case.one("log").partition("SafeBPF")[2].lower()
    assert "putting a socket into a map" in cases["refusal/socket_into_map"].one("log")


@pytest.mark.parametrize(
    ("isa", "mitigation", "engine"),
    [
        ("arm64", "safebpf-sfi-full", "qemu"),
        ("x86_64", "safebpf-sfi", "qemu"),
        ("arm64", "safebpf-mte-min", "builtin"),
    ],
)
def test_perf_events_and_typed_tracepoints_get_their_contexts(isa, mitigation, engine):
    cases = run(isa, mitigation, "events", engine=engine)
    assert cases["event/page_faults"]["sample"] == [[1, page, 0xFF] for page in range(4)]
    assert cases["event/typed_arguments"]["argument"] == [1234]
    assert "pointers to the kernel's objects" in cases["event/direct_load"].one("log")


@both_isas
def test_a_program_reaches_all_of_its_maps(isa):
    cases = run(isa, "safebpf-sfi", "reach")
    assert cases["reach/held_values"]["value"] == [*(2 * i + 1 for i in range(11)), 11]
    assert cases["reach/large_array"]["value"] == [[1, 1], [2, 2], [3, 3]]
    assert cases["reach/devices/32"]["result"] == [32]
    assert cases["reach/devices/33"]["result"] == [XDP_ABORTED]


@both_isas
def test_a_stray_store_reaches_only_the_programs_own_inner_maps(isa):
    cases = run(isa, "safebpf-sfi", "reach")
    assert cases["reach/own_inner_map"]["target"] == [STRAY_MARK]
    assert cases["reach/foreign_inner_map"]["target"] == [1]
    unmasked = run(isa, "safebpf-sfi", "only=reach/foreign_inner_map reach", knock_out=True)
    assert unmasked["reach/foreign_inner_map"]["target"] == [STRAY_MARK]


@both_isas
def test_a_record_is_submitted_although_its_header_is_overwritten(isa):
    assert run(isa, "safebpf-sfi", "reach")["reach/ring_header"]["header"] == [[8, STRAY_MARK]]


@both_isas
def test_a_filter_survives_another_in_an_interrupt(isa):
    check_nesting(run(isa, "safebpf-sfi", "nesting"))


@pytest.mark.opt_in("WRONGPATH_TEST_DEBUG")
@both_isas
def test_the_debug_kernel_warns_of_nothing_on_two_cpus(isa):
    cases = run_on_two_cpus(isa, "safebpf-sfi", f"{ALL} nesting", "debug")
    check_nesting(cases)
    assert cases["components/ring"]["intact"] == [50]
