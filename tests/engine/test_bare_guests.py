"""How the built-in engine reports regions and endings, on kernels of a few instructions."""

import pytest

from direct_boot import boot_in
from wrongpath.catalogue.machines import load_machine
from wrongpath.support import tools

LOAD_ADDRESS = 0x4020_0000
HEADER_BYTES = 64
PRELUDE = r"""
    b 1f
    .org 56
    .ascii "ARM\x64"
    .org 64
1:
.macro m5 function, argument
    mov x0, \argument
    dsb sy; isb
    .inst 0xff000110 | \function << 16
    dsb sy; isb
.endm
.macro count_down turns
    mov x1, \turns
1:  subs x1, x1, 1
    b.ne 1b
.endm
"""


@pytest.fixture(params=[[], ["--detailed"]], ids=["functional", "out-of-order"])
def boot(request, tmp_path):
    def run(code):
        (tmp_path / "kernel.s").write_text(PRELUDE + code)
        tools.run(["aarch64-linux-gnu-as", "kernel.s", "-o", "kernel"], cwd=tmp_path)
        tools.run(["aarch64-linux-gnu-objcopy", "-O", "binary", "kernel"], cwd=tmp_path)
        return boot_in(tmp_path, load_machine("armv85"), "kernel", *request.param)

    return run


def test_regions_come_in_order_and_hold_nothing_from_around_them(boot):
    result = boot("""
        count_down 5000
        m5 0x5a, 8; count_down 1000; m5 0x5b, 8
        count_down 5000
        m5 0x5a, 7; count_down 2000; m5 0x5b, 7
        count_down 5000
        m5 0x21, 0
    """)
    short, long = result["regions"]
    assert (result["stop"], short["id"], long["id"]) == ("exit", 8, 7)
    assert 2000 < short["instructions"] == long["instructions"] - 2000 < 2010


def test_a_fault_loop_stops_with_its_first_pc(boot):
    """No memory lies at the vectors, so each later fault is at one of them."""
    result = boot("nop; udf 0\n")
    assert result["stop"] == "fault-loop"
    assert result["detail"].endswith(f"first at {LOAD_ADDRESS + HEADER_BYTES + 4:#x}")
