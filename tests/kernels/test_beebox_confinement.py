"""The JIT's output and the SU helpers reach only the box, on any path. See tests/confinement."""

import dataclasses
import functools
import re

import pytest

from confinement import Kernel, check, check_helper
from sandbox_guest import (
    ATOMICS_AND_BARRIERS,
    BEYOND_BEEBOX,
    BLINDED,
    OLD_CORE,
    USUAL,
    VARIANTS,
    boot,
    both_isas,
    run,
    run_beyond_beebox,
    run_variant,
)
from wrongpath.catalogue.pocs import load_poc
from wrongpath.catalogue.workloads import load_workload
from wrongpath.commands.bench.programs.job import bench_job, read_bench
from wrongpath.commands.leak.job import leak_job, read_leak
from wrongpath.kernel.build import build_kernel

pytestmark = pytest.mark.guest

POCS = ("pht", "pht-type", "pht-helper", "stl", "stl-helper")


@functools.cache
def kernel_of(isa):
    return Kernel(build_kernel(isa).vmlinux)


def check_program(isa, functions, sandbox):
    # Unless it is copied, the context is the kernel's own.
    clean = sandbox in ("beebox-cp", "off")
    return check(kernel_of(isa), list(functions), clean_context=clean)


def check_cases(isa, cases):
    """A report for each program that was loaded, by the name of its case and its number there."""
    reports = {}
    for name, case in cases.items():
        functions = iter(case["function"])
        for number, program in enumerate(case["program"]):
            own = [next(functions) for _ in range(program["functions"])]
            if own:
                reports[name, number] = check_program(isa, own, program["sandbox"])
    return reports


@functools.cache
def usual_reports(isa, mitigation):
    return check_cases(isa, run_variant(isa, mitigation))


@functools.cache
def further_reports(isa):
    return check_cases(isa, run_beyond_beebox(isa, "beebox"))


def findings(reports):
    """Each kind once, with a program that has it."""
    kinds = {}
    for program, report in reports.items():
        for finding in report.findings:
            in_program = finding.startswith("program")
            kinds.setdefault(finding.partition(": ")[2] if in_program else finding, program)
    return kinds


@both_isas
@pytest.mark.parametrize("mitigation", VARIANTS)
def test_no_access_leaves_the_box(isa, mitigation):
    reports = usual_reports(isa, mitigation)
    assert findings(reports) == {}
    assert sum(report.confined for report in reports.values()) > 200


@both_isas
def test_nor_in_what_the_paper_lacks(isa):
    """Each program of a chain of tail calls is entered afresh, and so is checked by itself."""
    reports = further_reports(isa)
    assert findings(reports) == {}
    trusted = {name for report in reports.values() for name in report.trusted}
    own = ("tail_call", "nested_tail_call", "change", "read", "lookup", "ringbuf_submit")
    assert {f"beebox_st_{name}" for name in own} | {"bpf_csum_diff"} <= trusted


@both_isas
def test_nor_with_blinded_constants(isa):
    assert findings(check_cases(isa, run(isa, "beebox", BLINDED))) == {}


def test_nor_on_a_core_without_lse_atomics_or_sb():
    cases = run("arm64", "beebox", ATOMICS_AND_BARRIERS, OLD_CORE)
    assert findings(check_cases("arm64", cases)) == {}


@both_isas
def test_every_su_helper_is_checked(isa):
    reports = [
        report
        for name in ("beebox-basic", "beebox")
        for report in usual_reports(isa, name).values()
    ]
    reports += further_reports(isa).values()
    # No case calls this one.
    addresses = {name: address for address, name in kernel_of(isa).functions.items()}
    reports.append(check_helper(kernel_of(isa), addresses["beebox_su_map_lookup_percpu_elem"]))
    assert reports[-1].findings == set()
    helpers = {name for name in kernel_of(isa).functions.values() if name.startswith("beebox_su_")}
    assert len(helpers) > 15
    assert helpers - {name for report in reports for name in report.followed} == set()
    assert "bpf_skb_load_bytes" in {name for report in reports for name in report.trusted}


@both_isas
def test_a_program_has_its_users_base(isa):
    reports, cases = usual_reports(isa, "beebox"), run(isa, "beebox", USUAL)
    for number, (values, _) in enumerate(cases["users/layout"]["values"]):
        assert reports["users/layout", number].bases == {values >> 32 << 32}


@both_isas
@pytest.mark.parametrize("knock_out", [False, True], ids=["none", "knock-out"])
def test_unprotected_programs_are_flagged(isa, knock_out):
    """Those with a pointer or an index from memory. A constant one is safe without truncation."""
    cases = run(isa, "beebox", USUAL, knock_out=True) if knock_out else run(isa, "none", USUAL)
    wanted = re.compile(
        r"access/.*(array|hash)|ld_ind/.|xdp/far_write|planted_helper|classic/random/."
    )
    reports = check_cases(isa, {name: cases[name] for name in filter(wanted.fullmatch, cases)})
    assert len(reports) == 21
    assert [key for key, report in reports.items() if not report.findings] == []


@both_isas
@pytest.mark.parametrize("knock_out", [False, True], ids=["none", "knock-out"])
def test_so_are_those_that_the_paper_lacks(isa, knock_out):
    words = "code tc tail_calls tries inner_maps redirects"
    cases = (
        run(isa, "beebox", words, knock_out=True) if knock_out else run(isa, "none", BEYOND_BEEBOX)
    )
    complaints = {
        "tc/long_packet": "outside the box",
        "trie/ipv4": "outside the box",
        "redirect/devmap/read_entry": "outside the box",
        "tail_call/xdp/variable_index": "no barrier" if knock_out else "jumps indirectly",
    }
    for name, complaint in complaints.items():
        assert complaint in " ".join(findings(check_cases(isa, {name: cases[name]}))), name


@both_isas
@pytest.mark.parametrize("name", [*POCS, "katran:v4-tcp-hit"])
def test_the_pocs_and_katran_stay_in_the_box(tmp_path, isa, name):
    """And are flagged when it is knocked out."""
    if name in POCS:
        job, read = leak_job(isa, load_poc(name), 1, b"x"), read_leak
    else:
        job, read = bench_job(isa, load_workload(name), 1, runs=1), read_bench

    def report(knock_out):
        result = boot(isa, "beebox", job, tmp_path, knock_out=knock_out)
        assert result.stop == "exit", result.console
        program = read(tmp_path).program
        return check_program(isa, map(dataclasses.asdict, program.functions), program.sandbox)

    assert report(False).findings == set()
    assert report(True).findings != set()
