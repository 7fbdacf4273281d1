"""Objects load as their own loaders would load them, and a bad program fails alone."""

import re

import pytest

from places import TESTS
from wrongpath import api
from wrongpath.kernel.build import build_kernel
from wrongpath.support import tools
from wrongpath.toolchain.build import build_bpf

pytestmark = pytest.mark.guest

CONVENTIONS, LEGACY, EXTERNS, UNMADE = (
    TESTS / "programs/bpf" / f"{name}.c" for name in ("conventions", "legacy", "externs", "unmade")
)


def verify(file, machine="armv85", **options):
    experiment = api.Experiment(mitigations=["none"], machine=machine)
    return {row["program"]: row for row in api.verify(experiment, [file], **options).to_dicts()}


def bench(file, program=None, machine="armv85", **options):
    experiment = api.Experiment(mitigations=["none"], machine=machine)
    (row,) = api.bench(experiment, [file], program=program, runs=4, **options).to_dicts()
    return row


def failures(rows):
    return {
        name: row["error"] or row["reason"] for name, row in rows.items() if not row["accepted"]
    }


def maps_file(folder, text):
    (folder / "maps.toml").write_text(text)
    return folder / "maps.toml"


def test_ciliums_and_bpf2gos_programs_each_get_a_verdict(machine):
    rows = verify(CONVENTIONS, machine)
    assert (set(rows), failures(rows)) == ({"last", "middle", "entry", "records", "steers"}, {})


@pytest.mark.parametrize(("program", "result"), [("entry", 15), ("records", 7)])
def test_their_tail_calls_and_buffers_work(program, result):
    row = bench(CONVENTIONS, program)
    assert (row["error"], row["retval"]) == (None, result)


@pytest.mark.parametrize("has_types", [True, False])
def test_legacy_maps_load_with_btf_and_without(tmp_path, has_types):
    file, content = tmp_path / "legacy.o", build_bpf("arm64", LEGACY).read_bytes()
    file.write_bytes(content if has_types else content.replace(b".BTF", b".GON"))
    rows = verify(file)
    assert (len(rows), failures(rows), rows["callee"]["program_type"]) == (3, {}, "xdp")
    entries = "[maps]\ntable = [{ key = 9, value = 40 }]\narray = [{ key = 5, value = 2 }]"
    row = bench(file, "entry", maps=maps_file(tmp_path, entries))
    assert (row["error"], row["retval"]) == (None, 42)


def test_an_extern_that_is_missing_fails_only_the_programs_that_use_it():
    rows = verify(EXTERNS)
    causes = {
        "missing_option": "CONFIG_DEMANDED",
        "missing_function": "unheard",
        "not_linked": "undefined",
    }
    assert failures(rows).keys() == causes.keys()
    for program, cause in causes.items():
        assert rows[program]["status"] == "not-loaded"
        assert f"'{cause}'" in rows[program]["error"]
    assert [name for name, row in rows.items() if "CAP_SYSLOG" in row["capabilities"]] == [
        "address",
        "variable",
    ]
    assert "CONFIG_DEMANDED" in bench(EXTERNS, "bad_callee")["error"]


def test_externs_have_the_running_kernels_values(machine, isa):
    kernel = build_kernel(isa)
    hz = int(re.search(r"^CONFIG_HZ=(\d+)", kernel.config.read_text(), re.M)[1])
    assert bench(EXTERNS, "options", machine)["retval"] == 6 << 24 | 12 << 16 | hz << 2 | 2
    symbols = tools.run(["nm", "--no-sort", kernel.vmlinux])
    for program, symbol in (("address", "T vfs_read"), ("variable", "D init_task")):
        address = int(re.search(rf"^(\w+) {symbol}$", symbols, re.M)[1], 16)
        assert bench(EXTERNS, program, machine)["retval"] == address % (1 << 32)


def test_a_map_that_cannot_be_made_fails_only_the_programs_that_use_it():
    rows = verify(UNMADE)
    errors = failures(rows)
    assert {rows[name]["status"] for name in errors} == {"not-loaded"}
    assert errors.keys() == {"reads_huge", "reads_wrong"}
    assert re.search(r"map huge.* 320 MiB .*memory\.size_mib", errors["reads_huge"])
    assert re.search(r"map wrong \(Invalid argument\).* lpm_trie", errors["reads_wrong"])
    assert bench(UNMADE, "reads_small")["retval"] == 2
    assert bench(UNMADE, "reads_huge")["error"] == errors["reads_huge"]


def test_a_sandbox_is_named_as_a_cause_of_such_a_lack_of_memory():
    experiment = api.Experiment(mitigations=["none", "safebpf-sfi"])
    errors = api.verify(experiment, [UNMADE], program="reads_huge")["error"]
    assert ["has a limit of its own" in error for error in errors] == [False, True]


def test_entries_for_such_a_map_fail_only_the_programs_that_use_it(tmp_path):
    entries = maps_file(tmp_path, "maps.huge = [{ key = 1, value = 1 }]")
    assert "memory.size_mib" in bench(UNMADE, "reads_huge", maps=entries)["error"]
    assert bench(UNMADE, "reads_small", maps=entries)["retval"] == 2


def test_verify_takes_sizes_and_variables(tmp_path):
    sized = maps_file(tmp_path, "sizes.huge = 8\nmaps.small = [{ key = 1, value = 1 }]")
    row = verify(UNMADE, program="reads_huge", maps=sized)["reads_huge"]
    assert row["accepted"]
    assert row["inputs"].startswith("maps.toml (")
    assert any("entries and tail calls have no effect" in note for note in row["approximations"])
    unchecked = maps_file(tmp_path, "sizes.huge = 8\nglobals.unchecked = 1")
    other = verify(UNMADE, program="reads_huge", maps=unchecked)["reads_huge"]
    assert "map_value_or_null" in other["reason"]
    assert other["inputs"] != row["inputs"]


@pytest.mark.parametrize("name", ["hash", "corpus"])
def test_verify_takes_no_maps_for_what_has_its_own(tmp_path, name):
    with pytest.raises(api.BadInput, match="--maps is for object and C files"):
        verify(name, maps=maps_file(tmp_path, "sizes.huge = 8"))
