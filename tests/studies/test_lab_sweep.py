"""Whole studies: resuming, sharing a cache, failing, searching, and on a cluster."""

import json
import random
import re
import subprocess
import sys
import time

import pytest

import slurm_cluster
from wrongpath import api
from wrongpath.jobs import packing as jobs
from wrongpath.studies.sweep import study as sweep_study
from wrongpath.studies.sweep.study import How
from wrongpath.support import cache
from wrongpath.support.paths import data_root

pytestmark = pytest.mark.guest

STUDY = """
seeds = [{seed}]
mitigations = ["none", "lpm-fence"]
[[bench]]
workloads = ["stack"]
layouts = 1
vary.core.fence_latency_cycles = {latencies}
[[leak]]
pocs = ["stl"]
"""


@pytest.fixture
def study(tmp_path):
    """With a seed that no cache has seen. The records' contents do not matter."""
    seed = random.SystemRandom().randrange(1000, 2**31)

    def write(latencies='"0..20 step 10"', more=""):
        (tmp_path / "study.toml").write_text(STUDY.format(seed=seed, latencies=latencies) + more)
        return tmp_path / "study.toml"

    return write


def start(path, *words):
    argv = [sys.executable, "-m", "wrongpath", "sweep", path, "--json", *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(argv, cwd=path.parent, text=True, **pipes)


def finish(process, status=0):
    output, errors = process.communicate()
    assert process.returncode == status, errors
    assert "Traceback" not in errors
    return json.loads(output), errors


def steady(records):
    return [{k: v for k, v in each.items() if not k.startswith("host_")} for each in records]


def test_a_killed_sweep_resumes_and_an_edited_one_runs_only_what_is_new(study):
    forecast, _ = finish(start(study(), "--dry-run"))
    assert [(part["points"], part["runs_left"]) for part in forecast] == [(6, 6), (2, 4)]
    with start(study(), "--jobs", "1") as killed:
        next(line for line in killed.stderr if line.startswith("[4/6]"))
        killed.kill()
    assert finish(start(study(), "--dry-run"))[0][0]["runs_left"] in (2, 3)

    twins = [start(study(), "--out", "shared") for _ in range(2)]
    (first, _), (second, _) = map(finish, twins)
    assert first == second == json.loads((study().parent / "shared/records.json").read_text())
    assert steady(finish(start(study(), "--fresh"))[0]) == steady(first)

    records, errors = finish(start(study('"0..30 step 10"')))
    assert (len(records), "6 of 8 runs are in the cache" in errors) == (10, True)


def test_a_dry_run_of_many_points_packs_few_jobs_and_writes_nothing(study, monkeypatch):
    path, packed, pack = study('"0..40 step 10"'), [], jobs.pack
    text = path.read_text().replace("layouts = 1", "layouts = 3\nruns = 7")
    path.write_text(re.sub(r"seeds = .*", 'seeds = "1..20"', text))
    monkeypatch.setattr(jobs, "pack", lambda members: packed.append(1) or pack(members))
    stored, cached = [], cache.cached
    monkeypatch.setattr(
        cache, "cached", lambda kind, *a, **k: stored.append(kind) or cached(kind, *a, **k)
    )
    parts = sweep_study.forecast(path, How(out=path.parent / "out"))
    assert [part.points for part in parts] == [200, 40]
    assert parts[0].runs_left == 200 * 3
    assert len(packed) <= 2
    assert list(path.parent.iterdir()) == [path]
    assert "jobs" not in stored


def test_a_second_sweep_joins_the_first_and_the_user_s_files_stay(study):
    out = study().parent / "wrongpath-out"
    out.mkdir()
    (out / "leak.csv").write_text("mine")
    first, _ = finish(start(study("[0]")))
    study().write_text('[[verify]]\nobjects = "stack"\nmitigations = "none"\n')
    second, _ = finish(start(out.parent / "study.toml"))
    page = (out / "report.html").read_text()
    assert f"{len(first + second)} records" in page
    assert all(f'"{path.name}"' in page for path in out.glob("*.png"))
    assert ((out / "leak.csv").read_text(), '"leak.wrongpath.csv"' in page) == ("mine", True)


def test_a_failed_point_has_its_log_and_stops_nothing(study):
    more = '[[window]]\nmitigations = "none"\ntriggers = "pht"\nmax_instructions = 1000\n'
    path = study("[0]", more + '[[verify]]\nobjects = "stack"\n')
    records, _ = finish(start(path), status=1)
    (failed,) = [each for each in records if each["status"] == "error"]
    assert (failed["command"], records[-1]["command"]) == ("window", "verify")
    assert "instruction limit" in failed["error"]
    assert (path.parent / "wrongpath-out/runs" / failed["run"] / "console.log").is_file()


def test_searches_end_between_two_measured_neighbours(tmp_path):
    (tmp_path / "search.toml").write_text(
        '[[smallest]]\npocs = "stl-helper"\nvalues = "32..128 step 16"\n'
        "set.core.scale_queues = true\n"
        '[[crossover]]\nworkloads = "katran:v4-tcp-hit"\nruns = 32\nmachines = "skylake"\n'
        'mitigations = ["lpm-stl", "safebpf-sfi"]\nvalues = "0..64 step 8"\n'
    )
    records = api.sweep(tmp_path / "search.toml").to_dicts()
    smallest, crossover = (each for each in records if each["command"] == "search")
    verdicts = {r["core.rob_entries"]: r["verdict"] for r in records if r["command"] == "leak"}
    assert smallest["found"] == smallest["previous"] + 16
    assert smallest["measured"] == sorted(verdicts)
    assert verdicts[smallest["found"]] == "leaked" != verdicts[smallest["previous"]]
    cycles = {
        (r["mitigation"], r["core.fence_latency_cycles"]): r["cycles_per_run"]
        for r in records
        if r["command"] == "bench"
    }
    before, after = crossover["previous"], crossover["found"]
    assert after == before + 8
    assert cycles["lpm-stl", before] <= cycles["safebpf-sfi", before]
    assert cycles["lpm-stl", after] > cycles["safebpf-sfi", after]


@pytest.mark.parametrize("name", ["rob", "fence", "mte"])
def test_the_example_studies_are_sound(name, tmp_path):
    path = tmp_path / "study.toml"
    path.write_bytes((data_root() / f"examples/studies/{name}.toml").read_bytes())
    forecast, _ = finish(start(path, "--dry-run"))
    assert all(part["points"] > 1 for part in forecast)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.opt_in("WRONGPATH_SLURM")
def test_slurm_gives_the_same_records_and_survives_a_lost_task(
    study, tmp_path_factory, monkeypatch
):
    path = study(more='[slurm]\npartition = "lab"\nruns_per_task = 2\n')
    with slurm_cluster.started(tmp_path_factory.mktemp("slurm")) as (configuration,):
        monkeypatch.setenv("SLURM_CONF", str(configuration))
        subprocess.run(["scontrol", "update", "partition=lab", "state=down"], check=True)
        process = start(path, "--executor", "slurm")
        asked = ["squeue", "--noheader", "--format=%F"]
        while not (array := subprocess.check_output(asked, text=True).strip()):
            assert process.poll() is None, process.communicate()
            time.sleep(0.2)
        subprocess.run(["scancel", f"{array}_1"], check=True)
        subprocess.run(["scontrol", "update", "partition=lab", "state=up"], check=True)
        lost, _ = finish(process, status=1)
        assert any("Slurm's task" in (each["error"] or "") for each in lost)
        there, errors = finish(start(path, "--executor", "slurm"))
    assert "2 runs in 1 tasks" in errors
    assert all(cache.is_whole(cache.entry_path("points", each["run"])) for each in there)
    assert steady(there) == steady(finish(start(path, "--fresh"))[0])
