"""The JIT's output and the SU helpers reach only the box, on any path. See tests/confinement."""

import dataclasses
import functools
import re

import pytest

from confinement import Kernel, check
from sandbox_guest import (
    ATOMICS_AND_BARRIERS,
    BLINDED,
    OLD_CORE,
    USUAL,
    VARIANTS,
    boot,
    both_isas,
    run,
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
    assert len(reports) == (17 if knock_out else 18)  # BeeBox refuses the lazy hash map.
    assert [key for key, report in reports.items() if not report.findings] == []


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
