"""`cache`: what it shows, and what pruning takes and spares."""

import json
import os
import re
import subprocess
import sys
import time

import pytest

from wrongpath.kernel.build import build_kernel
from wrongpath.lab import cache_usage
from wrongpath.support import cache
from wrongpath.support.paths import data_dir

MIB = 1 << 20
USER = """
import sys
from wrongpath.support import cache
cache.entry_path(*sys.argv[1:])
print(flush=True)
sys.stdin.read()
"""


def age(path, days):
    os.utime(path, (time.time() - days * 86_400,) * 2)


@pytest.fixture
def entry(empty_cache):
    """Makes one of 1 MiB by hand, so that this process does not claim it."""

    def make(kind, days, file="file", name=None):
        folder = empty_cache / "v1" / kind / (name or cache.digest(kind, str(days))[:24])
        folder.mkdir(parents=True)
        (folder / file).write_bytes(os.urandom(MIB))
        if name is None:
            folder.with_suffix(".lock").touch()
        age(folder, days)
        return folder

    return make


def there(*paths):
    return [path.exists() for path in paths]


def test_it_shows_each_kind(entry, wrongpath):
    assert json.loads(wrongpath("cache", "--json").stdout) == []
    for kind, days in [("points", 1), ("points", 40), ("kernels", 3)]:
        entry(kind, days)
    kernels, points = json.loads(wrongpath("cache", "--json").stdout)
    assert (kernels["kind"], kernels["entries"], kernels["prunable_bytes"]) == ("kernels", 1, 0)
    assert points["prunable_bytes"] == points["size_bytes"] == pytest.approx(2 * MIB, rel=0.05)
    assert re.search(r"points +2 +2\.0 MiB +2\.0 MiB +1 d to 40 d ago", wrongpath("cache").stdout)


def test_an_absent_cache_is_not_made(empty_cache, wrongpath):
    assert wrongpath("cache", "prune", "--max-size", "0").returncode == 0
    assert not empty_cache.exists()


def test_old_entries_go_with_their_locks_and_a_dry_run_only_says_so(entry, wrongpath):
    new, old = entry("points", 29), entry("jobs", 31)
    crashed = entry("jobs", 50, name=f"{'a' * 24}.partial")
    words = ["cache", "prune", "--older-than", "30d", "--json"]
    forecast = wrongpath(*words, "--dry-run").stdout
    assert there(new, old, crashed) == [True, True, True]
    assert wrongpath(*words).stdout == forecast
    assert [(row["kind"], row["entries"]) for row in json.loads(forecast)] == [("jobs", 1)]
    assert (new.exists(), list(old.parent.iterdir())) == (True, [])


def test_the_least_recently_used_go_first_until_the_rest_fits(entry, wrongpath):
    found = [entry("kernels", 9), entry("jobs", 8), entry("points", 7), entry("checkpoints", 6)]
    subprocess.run([sys.executable, "-c", USER, "jobs", found[1].name], input=b"", check=True)
    wrongpath("cache", "prune", "--max-size", "3.5MiB")
    assert there(*found) == [True, True, False, True]


def test_what_a_kernel_build_rests_on_stays(entry, wrongpath):
    kept = [entry("kernels", 90), entry("kernel-trees", 90), entry("guest", 90, "init")]
    agent = entry("guest", 1, "agent")
    done = wrongpath("cache", "prune", "--max-size", "0", "--older-than", "1h")
    assert there(*kept, agent) == [True, True, True, False]
    assert (done.returncode, "stays above --max-size" in done.stderr) == (0, True)


def test_nothing_of_the_user_s_is_touched(entry, empty_cache, wrongpath):
    own = entry("points", 50)
    mine = [entry("points", 50, name="mine"), entry("mine", 50), entry("../other", 50)]
    mine += [entry("points", 50, name=f"{own.name}.copy"), entry("timings", 50, name="b" * 64)]
    elsewhere = entry("../../elsewhere", 50)
    (own / "link").symlink_to(elsewhere)
    own.with_name("c" * 24).symlink_to(elsewhere)
    (empty_cache / "v1/jobs").symlink_to(elsewhere.parent)
    own.with_name("d" * 24).write_text("a file")
    wrongpath("cache", "prune", "--max-size", "0")
    assert all(there(*(folder / "file" for folder in (*mine, elsewhere))))
    assert there(own, own.with_name("c" * 24), own.with_name("d" * 24)) == [False, True, True]


@pytest.mark.parametrize(("kind", "name"), [("jobs", "a" * 24), ("slurm", "tmpabcd_123")])
def test_what_a_running_command_uses_stays_until_that_ends(entry, wrongpath, kind, name):
    used, other = entry(kind, 50, name=name), entry("points", 50)
    argv = [sys.executable, "-c", USER, kind, "" if kind == "slurm" else name]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as command:
        command.stdout.readline()
        done = wrongpath("cache", "prune", "--max-size", "0")
        assert there(used, other) == [True, False]
        assert "kept for running commands: 1.0 MiB in 1 entry" in done.stderr
        command.kill()
    wrongpath("cache", "prune", "--max-size", "0")
    assert not used.exists()


def test_the_first_entry_of_a_cache_is_claimed_while_it_is_built(empty_cache, wrongpath):
    def build(folder):
        (folder / "job").write_text("whole")
        wrongpath("cache", "prune", "--max-size", "0")

    assert (cache.cached("jobs", "a" * 24, build) / "job").read_text() == "whole"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("prune", "needs --older-than"),
        ("purne --max-size 0", "did you mean 'prune'"),
        ("--max-size 0", "are for `cache prune`"),
        ("prune --max-size 5", "a number and a unit"),
        ("prune --max-size 1,5GiB", "a number and a unit"),
        ("prune --older-than 1m", "s, min, h, d, w"),
        ("prune --older-than=-1d", "a number and a unit"),
    ],
)
def test_bad_input_removes_nothing(entry, wrongpath, words, cause):
    old = entry("points", 50)
    done = wrongpath("cache", *words.split())
    assert (done.returncode, cause in done.stderr, old.exists()) == (2, True, True)


def test_every_kind_that_the_lab_stores_is_known():
    source = "".join(path.read_text() for path in data_dir("src").rglob("*.py"))
    calls = r'(?:cache\.cached|cache\.entry_path|run_store\.attempt)\(\s*"([\w-]+)"'
    assert set(re.findall(calls, source)) == set(cache_usage.KINDS)


@pytest.mark.guest
def test_a_leak_test_runs_after_all_is_pruned_without_a_kernel_build(
    wrongpath, tmp_path, monkeypatch
):
    kernel = build_kernel("arm64").image.parent
    monkeypatch.setenv("WRONGPATH_CACHE", str(tmp_path / "cache"))
    (kernels := tmp_path / "cache/v1/kernels").mkdir(parents=True)
    subprocess.run(["cp", "--recursive", kernel, kernels], check=True)
    words = ["leak", "--poc", "pht", "--mitigation", "none", "--json"]
    assert wrongpath(*words).returncode == 0
    wrongpath("cache", "prune", "--max-size", "0")
    left = {row["kind"]: row["entries"] for row in json.loads(wrongpath("cache", "--json").stdout)}
    assert left == {"kernels": 1, "guest": 1}
    done = wrongpath(*words)
    assert [record["verdict"] for record in json.loads(done.stdout)] == ["leaked"]
    assert "booting none" in done.stderr
    assert not re.search("Linux|kernel|init", done.stderr)
