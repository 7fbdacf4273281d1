"""Whole commands: repeating, resuming, the demo, the report and the wheel."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from wrongpath.support import cache, paths
from wrongpath.support.commit import commit

pytestmark = pytest.mark.guest


def records(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def without_host(found):
    return [{k: v for k, v in record.items() if not k.startswith("host_")} for record in found]


@pytest.mark.parametrize("command", ["leak --poc stl", "window --trigger pht", "bench hash"])
def test_two_runs_differ_only_in_host_fields(wrongpath, timed_engine, command):
    words = [*command.split(), "--mitigation", "lpm-fence", "--engine", timed_engine, "--json"]
    first = records(wrongpath(*words, "--jobs", "1"))
    second = records(wrongpath(*words, "--fresh"))
    assert first[0]["host_seconds"] != second[0]["host_seconds"]
    assert without_host(first) == without_host(second)
    for folder in (cache.cache_dir(), paths.data_root()):
        assert f"{folder}/" not in json.dumps(second)


def test_a_record_names_what_made_its_own_job_and_can_be_pinned(wrongpath, tmp_path, monkeypatch):
    (tmp_path / "study.toml").write_text(
        'mitigations = ["none"]\n[[bench]]\nworkloads = ["tiny"]\nlayouts = 1\n'
        '[[leak]]\npocs = ["pht"]\n'
    )
    bench, leak = records(wrongpath("sweep", "study.toml", "--json", "--out", "study"))
    assert set(leak["compilers"]) == {"kernel", "linker", "pahole", "guest"}
    assert "clang version" in bench["compilers"]["bpf"]
    assert leak["packages"]["linux-source-6.12"].startswith(leak["versions"]["kernel"])
    assert "libbpf-dev" in bench["packages"].keys() - leak["packages"].keys()

    leak["compilers"]["guest"] = "gcc 1"
    (tmp_path / "study/records.json").write_text(json.dumps([leak]))
    monkeypatch.setenv("WRONGPATH_PIN", "study")
    (again,) = records(wrongpath("leak", "--poc", "pht", "--mitigation", "none", "--json"))
    (note,) = set(again["approximations"]) - set(leak["approximations"])
    assert note.endswith(f"compilers.guest is {bench['compilers']['guest']}, not gcc 1")


def test_finished_points_are_not_run_again(wrongpath):
    words = ["bench", "tiny", "--mitigation", "none", "--json", "--vary"]
    part = records(wrongpath(*words, "core.width=2"))
    whole = records(wrongpath(*words, "core.width=2,3"))
    assert whole[:1] == part  # The host's seconds too, which no second run would repeat.
    assert whole[1]["settings"] == {"core.width": 3}


def test_the_demo_ends_with_its_tables_and_a_report_that_can_be_made_again(
    wrongpath, tmp_path, machine
):
    done = wrongpath("demo", "--machine", machine)
    assert done.returncode == 0, done.stderr
    for words in ("Leaks", "blocked", "Speculation window", "Cost of one run", "report: "):
        assert words in done.stdout
    out = tmp_path / "wrongpath-out"
    saved = json.loads((out / "records.json").read_text())
    assert {record["command"] for record in saved} == {"leak", "window", "bench"}
    assert all((out / "runs" / record["run"] / "command.txt").is_file() for record in saved)

    assert wrongpath("report", out, "--out", "again").returncode == 0
    assert (tmp_path / "again" / "report.html").read_text() == (out / "report.html").read_text()


def test_a_wheel_runs_leak_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=paths.data_root(), check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert not [name for name in archive.namelist() if name.endswith(".pyc")]
    site = tmp_path / "site"
    install = ["install", "--quiet", "--no-deps", "--no-index", "--target", site, wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)

    def installed(*words):
        environment = os.environ | {"PYTHONPATH": str(site), "WRONGPATH_ENGINE": ""}
        return subprocess.run(
            words, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )

    where = "from wrongpath.support import paths; print(paths.data_root(), paths.engine_binary())"
    assert installed(sys.executable, "-c", where).stdout.count(str(site)) == 2
    words = ["leak", "--poc", "pht", "--mitigation", "none", "--json", "--fresh"]
    (record,) = records(installed(site / "bin" / "wrongpath", *words))
    assert record["verdict"] == "leaked"
    assert record["versions"]["commit"] == commit(paths.data_root())
