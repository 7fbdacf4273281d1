"""Traces and listings."""

import pytest

from wrongpath import api
from wrongpath.support.paths import data_root

pytestmark = pytest.mark.guest


def trace(name, mitigation="none", barrier_at=None, **options):
    experiment = api.Experiment(mitigations=[mitigation], **options)
    (record,) = api.trace(experiment, name, barrier_at=barrier_at).to_dicts()
    assert record["status"] == "ok", record["error"]
    return record, {event["kind"]: event for event in record["events"] or ()}


def replay(log):
    """Each micro-op's commands, with their cycles as Konata counts them: from 0, whatever C= is."""
    header, start, *lines = (line.split("\t") for line in log.splitlines())
    assert (header, start) == (["Kanata", "0004"], ["C=", "0"])
    now, uops = 0, {}
    for command, number, *rest in lines:
        if command == "C":
            assert int(number) > 0
            now += int(number)
        elif command == "I":
            assert int(number) == len(uops)
            uops[int(number)] = []
        else:
            uops[int(number)].append((command, rest[-1], now))
    assert all([each[0] for each in own].index("R") == len(own) - 1 for own in uops.values())
    return uops


@pytest.mark.parametrize(("poc", "first"), [("pht", "misprediction"), ("stl", "bypass")])
def test_a_leak_runs_from_its_trigger_to_the_squash(poc, first, timed_engine, machine, tmp_path):
    record, events = trace(poc, engine=timed_engine, machine=machine, out=tmp_path)
    cycles = [events[kind]["cycle"] for kind in (first, "secret", "miss", "squash")]
    assert (record["episode"], cycles) == ("leak", sorted(cycles))
    assert events["fill"]["cycle"] - events["miss"]["cycle"] > 100
    assert all("*(u8 *)" in events[kind]["place"]["bpf"] for kind in ("secret", "miss"))
    rows = {row["uop"]: row for row in record["pipeline"]}
    assert rows[events["miss"]["uop"]]["squashed"]
    assert not rows[max(rows)]["squashed"]

    uops = replay((tmp_path / record["konata"]).read_text())
    assert uops[record["konata_uop"]][0][2] == record["konata_cycle"]
    secret = uops[record["konata_uop"] + events["secret"]["uop"]]
    assert "[secret]" in secret[0][1]
    assert secret[-1] == ("R", "1", record["konata_cycle"] + events["squash"]["cycle"])


@pytest.mark.parametrize("poc", ["pht-type", "pht-narrow", "pht-helper", "stl-helper"])
def test_the_other_pocs_show_their_leak_too(poc, timed_engine, machine):
    record, events = trace(poc, engine=timed_engine, machine=machine)
    assert record["episode"] == "leak"
    assert events["secret"]["cycle"] <= events["miss"]["cycle"] <= events["squash"]["cycle"]


def test_a_barrier_ends_a_wrong_path(timed_engine, machine):
    record, events = trace("pht-type", "berrify", engine=timed_engine, machine=machine)
    assert (record["episode"], "secret" in events) == ("wrong-path", False)
    behind = [row for row in record["pipeline"] if row["uop"] >= events["barrier"]["uop"]]
    assert [row for row in behind if row["squashed"] and row["issue"] is not None] == []


def test_a_barrier_takes_what_bench_charges_it(machine, fenced):
    options = {"machine": machine, "set": {"core.fence_latency_cycles": 30}}
    (cost,) = api.bench(api.Experiment(mitigations=[fenced], **options), ["hash"]).to_dicts()
    site = cost["barrier_sites"][0]
    _, events = trace("hash", fenced, site["bpf_index"], **options)
    assert events["barrier"]["place"]["bpf_index"] == site["bpf_index"]
    # A barrier may wait a cycle for commit's bandwidth.
    assert events["barrier"]["cycle"] - events["drained"]["cycle"] - site["latency_cycles"] in (
        0,
        1,
    )
    assert site["latency_cycles"] == 30


def test_a_workload_s_barrier_holds_younger_work_back(timed_engine):
    record, events = trace("stack", "lpm", engine=timed_engine, machine="skylake")
    assert record["episode"] == "barrier"
    assert events["resumed"]["cycle"] > events["drained"]["cycle"]


def test_a_trace_with_nothing_to_show_says_so():
    assert "ran no barrier" in trace("tiny")[0]["reason"]
    assert "they ran at" in trace("stack", "lpm-fence", 9999)[0]["reason"]


def test_a_listing_marks_what_the_mitigation_adds(machine, fenced):
    experiment = api.Experiment(machine=machine, mitigations=["none", "ssbd", fenced, "beebox"])
    plain, unchanged, barred, boxed = (
        (
            record,
            [(group["place"], line) for group in record["listing"] for line in group["native"]],
        )
        for record in api.disasm(experiment, ["hash"]).to_dicts()
    )
    assert not any(line["mark"] for _, line in plain[1] + unchanged[1])
    marked = [(place, line) for place, line in barred[1] if line["mark"]]
    # On arm64 a NOP keeps what follows the epilogue aligned.
    if marked[-1][0]["bpf"] is None:
        assert (machine, marked.pop()[1]["text"]) == ("armv85", "nop")
    assert len(marked) == barred[0]["barriers_v4"] > 0
    assert all(line["barrier"] == "v4" and "r10" in place["bpf"] for place, line in marked)
    accesses = {place["bpf_index"] for place, _ in boxed[1] if "*(u" in (place["bpf"] or "")}
    assert accesses & {place["bpf_index"] for place, line in boxed[1] if line["mark"]}


def test_a_program_that_cannot_run_alone_has_a_listing(wrongpath, tmp_path):
    source = (data_root() / "examples/own/classes.bpf.c").read_text()
    tracer = 'SEC("perf_event") int tracer(void *context) { return 0x1234; }\n'
    (tmp_path / "two.c").write_text(source + tracer)
    done = wrongpath("disasm", "two.c")
    assert done.returncode == 0, done.stderr
    assert all(each in done.stdout for each in ("w0 = 0x1234", "own->packets[class]++", "ldrb"))


def test_a_listing_has_the_lines_of_linux_s_file(wrongpath):
    done = wrongpath("disasm", "katran:v4-tcp-hit", "--mitigation", "hive")
    lines = [line.split(None, 2) for line in done.stdout.splitlines() if line.startswith("  ; ")]
    assert len(lines) > 100
    assert all(len(line) == 3 for line in lines)
    assert "None" not in done.stdout
    assert "if (data + nh_off > data_end)" in done.stdout
