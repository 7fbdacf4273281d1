"""What a benchmark's records say of their own limits."""

from types import SimpleNamespace

import pytest

from wrongpath.catalogue.machines import load_machine
from wrongpath.commands.bench import notes
from wrongpath.model import settings


def bench_notes(engine, isa, mode, machines=(), patches=(), is_serial=False):
    points = [SimpleNamespace(machine=machine) for machine in machines]
    traits = SimpleNamespace(
        name=engine, timed=engine != "qemu", serialises_register_reads=is_serial
    )
    plan = SimpleNamespace(engine=traits, isa=isa, points=points, patches=patches)
    return "\n".join(notes.bench(plan, mode))


def test_cold_runs_say_where_the_instruction_cache_stays_warm():
    assert "IC IALLU" in bench_notes("gem5", "arm64", "cold")
    assert "L1I" in bench_notes("builtin", "x86_64", "cold")
    assert "L1I" not in bench_notes("builtin", "arm64", "cold")
    assert "L1I" not in bench_notes("gem5", "arm64", "warm")


@pytest.mark.parametrize("size_kib", [0, 4])
def test_cold_runs_say_that_a_tag_cache_stays_warm(size_kib):
    chosen = {"features.mte": True, "mte.tag_cache_size_kib": size_kib}
    machine = settings.resolve(load_machine("armv85"), chosen)
    assert ("tag cache" in bench_notes("builtin", "arm64", "cold", [machine])) == bool(size_kib)


def test_a_timed_patch_says_that_it_shifts_the_kernel():
    assert "--kernel-patch" in bench_notes("builtin", "arm64", "warm", patches={"a": b""})
    assert "--kernel-patch" not in bench_notes("qemu", "arm64", "warm", patches={"a": b""})
    assert "--kernel-patch" not in bench_notes("builtin", "arm64", "warm")


def test_an_engine_that_serialises_mrs_says_that_this_lengthens_its_baseline():
    assert "MRS" in bench_notes("gem5", "arm64", "warm", is_serial=True)
    assert "MRS" not in bench_notes("gem5", "arm64", "warm")
