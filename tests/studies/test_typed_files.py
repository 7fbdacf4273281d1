"""Machine and sweep files as people type them."""

import pytest

from wrongpath.catalogue.machines import load_machine
from wrongpath.studies.sweep import file, study
from wrongpath.support import quantities
from wrongpath.support.errors import BadInput
from wrongpath.support.paths import data_root

MACHINE = 'extends = "skylake"\n\n[core]\nrob_entries = 96\n\n[l1d]\nsize_kib = 64\n'
SWEEP = 'machines = ["skylake"]\n\n[[leak]]\npocs = ["pht"]\nvary.l1d.size_kib = [32, 64]\n'
SPELLINGS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "capitals": lambda text: text.upper().encode(),
    "units": lambda text: text.replace("64", '"64KiB"').encode(),
    "hyphens": lambda text: text.replace("_", "-").encode(),
}


@pytest.fixture
def write(tmp_path):
    def to_file(content, name="mine.toml"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return to_file


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_mean_the_same(write, spell):
    machine = load_machine(write(spell(MACHINE)))
    assert (machine.name, machine.core.rob_entries, machine.l1d.size_kib) == ("mine", 96, 64)
    assert machine.l2 == load_machine("skylake").l2
    assert file.read(write(spell(SWEEP))).parts == file.read(write(SWEEP)).parts


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rob_entries", "rob_entrys", r"line 4: .*did you mean 'core.rob_entries'"),
        ("64", "64KiB", r"line 7.*needs quotes"),
        ("64", '"64 MHz"', r"line 7: l1d.size_kib takes a whole number"),
        ("64", '"100B"', r"line 7: .*whole number of kib"),
        ("size_kib = 64", "ways = 8\nsize_kib = 33", r"line 6: l1d: "),
        ("96", "1", r"line 4: core.rob_entries"),
        ('"skylake"', '"skylak"', r"line 1: unknown machine"),
        ('"skylake"', '"mine.toml"', "in a circle"),
        ("[l1d]", "[Core]\nROB_entries = 3\n[l1d]", "given twice"),
    ],
)
def test_a_fault_in_a_machine_names_its_line(write, old, new, message):
    with pytest.raises(BadInput, match=message):
        load_machine(write(MACHINE.replace(old, new)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"pht"', '"pth"', r"line 4: unknown PoC 'pth'"),
        ("pocs", "poks", r"line 4: unknown key 'poks'; did you mean 'pocs'"),
        ("[32, 64]", '"64..32"', r"line 5: .*never reaches"),
        ("[32, 64]", '"32..100 times 2"', r"line 5: .*would stop at 64"),
        ("[[leak]]", '[[smallest]]\nkey = "l1d.size_kib"', r"line 6: .*is searched"),
        ("[[leak]]", "[slurm]\nruns_per_task = 0\n[[leak]]", r"line 4: runs_per_task must be"),
        ("[[leak]]", '[[smallest]]\nvalues = 8\nkey = "core.nope"', r"line 5: unknown key"),
        ('[[leak]]\npocs = ["pht"]', '[[bench]]\nsampled = true\nmode = "cold"', "line 5: cold"),
        (
            '[[leak]]\npocs = ["pht"]',
            "[[exec]]\narguments = []",
            "line 3: .* needs the key program",
        ),
        ("[32, 64]", "[]", r"line 5: .*empty"),
        ("vary.", "set.", r"line 5: .*belongs under vary"),
        ("[[leak]]", "[[leek]]", r"line 3: unknown key 'leek'; did you mean 'leak'"),
        ("pocs", 'mitigations = ["hive"]\npocs', r"line 4: hive exists for arm64"),
        ("pocs", 'seeds = "1..9999"\npocs', "points; the limit is"),
        ("[[leak]]", "[[smallest]]", "needs the values"),
        ("machines", "format = 2\nmachines", "line 1: this version reads format 1"),
    ],
)
def test_a_fault_in_a_sweep_names_its_line_before_anything_is_built(
    write, empty_cache, old, new, message
):
    with pytest.raises(BadInput, match=message):
        study.run(write(SWEEP.replace(old, new)), study.How())
    assert not empty_cache.exists()


def test_ranges_hold_both_ends():
    assert quantities.numbers("core.width", "2..4") == [2, 3, 4]
    assert quantities.numbers("core.fence_latency_cycles", "0..80 step 40") == [0, 40, 80]
    assert quantities.numbers("core.width", "2..8\xa0times\xa02") == [2, 4, 8]
    assert quantities.numbers("l2.size_kib", "512KiB..2MiB times 2") == [512, 1024, 2048]


def test_a_part_s_keys_win_over_the_file_s(write):
    text = "set.core.width = 2\nset.l1d.size_kib = 16\n" + SWEEP
    (part,) = file.read(write(text)).parts
    assert part.values["set"] == {"core.width": 2}
    assert part.values["vary"] == {"l1d.size_kib": [32, 64]}


def test_scaled_queues_follow_the_extended_machine():
    small, preset = load_machine(data_root() / "examples/own/small.toml"), load_machine("armv85")
    assert small.core.lq_entries == pytest.approx(
        preset.core.lq_entries * 96 / preset.core.rob_entries, abs=0.5
    )
