"""Pointer authentication under Linux, on each engine."""

import pytest

from wrongpath.commands import registry
from wrongpath.model.experiment import Experiment
from wrongpath.support import tools
from wrongpath.toolchain.build import debian_file

pytestmark = pytest.mark.guest

slow = pytest.mark.opt_in("WRONGPATH_TEST_SLOW")


@pytest.fixture(scope="module")
def programs(linux_selftests):
    """Linux's own tests, built from its source."""
    sources = linux_selftests / "arm64" / "pauth"
    compiler = [tools.require("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu"), "-static", "-s"]
    compiler += ["-O2", "-D_GNU_SOURCE", "-march=armv8.3-a", "-mbranch-protection=pac-ret"]
    tools.run([*compiler, "pac.c", "helper.c", "pac_corruptor.S", "-o", "pac"], cwd=sources)
    tools.run([*compiler, "exec_target.c", "helper.c", "-o", "exec_target"], cwd=sources)
    return [sources / "pac", sources / "exec_target"]


@pytest.mark.parametrize(
    ("engine", "fast"),
    [
        ("builtin", True),
        ("builtin", False),
        ("qemu", True),
        pytest.param("gem5", True, marks=[pytest.mark.gem5, slow]),
    ],
)
def test_linuxs_selftests_pass(programs, engine, fast):
    busybox = debian_file("arm64", "busybox-static", "bin/busybox")
    script = ["sh", "-c", "chmod +x pac exec_target; ./pac"]
    experiment = Experiment(machine="m1", engine=engine)
    (record,) = registry.run("exec", experiment, busybox, script, files=programs, fast=fast)
    assert record["status"] != "error", record["error"]
    assert "Totals: pass:7 fail:0 xfail:0 xpass:0 skip:0" in record["stdout"], record["stdout"]
