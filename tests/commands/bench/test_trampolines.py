"""fentry, fexit and fmod_ret programs, and the kernel variant that they need."""

import pytest

from places import TESTS
from wrongpath import api
from wrongpath.jobs.attachments import Finder
from wrongpath.jobs.inputs import Inputs

pytestmark = pytest.mark.guest

TRAMPOLINES = TESTS / "programs/bpf/trampolines.c"
PROGRAMS = ("enters", "leaves", "modifies")
SANDBOXES = {"beebox": "BeeBox", "safebpf-sfi": "SafeBPF", "hive": "HIVE"}
slow = pytest.mark.opt_in("WRONGPATH_TEST_SLOW")


def attached(mitigations, programs, attach=(TRAMPOLINES,)):
    experiment = api.Experiment(mitigations=mitigations)
    return api.bench(experiment, ["udp-rr"], attach=attach, program=programs, runs=16).to_dicts()


def test_every_sandbox_refuses_them_since_a_trampoline_would_not_enter_it():
    experiment = api.Experiment(mitigations=["none", *SANDBOXES])
    rows = api.verify(experiment, [TRAMPOLINES]).to_dicts()
    found = {(row["mitigation"], row["program"]): row for row in rows}
    for program in PROGRAMS:
        assert found["none", program]["accepted"]
        for sandbox, name in SANDBOXES.items():
            row = found[sandbox, program]
            assert (row["status"], row["cause"]) == ("rejected", "sandbox")
            assert row["reason"].startswith(name)


def test_only_an_attachment_that_has_one_gets_the_variant(tmp_path):
    (tmp_path / "mine.c").write_text(
        '#include "workload.h"\n'
        'SEC("fexit/vfs_read") int leaves(void *context) { return 0; }\n'
        'SEC("kprobe/vfs_read") int probes(void *context) { return 0; }\n'
    )
    variants = [
        Finder("arm64", inputs=Inputs(program=program)).find(words).kernel_variant
        for words, program in (
            (tmp_path / "mine.c", None),
            (tmp_path / "mine.c", "probes"),
            (f"checksum+{tmp_path / 'mine.c'}", None),
        )
    ]
    assert variants == ["tracer", "lab", "tracer"]


@slow
def test_they_have_a_cost_on_a_kernel_that_the_baseline_shares():
    plain, fenced, *usual = attached(["none", "lpm-fence"], "enters,leaves", [TRAMPOLINES, "none"])
    for row in (plain, fenced):
        assert (row["error"], row["kernel_variant"]) == (None, "tracer")
        assert row["bpf_runs_per_run"] == 4
        assert row["cycles_per_run"] > row["unattached_cycles_per_run"]
        assert any("use the tracer variant" in note for note in row["approximations"])
    assert (plain["barriers_per_run"], fenced["barriers_per_run"]) == (0, 2)
    assert fenced["baseline_cycles_per_run"] == plain["cycles_per_run"]
    assert [row["kernel_variant"] for row in usual] == ["lab", "lab"]
    assert usual[0]["hashes"]["kernel"] != plain["hashes"]["kernel"]
    assert usual[0]["instructions_per_run"] < plain["instructions_per_run"]


@slow
def test_externs_have_the_variants_options():
    (row,) = attached(["none"], "modifies,asks")
    assert (row["error"], row["bpf_runs_per_run"]) == (None, 2)


@slow
def test_the_sandboxes_refuse_them_there_too():
    rows = attached(list(SANDBOXES), "enters")
    assert [(row["status"], row["cause"]) for row in rows] == [("rejected", "sandbox")] * 3
