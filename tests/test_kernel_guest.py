"""The kernel on QEMU, through the guest program in kernels/selftest.

The offsets here are instruction numbers in kernels/selftest/programs.c. Each loaded program runs
five times on a packet of 3 bytes and five times on one of 20.
"""

import errno
import functools
import json
import os

import pytest

from wrongpath import guest, tools
from wrongpath.engines.base import Guest, Limits, read_result
from wrongpath.engines.qemu import QemuEngine
from wrongpath.experiment import Experiment
from wrongpath.kernel import boot_args, build_kernel, load_mitigation
from wrongpath.machine import load_machine
from wrongpath.measure import execute
from wrongpath.paths import data_dir

pytestmark = pytest.mark.guest

RUNS = 5
SB, SSBB, DSB, ISB = 0xD50330FF, 0xD503309F, 0xD503379F, 0xD5033FDF
OLD_CORE = {"features.sb": False, "features.ssbs": False}

# What lpm says, where Berrify puts its v1 barriers, and what the program returns.
FENCED = {
    "type_confusion": ("invalid mem access 'scalar'", [7], [0, 100]),
    "type_confusion_privileged": ("invalid mem access 'scalar'", [7], [0, 100]),
    "two_unsafe_loads": ("invalid mem access 'scalar'", [7], [0, 101]),
    "unsafe_dead_code": ("invalid mem access 'scalar'", [], [0, 0]),
    "fenced_store": ("invalid mem access 'scalar'", [9], [0, 100]),
    "helper_writes_stack": ("invalid mem access 'scalar'", [12], [0, 100]),
    "in_subprogram": ("invalid mem access 'scalar'", [12], [0, 100]),
    "backward_jump": ("pointer comparison prohibited", [10], [0, 2]),
    "context_verified_first": ("used with different pointers", [7], [0, 20]),
    "context_verified_last": ("used with different pointers", [8], [0, 20]),
    "store_to_context": ("used with different pointers", [9], [0, 20]),
    "few_branches": ("old state", [4], [10, 10]),
    "mixed_signs": ("mixed signed bounds", [10], [104, 104]),
    "unmaskable_type": ("unsupported alu operation", [4], [3, 20]),
    "two_limits": ("from different maps, paths or scalars", [7], [103, 120]),
    "pointer_or_scalar": ("from different maps, paths or scalars", [9], [0, 0]),
    "out_and_back": ("goes out of range", [4], [110, 110]),
}
HARMLESS = {
    "harmless_misprediction": [0, 100],
    "maskable": [103, 120],
    "spills": [3, 20],
    "array_lookup": [100, 0],
}
UNSAFE = {
    "really_confused": "invalid mem access 'scalar'",
    "context_or_map": "used with different pointers",
    "mixed_signs_out_of_bounds": "min value is negative",
}


@pytest.fixture(scope="module")
def selftest(tmp_path_factory):
    kernels = data_dir("kernels")
    program = tmp_path_factory.mktemp("selftest") / "selftest"
    sources = sorted((kernels / "selftest").glob("*.c"))
    flags = ["-O1", "-Wall", "-Werror", "-static", "-s", f"-I{kernels}/common/include/uapi"]
    tools.run(["aarch64-linux-gnu-gcc", *flags, *sources, "-o", program])
    return program


def parse(stdout):
    return {report["name"]: report for report in map(json.loads, stdout.splitlines())}


@pytest.fixture(scope="module")
def lab(selftest, tmp_path_factory):
    """The selftest's reports by name, and the guest's policy, from the `exec` command."""

    @functools.cache
    def run(mitigation, words="quick", old_core=False, **options):
        out = tmp_path_factory.mktemp("out")
        experiment = Experiment(
            engine="qemu",
            mitigations=[mitigation],
            set=OLD_CORE if old_core else {},
            out=out,
            fresh=True,
            **options,
        )
        [record] = execute.prepare(experiment, selftest, words.split(), fast=True).run()
        assert record["status"] == "ok", record["error"]
        assert record["exit_status"] == 0, record["stderr"]
        folder = out / "runs" / record["run"]
        assert "WARNING" not in read_result(folder).console
        return parse(record["stdout"]) | {"policy": guest.read_exec(folder).system.policy}

    return run


@pytest.fixture
def boot(selftest, tmp_path):
    """Boot with any command line, past the checks that the lab makes first."""

    def run(arguments, words=(), files=(), variant="lab", old_core=False):
        kernel = build_kernel("arm64", variant=variant)
        machine = load_machine("armv85")
        if old_core:
            features = machine.features.model_copy(update={"sb": False, "ssbs": False})
            machine = machine.model_copy(update={"features": features})
        job = tmp_path / "job"
        job.write_bytes(guest.exec_job("arm64", selftest, words, files))
        system = Guest(machine, kernel.image, kernel.vmlinux, arguments)
        QemuEngine("arm64").run(system, None, job, tmp_path, Limits(600), fast=True)
        return read_result(tmp_path)

    return run


def offsets(report, kind):
    assert report["errno"] == 0, report["log"]
    return [barrier["at"] for barrier in report["barriers"] if barrier["kind"] == kind]


def native(report, kind):
    return [barrier["native"] for barrier in report["barriers"] if barrier["kind"] == kind]


def retvals(report, key="runs"):
    assert report["errno"] == 0, report["log"]
    for run in report[key]:
        assert (run["runs"], run["sum"]) == (RUNS, RUNS * run["retval"])
    return [run["retval"] for run in report[key]]


def loaded(reports):
    return {name: each for name, each in reports.items() if name != "policy" and not each["errno"]}


@pytest.mark.parametrize("name", FENCED)
def test_berrify_fences_what_lpm_rejects(lab, name):
    complaint, barriers, results = FENCED[name]
    for mitigation in ("lpm", "lpm-fence"):
        assert lab(mitigation)[name]["errno"] != 0
        assert complaint in lab(mitigation)[name]["log"]
    report = lab("berrify")[name]
    assert offsets(report, "v1") == barriers
    assert native(report, "v1") == [[SB]] * len(barriers)
    assert retvals(report) == retvals(lab("none")[name]) == results


@pytest.mark.parametrize("name", HARMLESS)
def test_berrify_adds_nothing_to_what_lpm_accepts(lab, name):
    report, stock = lab("berrify")[name], lab("lpm")[name]
    assert report["emitted"] == [0, 0]
    assert offsets(report, "v1") == []
    for key in ("pointer_masks", "index_masks"):
        assert report[key] == stock[key]
    assert retvals(report) == retvals(stock) == HARMLESS[name]


@pytest.mark.parametrize("name", UNSAFE)
@pytest.mark.parametrize("mitigation", ["none", "berrify"])
def test_architecturally_unsafe_programs_stay_rejected(lab, mitigation, name):
    assert lab(mitigation)[name]["errno"] != 0
    assert UNSAFE[name] in lab(mitigation)[name]["log"]


def test_variable_stack_access_stays_rejected(lab):
    assert lab("none")["variable_stack"]["errno"] == 0
    for mitigation in ("lpm", "berrify"):
        assert lab(mitigation)["variable_stack"]["errno"] == errno.EACCES
        assert "variable stack access prohibited" in lab(mitigation)["variable_stack"]["log"]


def test_a_barrier_takes_the_place_of_only_its_own_mask(lab):
    assert lab("berrify")["two_limits"]["pointer_masks"] == 0
    assert lab("berrify")["mixed_signs"]["pointer_masks"] == 1


def test_a_store_to_the_context_is_not_taken_for_a_spill(lab):
    assert offsets(lab("berrify")["store_to_context"], "v4") == []


def test_berrify_fences_early_near_the_limits(lab):
    assert lab("lpm", "many_branches")["many_branches"]["errno"] == errno.E2BIG
    reports = lab("berrify", "many_branches many_instructions")
    # The loops' exits are safe, and few_branches gets no barrier there.
    assert offsets(reports["many_branches"], "v1") == [4, 6]
    assert retvals(reports["many_branches"]) == [10000, 10000]
    assert offsets(reports["many_instructions"], "v1") == [4, 1004]
    assert retvals(reports["many_instructions"]) == [510, 510]


@pytest.mark.parametrize(
    ("options", "v4_code", "v1_offsets"),
    [
        ({}, [], [9]),
        ({"barrier": "dsb-isb"}, [], [9]),
        ({"old_core": True}, [SSBB], [9]),
        ({"old_core": True, "barrier": "dsb-isb"}, [DSB, ISB], []),
    ],
)
def test_a_path_ends_at_a_v4_barrier_only_if_that_stops_speculation(
    lab, options, v4_code, v1_offsets
):
    reports = lab("berrify", **options)
    assert offsets(reports["fenced_store"], "v4") == [7]
    assert native(reports["fenced_store"], "v4") == [v4_code]
    assert offsets(reports["fenced_store"], "v1") == v1_offsets
    assert offsets(reports["helper_writes_stack"], "v4") == []
    assert offsets(reports["helper_writes_stack"], "v1") == [12]


@pytest.mark.parametrize(
    ("mitigation", "options", "ssbs", "emitted", "dropped", "code"),
    [
        ("none", {}, False, 0, 0, None),
        ("ssbd", {}, True, 0, 0, None),
        ("lpm", {}, True, 0, 0, None),
        ("lpm", {"old_core": True}, False, 0, 0, None),
        ("lpm-stl", {}, False, 3, 0, [SSBB]),
        ("lpm-fence", {}, False, 3, 0, [SSBB]),
        ("lpm-fence", {"barrier": "sb"}, False, 3, 0, [SB]),
        ("lpm-fence", {"barrier": "dsb-isb"}, False, 3, 0, [DSB, ISB]),
        ("berrify", {}, True, 0, 3, []),
        ("berrify", {"old_core": True}, False, 3, 0, [SSBB]),
    ],
)
def test_v4_defences(lab, mitigation, options, ssbs, emitted, dropped, code):
    reports = lab(mitigation, **options)
    assert reports["policy"].store_bypass_disabled == ssbs
    report = reports["spills"]
    assert (report["emitted"], report["dropped"]) == ([0, emitted], [0, dropped])
    assert offsets(report, "v4") == ([] if code is None else [4, 6, 8])
    assert native(report, "v4") == ([] if code is None else [code] * 3)


def test_a_core_without_sb_gets_dsb_and_isb(lab):
    assert native(lab("berrify", old_core=True)["type_confusion"], "v1") == [[DSB, ISB]]


@pytest.mark.parametrize(
    ("mitigation", "masks"),
    [("none", 0), ("ssbd", 0), ("lpm-stl", 0), ("lpm", 1), ("lpm-fence", 1), ("berrify", 1)],
)
def test_masks_follow_the_v1_defence(lab, mitigation, masks):
    reports = lab(mitigation)
    assert reports["maskable"]["pointer_masks"] == masks
    assert reports["array_lookup"]["index_masks"] == masks
    assert len(reports["maskable"]["rewritten"]) == 8 + 6 * masks


def test_a_stack_has_the_defences_of_both_parts(lab, tmp_path):
    manifest = tmp_path / "masks.toml"
    manifest.write_text(
        'format = 1\nname = "masks"\ndescription = ""\nisas = ["arm64"]\n'
        'v1 = "reject"\nknock_out = "the masks"\n'
    )
    reports = lab(f"{manifest}+lpm-stl")
    assert reports["policy"].mitigation == "masks+lpm-stl"
    assert loaded(reports).keys() == loaded(lab("lpm-fence")).keys()
    assert reports["spills"]["emitted"] == [0, 3]
    assert reports["maskable"]["pointer_masks"] == 1


@pytest.mark.parametrize(
    ("mitigation", "options"),
    [
        ("lpm", {}),
        ("lpm-fence", {}),
        ("ssbd", {}),
        ("berrify", {}),
        ("berrify", {"old_core": True, "barrier": "dsb-isb"}),
    ],
)
def test_a_knock_out_enforces_nothing_and_verifies_the_same(lab, mitigation, options):
    whole, knocked = lab(mitigation, **options), lab(mitigation, **options, knock_out=True)
    assert knocked["policy"].knock_out
    assert not knocked["policy"].store_bypass_disabled
    assert loaded(knocked).keys() == loaded(whole).keys()
    for name, report in loaded(knocked).items():
        assert (report["emitted"], report["pointer_masks"], report["index_masks"]) == ([0, 0], 0, 0)
        for kind in ("v1", "v4"):
            assert offsets(report, kind) == offsets(whole[name], kind)
        assert retvals(report) == retvals(whole[name])
    assert knocked["maskable"]["rewritten"] == lab("none")["maskable"]["rewritten"]


def test_a_counting_copy_counts_the_barriers_that_run(lab):
    def counts(report, key="counted"):
        assert retvals(report, key) == retvals(report)
        return [run["counts"] for run in report[key]]

    assert counts(lab("lpm-fence")["spills"]) == [[0, 2 * RUNS], [0, 3 * RUNS]]
    assert counts(lab("lpm-fence")["spills"], "runs") == [[0, 0], [0, 0]]
    assert counts(lab("berrify")["spills"]) == [[0, 0], [0, 0]]
    assert counts(lab("berrify")["in_subprogram"]) == [[0, 0], [RUNS, 0]]
    assert counts(lab("berrify")["few_branches"]) == [[10 * RUNS, 0]] * 2

    socket = lab("lpm-fence", "driver")["socket"]
    assert (socket["counts"], socket["again"]) == ([0, 4 * 3], [0, 0])


def test_barriers_are_counted_when_constants_are_blinded(lab):
    report = lab("lpm-fence", "harden spills")["spills"]
    assert report["emitted"] == [0, 3]
    assert offsets(report, "v4") == [-1] * 3
    assert report["counted"][1]["counts"] == [0, 3 * RUNS]


def chain_length(words):
    """The longest run of register dependences through MOVZ and ADD, the padding's instructions."""
    ready = {}
    for word in words:
        is_add = word >> 21 == 0b10001011000
        assert is_add or word >> 5 == 0xD2800000 >> 5
        sources = [word >> 5 & 31, word >> 16 & 31] if is_add else []
        ready[word & 31] = 1 + max((ready.get(source, 0) for source in sources), default=0)
    return max(ready.values(), default=0)


@pytest.mark.parametrize("cycles", [1, 2, 40, 1024])
def test_padding_is_a_chain_of_that_many_cycles(lab, cycles):
    reports = lab("berrify", f"padding={cycles} fenced_store", old_core=True)
    [[first, *between, last]] = native(reports["fenced_store"], "v1")
    [[ssbb, *after]] = native(reports["fenced_store"], "v4")
    assert (first, last, ssbb) == (DSB, ISB, SSBB)
    assert chain_length(between) == chain_length(after) == cycles
    assert retvals(reports["fenced_store"]) == FENCED["fenced_store"][2]


def test_a_dropped_barrier_is_not_padded(lab):
    assert native(lab("berrify", "padding=40 spills")["spills"], "v4") == [[]] * 3


def test_where_secrets_go(lab):
    reports = lab("lpm-fence", "driver")
    distances = {}
    for name in ("slack", "no_slack", "mappable", "large", "no_map"):
        report = reports[name]
        assert report["secret"] % 64 == 0
        assert report["values"] == report["map_values"]
        assert report["in_slack"] == (name in ("slack", "large"))
        distances[name] = report["secret"] - report["values"]
    assert 0 <= distances["slack"] - (2 * 1024 + 128) < 64
    assert 0 <= distances["large"] - 64 * 4096 < 64
    assert distances["no_slack"] >= 2 * 1024
    assert 4096 <= distances["mappable"] < 1 << 30
    assert reports["no_map"]["values"] == 0


def test_a_cold_run(lab):
    assert lab("lpm-fence", "driver")["cold"] == {"name": "cold", "sum": 3 * 120, "runs": 3}


def test_the_driver_refuses_bad_requests(lab):
    assert lab("lpm-fence", "driver")["errors"] == {
        "name": "errors",
        "open": errno.EACCES,
        "no_secret": errno.ENOENT,
        "padding": errno.E2BIG,
        "long_secret": errno.E2BIG,
        "null_secret": errno.EFAULT,
        "not_a_program": errno.EINVAL,
        "not_a_map": errno.EINVAL,
        "no_runs": errno.EINVAL,
        "many_runs": errno.E2BIG,
        "warm_evict": errno.EINVAL,
        "request": errno.ENOTTY,
    }


@pytest.mark.parametrize(
    ("arguments", "old_core", "words"),
    [
        ("", False, "unknown mitigation"),
        ("mitigation=berify", False, "unknown mitigation"),
        ("mitigation=x v1=reject", False, "go together"),
        ("mitigation=x v1=berify v4=off", False, "unknown v1 defence"),
        ("mitigation=x v1=off v4=fence", False, "unknown v4 defence"),
        ("mitigation=lpm knock_out=maybe", False, "must be 0 or 1"),
        ("mitigation=lpm-fence barrier=none", False, "unknown barrier"),
        ("mitigation=berrify barrier=ssbb", False, "no barrier against Spectre v1"),
        ("mitigation=lpm-fence barrier=sb", True, "has no SB"),
        ("mitigation=ssbd", True, "has no SSBS"),
    ],
)
def test_the_kernel_does_not_boot_unprotected(boot, arguments, old_core, words):
    line = " ".join(f"wrongpath.{argument}" for argument in arguments.split())
    result = boot(f"console=ttyAMA0 quiet {line}", old_core=old_core)
    assert result.stop == "fail"
    assert "Kernel panic" in result.detail
    assert words in result.detail


def test_mitigations_off_contradicts_a_defence(boot):
    result = boot(boot_args(load_mitigation("lpm"), "arm64") + " mitigations=off")
    assert result.stop == "fail"
    assert "mitigations=off contradicts it" in result.detail


def test_linuxs_own_jit_tests_pass(boot):
    module = build_kernel("arm64").modules["test_bpf"]
    arguments = boot_args(load_mitigation("berrify"), "arm64") + " loglevel=7"
    words = ["module=test_bpf.ko test_suite=test_bpf test_range=0,300"]
    result = boot(arguments, words, [module])
    assert "Summary: 301 PASSED, 0 FAILED" in result.console
    assert parse(guest.read_exec(result.folder).stdout)["module"]["errno"] == 0


@pytest.mark.skipif(
    not os.environ.get("WRONGPATH_TEST_UNPATCHED"),
    reason="builds a second kernel; set WRONGPATH_TEST_UNPATCHED=1",
)
def test_lpm_is_what_unpatched_linux_does_to_unprivileged_programs(lab, boot):
    result = boot(boot_args(load_mitigation("lpm"), "arm64"), ["quick"], variant="unpatched")
    observed = guest.read_exec(result.folder)
    assert observed.system.policy is None
    privileged = {"type_confusion_privileged", "in_subprogram", "variable_stack", "few_branches"}
    stock = parse(observed.stdout)
    assert loaded(stock).keys() == HARMLESS.keys() | privileged
    for name, report in stock.items():
        ours = lab("none" if name in privileged else "lpm")[name]
        assert (report["errno"], report.get("rewritten")) == (ours["errno"], ours.get("rewritten"))
