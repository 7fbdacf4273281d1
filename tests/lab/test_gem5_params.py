"""gem5's parameters as settings, and its statistics in records."""

import json

import pytest

from wrongpath import api
from wrongpath.commands.search import preparing
from wrongpath.formats.gem5_stats import read_means
from wrongpath.lab import stand_ins
from wrongpath.lab.plan import make_plan
from wrongpath.model import settings
from wrongpath.model.experiment import Experiment
from wrongpath.model.options import options_of
from wrongpath.studies.sweep import file
from wrongpath.support.errors import BadInput

PREDICTOR = "system.cpu.branchPred"


@pytest.fixture
def plan(tmp_path):
    """On a program that answers `describe` and `check` as a gem5 binary would."""
    answer = json.dumps({"version": "1", "isas": ["arm64"], "approximations": []})
    (binary := tmp_path / "gem5").write_text(f"#!/bin/sh\necho '{answer}'\n")
    binary.chmod(0o755)
    return lambda **options: make_plan(
        Experiment(engine="gem5", gem5=[binary], **options), every_mitigation=False
    )


def test_varied_parameters_reach_the_control_and_share_a_checkpoint(plan):
    given = ["system.cpu.trapLatency=2"]
    made = plan(mitigations=["lpm"], gem5_params=given, vary={PREDICTOR: ["LTAGE()", "TAGE()"]})
    assert [point.undefended().gem5_params for point in made.points] == [
        (*given, f"{PREDICTOR}={name}()") for name in ("LTAGE", "TAGE")
    ]
    assert len({made.checkpoint_key(point) for point in made.points}) == 1


def test_a_comma_in_brackets_stays_in_its_value():
    (flag,) = (option.typed for option in options_of(Experiment) if option.name == "vary")
    assert flag.read(flag, ["system.l2=Cache(assoc=2, mshrs=4), Cache(),[1,2]"]) == {
        "system.l2": ["Cache(assoc=2, mshrs=4)", "Cache()", "[1,2]"]
    }


def test_only_plain_numbers_make_a_range():
    assert settings.parse_values("system.a", ["8..32 times 2", "F(p='../x')"]) == [
        8,
        16,
        32,
        "F(p='../x')",
    ]
    with pytest.raises(BadInput, match="takes no units"):
        settings.parse_values("system.l1d.size", ["16KiB..32KiB times 2"])


def test_a_search_goes_along_a_parameter(tmp_path):
    key = "system.cpu.numROBEntries"
    (path := tmp_path / "sweep.toml").write_text(f'[[smallest]]\nkey = "{key}"\nvalues = ["1KiB"]')
    (part,) = file.read(path).parts
    with pytest.raises(BadInput, match=f"only whole numbers for {key}"):
        preparing.smallest(Experiment(), part.options)


def test_a_sweep_file_keeps_the_case_of_gem5_s_names(tmp_path):
    (path := tmp_path / "sweep.toml").write_text(
        f'[[bench]]\nVary."{PREDICTOR}" = ["LTAGE()"]\nset.Core.Width = 2\n'
        "set.system.cpu.LQEntries = 8"
    )
    (part,) = file.read(path).parts
    assert part.values["vary"] == {PREDICTOR: ["LTAGE()"]}
    assert part.values["set"] == {"core.width": 2, "system.cpu.LQEntries": 8}


@pytest.mark.parametrize(
    "options",
    [{"vary": {PREDICTOR: ["TAGE()"]}}, {"gem5_stats": ["*"]}, {"gem5_params": ["a.b=1"]}],
)
def test_another_engine_refuses_what_is_gem5_s(options):
    with pytest.raises(BadInput, match="no effect on the engine builtin"):
        make_plan(Experiment(**options), every_mitigation=False)


def test_a_parameter_cannot_be_given_twice(plan):
    with pytest.raises(BadInput, match="also set or varied"):
        plan(gem5_params=[f"{PREDICTOR}=TAGE()"], vary={PREDICTOR: ["LTAGE()"]})


@pytest.mark.parametrize(
    ("options", "is_lost"),
    [
        ({"mitigations": ["lpm"]}, True),
        ({"mitigations": ["berrify"]}, True),
        ({"mitigations": ["lpm-fence"]}, False),
        ({"mitigations": ["lpm"], "knock_out": True}, False),
        ({"mitigations": ["lpm"], "set": {"features.ssbs": False}}, False),
    ],
)
def test_ssbs_is_missed_only_where_the_machine_would_use_it(plan, options, is_lost):
    made = plan(**options)
    assert bool(stand_ins.lost_bypass_control(made.points[0], made.engine)) == is_lost


def test_a_statistic_is_its_mean_over_the_record_s_blocks(tmp_path):
    blocks = ["a.x 100", "a.x 2 # (Count)\na.rate nan\na.y::k 4 50% 50%\nb 1", "a.x 4\na.rate 0.5"]
    start = "\n---------- Begin Simulation Statistics ----------\n"
    (tmp_path / "stats.txt").write_text("".join(start + block for block in blocks))
    assert read_means(tmp_path, [2, 3], ["a.*"]) == {"a.x": 3, "a.rate": 0.5, "a.y::k": 2}


@pytest.mark.guest
@pytest.mark.gem5
def test_a_sweep_of_predictors_has_their_statistics_and_names_its_runs(tmp_path):
    experiment = Experiment(
        engine="gem5",
        mitigations=["lpm-fence"],
        vary={PREDICTOR: ["LocalBP()", "BiModeBP()", "LTAGE()"]},
        gem5_stats=["system.cpu.commit.branchMis*", "system.absent"],
        out=tmp_path,
    )
    frame = api.bench(experiment, ["hash"])
    checkpoints = set()
    for row in frame.to_dicts():
        total = row["gem5_stats.system.cpu.commit.branchMispredicts"] * len(row["stats_blocks"])
        assert total == pytest.approx(row["counters.branch_mispredictions"])
        assert any("system.absent matches nothing" in note for note in row["approximations"])
        words = (tmp_path / "runs" / row["baseline_run"] / "command.txt").read_text().split()
        assert any(row[PREDICTOR] in word for word in words)
        checkpoints |= {word for word in words if word.startswith("--checkpoint")}
    assert (len(frame), len(checkpoints)) == (3, 1)
    assert api.report(frame, tmp_path / "page")
