"""The how-to on adding a predictor, in a copy of the engine."""

import re
import shlex
import shutil
import subprocess

import pytest

from wrongpath import api
from wrongpath.support.errors import BadInput
from wrongpath.support.paths import data_root

pytestmark = pytest.mark.guest


def test_one_file_adds_a_predictor(tmp_path, monkeypatch, wrongpath):
    root = data_root()
    page = (root / "docs/how-to/add-a-predictor.md").read_text()
    copy, *commands = map(shlex.split, re.search(r"```sh\n(.*?)```", page, re.S)[1].splitlines())
    # The built dependencies come along, which spares most of the build.
    shutil.copytree(root / "engine", tmp_path / "engine", ignore=shutil.ignore_patterns("debug"))
    assert copy[0] == "cp"
    shutil.copy(root / copy[1], tmp_path / copy[2])
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=tmp_path / "engine", check=True)
    monkeypatch.setenv("WRONGPATH_ENGINE", str(tmp_path / "engine/target/release/wrongpath-engine"))
    bench, leak = (wrongpath(*words[1:]) for words in commands)
    assert (bench.returncode, "gshare" in bench.stdout) == (0, True), bench.stderr
    assert (leak.returncode, "leaked" in leak.stdout) == (0, True), leak.stderr
    varied = {"branch.predictor": ["tournament", "gshare"], "branch.global_history_bits": [2, 13]}
    rows = api.leak(api.Experiment(mitigations=["none"], vary=varied), ["pht"])
    assert rows["counters.branch_mispredictions"].n_unique() == 4


@pytest.mark.parametrize(
    ("key", "name", "hint"),
    [("branch.predictor", "tage_sc_l", "tage-sc-l"), ("l2.prefetcher", "stride+steam", "stream")],
)
def test_a_name_that_the_engine_lacks_is_refused(key, name, hint):
    with pytest.raises(BadInput, match=f"unknown {key}.*did you mean '{hint}'"):
        api.leak(api.Experiment(set={key: name}), ["pht"])
