import os
import subprocess
import sys
from pathlib import Path

import pytest

from wrongpath.catalogue.machines import load_machine
from wrongpath.commands.bench import costing
from wrongpath.kernel.base import find_base
from wrongpath.model.isa import ISAS
from wrongpath.support import tools

PROGRAMS = Path(__file__).parent / "programs"
MARCH = {"arm64": "armv8.5-a+memtag", "x86_64": "x86-64"}


def pytest_runtest_setup(item):
    if item.get_closest_marker("gem5") and not os.environ.get("WRONGPATH_GEM5"):
        pytest.skip("needs gem5: set WRONGPATH_GEM5 to its binary")
    for variable in (mark.args[0] for mark in item.iter_markers("opt_in")):
        if os.environ.get(variable) != "1":
            pytest.skip(f"takes minutes: set {variable}=1")


@pytest.fixture(autouse=True, scope="session")
def one_layout():
    """For speed. A command in a process of its own still has the default."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(costing, "DEFAULT_LAYOUTS", dict.fromkeys(costing.DEFAULT_LAYOUTS, 1))
        yield


@pytest.fixture(params=["builtin", pytest.param("gem5", marks=pytest.mark.gem5)])
def timed_engine(request):
    return request.param


@pytest.fixture(params=["armv85", "skylake"])
def machine(request):
    return request.param


@pytest.fixture
def isa(machine):
    return load_machine(machine).isa


@pytest.fixture
def fenced(machine):
    """The mitigation that is Linux's own, with store-bypass barriers."""
    return {"armv85": "lpm-fence", "skylake": "lpm"}[machine]


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    monkeypatch.setenv("WRONGPATH_CACHE", str(folder))
    return folder


@pytest.fixture
def wrongpath(tmp_path):
    """Runs the command line in a process of its own, in an empty folder."""

    def run(*words):
        argv = [sys.executable, "-m", "wrongpath", *map(str, words)]
        done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def linux_selftests(tmp_path_factory):
    """The parts of Linux's tools/testing/selftests that tests build."""
    folder = tmp_path_factory.mktemp("selftests")
    names = ("arm64/mte", "arm64/pauth", "kselftest.h", "kselftest_harness.h")
    members = [f"*/tools/testing/selftests/{name}" for name in names]
    options = ["--strip-components=4", "--wildcards", "--file", find_base(None).path]
    tools.run(["tar", "--extract", *options, *members], cwd=folder)
    return folder


@pytest.fixture(scope="session")
def guest_program(tmp_path_factory):
    """Compiles tests/programs/NAME.c for the guest."""
    folder = tmp_path_factory.mktemp("programs")

    def build(name, isa="arm64"):
        program = folder / isa / Path(name).name
        if not program.exists():
            program.parent.mkdir(exist_ok=True)
            compiler = tools.require(f"{ISAS[isa].CROSS_COMPILE}gcc", ISAS[isa].COMPILER_PACKAGE)
            flags = ["-O2", "-static", "-s", f"-march={MARCH[isa]}", "-Wall", "-Werror"]
            tools.run([compiler, *flags, PROGRAMS / f"{name}.c", "-o", program])
        return program

    return build
