"""Servers and their attachments, end to end."""

import json
import shutil

import pytest

from wrongpath import api
from wrongpath.catalogue import servers
from wrongpath.catalogue.attachments import list_attachments
from wrongpath.support.paths import data_dir

pytestmark = pytest.mark.guest

PACKAGED = ["nginx", "apache", "redis", "memcached"]
PLAIN = [server.name for server in servers.list_servers() if server.name not in PACKAGED]


def bench(names, attach, mitigations, runs=16, size=None, connections=None, **options):
    experiment = api.Experiment(mitigations=mitigations, **options)
    traffic = {"attach": attach, "size": size, "connections": connections}
    return api.bench(experiment, names, runs=runs, **traffic).to_dicts()


def measured(*arguments, **options):
    rows = bench(*arguments, **options)
    assert [(row["status"], row["error"]) for row in rows] == [("ok", None)] * len(rows)
    return rows


def changed(folder, name, file, old, new):
    shutil.copytree(data_dir("workloads/servers") / name, folder / name)
    text = (folder / name / file).read_text()
    assert old in text
    (folder / name / file).write_text(text.replace(old, new))
    return folder / name


@pytest.mark.parametrize("name", PACKAGED)
def test_debians_servers_answer_under_a_filter(machine, name):
    (row,) = measured([name], ["seccomp+sockex2"], ["none"], runs=8, machine=machine)
    assert row["server_cycles_per_run"] > row["client_cycles_per_run"] > row["bpf_cycles_per_run"]
    assert row["bpf_runs_per_run"] >= 4


def test_the_plain_loads_run_and_their_time_adds_up():
    rows = measured(PLAIN, ["none"], ["none"])
    for row in rows:
        parts = row["server_cycles_per_run"], row["client_cycles_per_run"]
        assert sum(parts) == pytest.approx(row["cycles_per_run"], rel=0.01)
        assert min(parts) > 0 == row["bpf_share"]
    cycles = {row["workload"]: row["cycles_per_run"] for row in rows}
    assert cycles["tcp-crr"] > cycles["tcp-rr"] > cycles["udp-rr"] > cycles["udp-stream"]


def test_programs_run_exactly_as_often_as_their_hooks(machine, fenced, timed_engine):
    """A request and its reply are two packets and four calls, each of which enters and exits."""
    options = {"machine": machine, "engine": timed_engine}
    one, many, calls = measured(
        ["udp-rr"], ["sockex2", "sockex2:8", "syscount"], [fenced], **options
    )
    assert [row["bpf_runs_per_run"] for row in (one, many, calls)] == [2, 16, 8]
    assert one["switches_per_run"] == 2
    assert many["bpf_cycles_per_run"] > 3 * one["bpf_cycles_per_run"]
    assert many["cycles_per_run"] > many["baseline_cycles_per_run"] > one["baseline_cycles_per_run"]
    assert one["baseline_cycles_per_run"] > one["unattached_cycles_per_run"]
    if timed_engine == "builtin":
        assert many["barriers_per_run"] == 8 * one["barriers_per_run"] > 0


def test_the_time_in_bpf_explains_what_a_slow_program_adds():
    (row,) = measured(["udp-rr"], ["checksum"], ["none"], size=[500])
    added = row["cycles_per_run"] - row["unattached_cycles_per_run"]
    assert row["bpf_cycles_per_run"] == pytest.approx(added, rel=0.1)
    assert row["bpf_share"] > 0.5


def test_sandboxes_run_what_they_cover_and_refuse_the_rest():
    attach = ["sockex2+katran:v4-pass", "dddos+sockfilter", "syscount"]
    rows = bench(["udp-rr"], attach, ["beebox", "safebpf-mte", "hive"])
    assert [row["cause"] or row["status"] for row in rows] == [
        *("ok", "ok", "ok"),
        *("sandbox", "ok", "ok"),
        *("sandbox", "ok", "ok"),
    ]
    assert all(row["bpf_overhead"] > 0 for row in rows if row["status"] == "ok")
    assert rows[3]["reason"].startswith("dddos: BeeBox has not ported")


def test_the_other_attachments_load_and_run():
    names = [each.name for each in list_attachments()]
    others = ["bcc", "balancer", "profiler", "offcputime", "klockstat"]
    parts = next(each.parts for each in list_attachments() if each.name == "bcc")
    assert sorted(names) == sorted([*others, *parts, "seccomp"])
    for row in measured(["memcached"], others, ["berrify"], runs=256, engine="qemu"):
        assert row["bpf_runs_per_run"] > 0
        assert row["cycles_per_run"] is None


def test_a_users_file_is_attached_and_one_that_drops_all_is_an_error(tmp_path):
    (tmp_path / "gate.c").write_text(
        '#include "workload.h"\nint verdict = XDP_PASS;\n'
        'SEC("xdp") int gate(void *frame) { return verdict; }'
    )
    (tmp_path / "shut.toml").write_text("globals.verdict = 1")
    (row,) = measured(["udp-rr"], [tmp_path / "gate.c"], ["none"])
    assert (row["attachment"], row["bpf_runs_per_run"]) == ("gate.c", 2)
    experiment = api.Experiment(mitigations=["none"])
    shut = api.bench(
        experiment, ["udp-rr"], attach=[tmp_path / "gate.c"], maps=tmp_path / "shut.toml"
    )
    assert "the server does not answer" in shut["error"][0]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("root /job/server/pages;", "root /job;", "wrong reply, which starts: HTTP/1.1 404"),
        (
            "root /job/server/pages;",
            f'return 200 "{"x" * 1024}";',
            "wrong reply, which starts: HTTP/1.1 200",
        ),
        ("daemon off;", "demon off;", 'unknown directive "demon"'),
    ],
    ids=["status", "body", "start"],
)
def test_a_server_that_fails_gives_no_figure(tmp_path, old, new, cause):
    (row,) = bench([changed(tmp_path, "nginx", "nginx.conf", old, new)], ["none"], ["none"])
    assert (row["status"], row["cycles_per_run"]) == ("error", None)
    assert cause in row["error"]


def test_the_command_keeps_sizes_apart_and_reports_them(wrongpath, tmp_path):
    words = ["--attach", "none", "--size", "1,2KiB", "--runs", "16", "--out", "out"]
    done = wrongpath("bench", "tcp-rr", "--mitigation", "none", *words)
    assert (done.returncode, "Cycles for each request" in done.stdout) == (0, True)
    records = json.loads((tmp_path / "out/records.json").read_text())
    assert [record["size_bytes"] for record in records] == [1, 2048]
    assert (
        "<td>tcp-rr</td><td>none</td>"
        in api.report(tmp_path / "out", out=tmp_path / "out").read_text()
    )


@pytest.mark.parametrize(
    ("names", "options", "cause"),
    [
        (["nginx", "hash"], {}, "nginx is a server and hash is not"),
        (["nginx"], {"mode": "cold"}, "no --mode cold"),
        (["nginx"], {"sampling": api.Sampling()}, "cannot be sampled"),
        (["nginx"], {"attach": ["sockex3"]}, "did you mean 'sockex2'"),
        (["nginx"], {"attach": ["seccomp:2"]}, "no socket filter"),
        (["nginx"], {"attach": ["sockex2:0"]}, "from 1 to 256"),
        (["nginx"], {"attach": ["seccomp+seccomp"]}, "more than one seccomp filter"),
        (["nginx"], {"attach": ["bpf1"]}, "cannot be attached"),
        (["nginx"], {"program": "f"}, "--attach names none"),
        (["nginx"], {"size": [1 << 20]}, "size must be"),
        (["nginx"], {"connections": []}, "is empty"),
        (["tcp-rr"], {"connections": [2]}, "has one connection"),
        (["udp-rr"], {"size": [5000]}, "at most 4,096"),
        (["redis"], {"size": [500_000], "connections": [64]}, "more than 32 MiB"),
    ],
)
def test_a_wrong_request_is_refused(names, options, cause):
    with pytest.raises(api.BadInput, match=cause):
        api.bench(api.Experiment(mitigations=["none"]), names, **options)
