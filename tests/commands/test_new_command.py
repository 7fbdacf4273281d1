"""A command is one folder: examples/own/density, copied into a copy of the package."""

import csv
import json
import os
import shutil
import subprocess
import sys

import pytest

from wrongpath.support.paths import data_root

pytestmark = pytest.mark.guest

API = """
from wrongpath import api
frame = api.density(api.Experiment(mitigations=["lpm-fence"]), ["stack"], per=50)
print(frame["barriers"][0])
"""
SWEEP = """
mitigations = ["none", "lpm-fence"]
[[density]]
workloads = "stack"
per = 10
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    root = tmp_path_factory.mktemp("checkout")
    for each in data_root().iterdir():
        if each.name != "src":
            (root / each.name).symlink_to(each)
    shutil.copytree(data_root() / "src", root / "src")
    shutil.copytree(data_root() / "examples/own/density", root / "src/wrongpath/commands/density")
    return root


@pytest.fixture
def python(checkout, tmp_path):
    def run(*words, status=0):
        environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
        done = subprocess.run(
            [sys.executable, *words], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr * bool(status)

    return run


def test_it_works_from_the_command_line_the_api_a_sweep_and_the_report(python, tmp_path):
    command = ("-m", "wrongpath", "density", "stack", "--mitigation", "lpm-fence", "--out", "out")
    (record,) = json.loads(python(*command, "--json"))
    barriers = 100 * record["barriers_v4"] / record["bpf_instructions"]
    assert record["barriers"] == barriers > 0
    assert f"{barriers:.2f}" in python(*command).partition("Barrier density")[2]

    assert float(python("-c", API)) == pytest.approx(barriers / 2)

    (tmp_path / "study.toml").write_text(SWEEP)
    python("-m", "wrongpath", "sweep", "study.toml", "--out", "out")
    python("-m", "wrongpath", "report", "out", "--out", "report", "--against", "out")
    with (tmp_path / "report/density.csv").open() as file:
        found = {(r["mitigation"], r["per"]): float(r["barriers"]) for r in csv.DictReader(file)}
    assert found == {
        ("lpm-fence", "100"): barriers,
        ("none", "10"): 0,
        ("lpm-fence", "10"): pytest.approx(barriers / 10),
    }
    page = (tmp_path / "report/report.html").read_text()
    assert f">{barriers:.2f}<" in page.partition('<h2 id="barrier-density">')[2]
    assert "0 of their 3 results differ" in page


def test_its_options_are_checked_and_documented_everywhere(python, tmp_path):
    refusal = "must be a whole number from 1 to 1,000, not 0"
    assert f"--per {refusal}" in python("-m", "wrongpath", "density", "stack", "--per=0", status=2)
    assert refusal in python("-c", API.replace("per=50", "per=0"), status=1)
    (tmp_path / "study.toml").write_text(SWEEP.replace("10", "0"))
    assert f"line 5: per {refusal}" in python("-m", "wrongpath", "sweep", "study.toml", status=2)

    blocks = ("commands", "parts", "functions", "fields")
    page = "".join(f"<!-- generated {name} -->\n<!-- end -->\n" for name in blocks)
    reference = python("-c", f"from wrongpath.cli.reference import *; print(updated({page!r}))")
    for line in (
        "`--per N`",
        "`[[density]]`",
        "density(experiment, names, per=)",
        "`density` only",
    ):
        assert line in reference


def test_the_package_itself_lacks_it(wrongpath):
    assert "No such command" in wrongpath("density", "stack").stderr
