"""Pointer authentication, LDTR, UAO, E0PD and BTI, by programs that run without a kernel.

WRONGPATH_TEST_SEED gives the random instructions another seed.
"""

import functools
import hashlib
import os
import re

import pytest

from direct_boot import boot_in
from places import TESTS
from wrongpath.catalogue.machines import load_machine
from wrongpath.model import settings
from wrongpath.support import tools

pytestmark = pytest.mark.guest

SOURCES = TESTS / "programs" / "arm64" / "el1"
SEED = os.environ.get("WRONGPATH_TEST_SEED", "1")
QEMU_7_2_ON_SEED_1 = "7ca1188dc51b97352820b1566131cb48835941f13b54cd28fb4a2a7145992d5c"
SAME_FEATURES = "apa=1 e0pd=1"
CORES = {
    "functional": (False, {}),
    "out-of-order": (True, {}),
    "without-csv3": (True, {"core.forward_on_fault": True}),
}


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    @functools.cache
    def build(name, seed="1"):
        path = tmp_path_factory.mktemp("el1") / name
        compiler = tools.require("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu")
        flags = "-O1 -Wall -Werror -march=armv8.5-a -mgeneral-regs-only -mstrict-align -fno-pie"
        link = "-ffreestanding -nostdlib -static -Wl,-N,--section-start=.init=0x40200000"
        options = [*flags.split(), *link.split(), "-Wl,--build-id=none", f"-DSEED={seed}"]
        tools.run([compiler, *options, SOURCES / "start.S", SOURCES / f"{name}.c", "-o", path])
        objcopy = tools.require("aarch64-linux-gnu-objcopy", "gcc-aarch64-linux-gnu")
        tools.run([objcopy, "-O", "binary", path])
        return path

    return build


def on_the_engine(image, detailed, keys):
    return console(image, detailed, *keys.items())


@functools.cache
def console(image, detailed, *keys):
    machine = settings.resolve(load_machine("m1"), dict(keys))
    options = ["--max-instructions", "100000000", *(["--detailed"] if detailed else [])]
    assert boot_in(image.parent, machine, image, *options)["stop"] == "exit"
    return [line.strip() for line in image.with_name("console.log").read_text().splitlines()]


@functools.cache
def on_qemu(image):
    qemu = tools.require("qemu-system-aarch64", "qemu-system-arm")
    board = ["-nodefaults", "-machine", "virt", "-cpu", "max,sve=off", "-display", "none"]
    text = tools.run([qemu, *board, "-nic", "none", "-serial", "stdio", "-kernel", image])
    return [line.strip() for line in text.splitlines()]


@pytest.mark.parametrize("core", CORES)
def test_random_instructions_agree_with_qemu(image, core):
    expected = on_qemu(image("random", SEED))
    if expected[0] != SAME_FEATURES:
        pytest.skip(f"this QEMU has {expected[0]}, and the engine {SAME_FEATURES}")
    found = on_the_engine(image("random", SEED), *CORES[core])
    for right, line in zip(expected, found, strict=True):
        assert line == right


@pytest.mark.parametrize("core", CORES)
def test_random_instructions_agree_with_a_recording_of_qemu(image, core):
    """Later QEMUs have FEAT_PAuth2. After a change to random.c, record it anew on QEMU 7.2."""
    text = "\n".join(on_the_engine(image("random"), *CORES[core]))
    assert hashlib.sha256(text.encode()).hexdigest() == QEMU_7_2_ON_SEED_1


def test_the_random_instructions_both_succeed_and_fail(image):
    text = "\n".join(on_the_engine(image("random"), *CORES["functional"]))
    seen = set(re.findall(r"^(\w+) word=\w+ esr=(\w+)", text, re.M))
    done, landed = "56000000", "56000001"
    for group, syndromes in {
        "ldtr": (done, "96000004", "92000004", "9600000d"),
        "sttr": (done, "96000044", "9600004d"),
        "ldra": (done, "96000004"),
        "branch": (landed, "86000004", "82000004"),
        "eret": (landed, "86000004", "2000000"),
    }.items():
        assert {(group, syndrome) for syndrome in syndromes} <= seen


@pytest.mark.parametrize("detailed", [False, True])
def test_branch_targets_and_system_instructions_agree_with_qemu(image, detailed):
    expected = on_qemu(image("landings"))
    assert {"36000001", "36000002", "36000003"} < set(re.findall(r"esr=(\w+)", str(expected)))
    found = on_the_engine(image("landings"), detailed, {"features.bti": True})
    for right, line in zip(expected, found, strict=True):
        assert line == right


def cycles_each(image, keys):
    (line,) = on_the_engine(image("costs"), True, {"timer.counter_mhz": 3200} | keys)
    return {name: round(int(ticks, 16) / 1000) for name, ticks in re.findall(r"(\w+)=(\w+)", line)}


def test_m1_is_fitted_to_the_latencies_in_hives_paper(image):
    assert cycles_each(image, {}) == {"pacda": 7, "autda": 7, "e0pd": 48, "ttbr": 30}


@pytest.mark.parametrize(
    ("key", "operations"),
    [
        ("pac_latency_cycles", ["pacda", "autda"]),
        ("tcr_write_cycles", ["e0pd"]),
        ("ttbr_write_cycles", ["ttbr"]),
    ],
)
def test_a_cost_key_moves_just_its_own_operations(image, key, operations):
    plain = cycles_each(image, {})
    slower = cycles_each(image, {f"arm64.{key}": getattr(load_machine("m1").arm64, key) + 9})
    assert slower == plain | {name: plain[name] + 9 for name in operations}


def test_e0pd_can_be_taken_away(image):
    lines = on_the_engine(image("random"), False, {"features.e0pd": False})
    assert lines[0] == "apa=1 e0pd=0"
    barred_fetch = re.compile(r"generic \S+ esr=82000004")
    assert not any(map(barred_fetch.match, lines))
    assert any(map(barred_fetch.match, on_the_engine(image("random"), False, {})))
