"""SimPoint's files, the clustering and the margins, without a guest."""

import gzip
import random
import statistics

import numpy as np
import pytest

from wrongpath import api
from wrongpath.formats.simpoint import (
    Choice,
    Vector,
    read_choices,
    read_vectors,
    write_choices,
    write_vectors,
)
from wrongpath.lab.sampling import cluster, original
from wrongpath.lab.sampling.estimate import TimeDependence, estimate, student_t
from wrongpath.lab.sampling.method import Selection, draw
from wrongpath.model.run_result import Interval, Measured, Region, RunResult
from wrongpath.support.errors import BadInput, RunFailed


def phases(lengths, noise=20):
    """Each phase runs eight blocks of its own."""
    generator = np.random.default_rng(1)
    return [
        Vector(np.arange(8) + 8 * phase + 1, 1000.0 + generator.integers(0, noise + 1, 8))
        for phase, length in enumerate(lengths)
        for _ in range(length)
    ]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_each_phase_gets_one_point_with_its_share(seed):
    choices = cluster.choose(cluster.project(phases([50, 30, 15, 5]), seed), 10, seed)
    assert [choice.weight for choice in choices] == [0.5, 0.3, 0.15, 0.05]
    assert np.searchsorted([50, 80, 95], [c.interval for c in choices], "right").tolist() == [
        0,
        1,
        2,
        3,
    ]


@pytest.mark.parametrize("length", [1, 2, 41])
def test_equal_vectors_are_one_cluster_and_the_middle_one_stands_for_it(length):
    assert cluster.choose(cluster.project(phases([length], 0), 1), 10, 1) == [
        Choice(length // 2, 0, 1)
    ]


def test_files_come_back_as_they_were_written(tmp_path):
    paths = [tmp_path / f"a.{suffix}" for suffix in ("bb", "simpoints", "weights")]
    choices = [Choice(7, 0, 0.25), Choice(2, 1, 0.75)]
    write_vectors(paths[0], [Vector(np.array([1, 30]), np.array([5.0, 1e11]))])
    write_choices(*paths[1:], choices)
    texts = ["T:1:5 :30:100000000000 \n", "7 0\n2 1\n", "0.25 0\n0.75 1\n"]
    assert [path.read_text() for path in paths] == texts
    assert read_choices(*paths[1:]) == choices


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.bb", b"T:1:5 :3:7 \nT:2:9 \n"),
        ("a.bb", b"# Valgrind\r\n\r\nT:1:5   :3:7\r\nM: 0x400 2\r\nT:2:9"),
        ("a.bb", "T:1:5 :3:7\nT:2:9\n".encode("utf-16")),
        ("a.bb.gz", gzip.compress(b"T:1:5 :3:7 \nT:2:9 \n", mtime=0)),
    ],
)
def test_vectors_as_other_tools_write_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    read = read_vectors(tmp_path / name)
    assert [(v.blocks.tolist(), v.counts.tolist()) for v in read] == [([1, 3], [5, 7]), ([2], [9])]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.bb", b"", "no block vectors"),
        ("a.bb", b"T:1:5\nT:1:5 :3", "line 2: expected T:BLOCK:COUNT"),
        ("a.bb", b"T:1:-5", "line 1: expected"),
        ("a.bb", b"T:1:0", "every count is 0"),
        ("a.bb", b"T:1:5\n :2:6\n", "line 2: a vector must start with T"),
        ("a.bb.gz", gzip.compress(b"T:1:5\n" * 100, mtime=0)[:-12], "cannot be unpacked"),
    ],
)
def test_wrong_vectors_are_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match=message):
        read_vectors(tmp_path / name)


def choices_from(folder, simpoints, weights):
    (folder / "s").write_text(simpoints)
    (folder / "w").write_text(weights)
    return read_choices(folder / "s", folder / "w")


def test_choices_are_joined_by_cluster_and_rounded_weights_sum_to_one(tmp_path):
    read = choices_from(tmp_path, "9\t5\r\n\r\n4 2\r\n", "3.33e-1 2\n0.666 5")
    assert read == [Choice(4, 2, pytest.approx(1 / 3)), Choice(9, 5, pytest.approx(2 / 3))]


@pytest.mark.parametrize(
    ("simpoints", "weights", "message"),
    [
        ("0.5 0\n0.5 1", "1 0\n2 1", "line 1: expected INTERVAL CLUSTER"),
        ("1 0\n2 1", "0,5 0\n0,5 1", "line 1: expected WEIGHT CLUSTER"),
        ("1 0\n2 1", "0.5 0\n0.4 1", "sum to 0.9"),
        ("1 0\n2 1", "1 0", "has cluster 1, and .* does not"),
        ("1 0\n2 0", "1 0", "cluster 0 comes twice"),
        ("1 0\n1 1", "0.5 0\n0.5 1", "the same interval"),
        ("", "", "has 0 clusters"),
    ],
)
def test_wrong_choices_are_refused(tmp_path, simpoints, weights, message):
    with pytest.raises(BadInput, match=message):
        choices_from(tmp_path, simpoints, weights)


def test_the_users_program_gets_the_vectors_and_its_answer_is_read(tmp_path):
    program = tmp_path / "simpoint"
    program.write_text('#!/bin/sh\necho "$(wc -l < "$2") $4" > "$6"\necho "1 $4" > "$8"\n')
    program.chmod(0o755)
    assert original.choose(original.find(program), phases([7]), 3, 1) == [Choice(7, 3, 1)]
    with pytest.raises(RunFailed, match="did not answer as SimPoint"):
        original.choose(original.find("true"), phases([7]), 3, 1)


def test_student_t_is_that_of_the_tables():
    bounds = [student_t(freedom) for freedom in (1, 9, 100)]
    assert bounds == pytest.approx([12.706, 2.262, 1.984], rel=1e-3)


def estimated(cpis, point, draws, tmp_path, tail=0, more_when_paced=0):
    def region(number):
        return Region(id=1, instructions=1000, cycles=round(1000 * cpis[number]))

    total = 1000 * len(cpis) + tail
    whole = [Region(id=1, instructions=total)]
    profiled = RunResult(
        format=1, stop="exit", host_seconds=0, folder=tmp_path, console="", regions=whole
    )
    selection = Selection([], [Choice(point, 0, 1)], draws, [point] * len(cpis), "files")
    samples = {n: Measured(start_pc=0, drift=0, regions=[region(n)]) for n in selection.intervals}
    intervals = [Interval(at=0, pc=0, instructions=1000)] * len(cpis)
    time = TimeDependence(total, total + more_when_paced, 0)
    return estimate(1, profiled, [], intervals, selection, samples, time)


def test_the_margin_covers_the_error_of_an_untypical_point(tmp_path):
    generator = random.Random(1)
    cpis = sorted(round(generator.gauss(1, 0.1), 3) for _ in range(300))
    gaps = {number: generator.uniform(1, 2) for number in range(299)}
    found = [estimated(cpis, 299, draw(gaps, 10, seed), tmp_path) for seed in range(100)]
    error = 1 - statistics.fmean(cpis) / cpis[299]
    assert sum(each.margin >= error for each in found) >= 93
    assert statistics.fmean(each.margin for each in found) < error + 0.08
    assert estimated(cpis, 299, draw(gaps, 299, 1), tmp_path).margin == pytest.approx(error)
    assert estimated(cpis, 299, [], tmp_path).margin is None


def test_the_margin_allows_for_what_no_interval_holds(tmp_path):
    cpis, draws = [1.0, 0.5, 1.5], draw({1: 1.0, 2: 1.0}, 2, 1)
    assert estimated(cpis, 0, draws, tmp_path).margin == 0
    assert estimated(cpis, 0, draws, tmp_path, tail=1000).margin == pytest.approx(0.125)
    assert estimated(cpis, 0, draws, tmp_path, more_when_paced=15).margin == pytest.approx(0.005)


def test_the_margin_covers_a_slow_start_that_no_point_resembles(tmp_path):
    cpis, gaps = [9.0] * 2 + [1.0] * 298, {n: 1.0 if n < 2 else 0.001 for n in range(299)}
    found = [estimated(cpis, 299, draw(gaps, 10, seed), tmp_path) for seed in range(100)]
    assert sum(each.margin >= statistics.fmean(cpis) - 1 for each in found) >= 90


@pytest.mark.parametrize(
    ("experiment", "options", "message"),
    [
        ({"engine": "qemu"}, {}, "counts no cycles"),
        ({}, {"mode": "cold"}, "cold runs cannot be sampled"),
        ({}, {"arguments": ["x"]}, "are for programs"),
        ({}, {"sampling": api.Sampling(interval=5)}, "interval must be"),
        ({}, {"sampling": api.Sampling(checks=1)}, "at least 2"),
        ({}, {"sampling": api.Sampling(simpoints="s")}, "go together"),
        ({}, {"sampling": api.Sampling(simpoints="s", weights="w", max_k=3)}, "nothing to choose"),
        ({}, {"sampling": api.Sampling(simpoint_program="./missing")}, "does not exist"),
        ({"mitigations": ["none", "lpm"]}, {"sampling": api.Sampling(bb="b")}, "one mitigation"),
    ],
)
def test_wrong_options_are_refused_before_anything_runs(empty_cache, experiment, options, message):
    with pytest.raises(BadInput, match=message):
        api.simpoint(api.Experiment(**experiment), "tiny", **options)
    assert not (empty_cache / "v1" / "checkpoints").exists()
