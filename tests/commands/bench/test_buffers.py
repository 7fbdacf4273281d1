"""Programs that write more to a ring or perf buffer than it holds."""

import itertools
import struct

import pytest

from captures import datagram, pcap
from variants import variant
from wrongpath import api
from wrongpath.commands.bench.programs.checks import batches_digest, map_digest

pytestmark = pytest.mark.guest

FRAMES = [datagram(n.to_bytes(4), 53, bytes([n % 256]) * (600 + n)) for n in range(500)]
DUMPER = """#include "workload.h"
struct { __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY); __uint(key_size, 4); __uint(value_size, 4); }
    copies SEC(".maps");
SEC("xdp") int copy(struct xdp_md *frame) {
    __u64 bytes = frame->data_end - frame->data;
    __u32 head = bytes;
    __u64 flags = BPF_F_CURRENT_CPU | (bytes & 0xfff) << 32;
    return bpf_perf_event_output(frame, &copies, flags, &head, sizeof(head)) ? 0 : head;
}"""
COUNTER = """#include "workload.h"
struct {{ __uint(type, BPF_MAP_TYPE_RINGBUF); __uint(max_entries, {ring}); }} ring SEC(".maps");
__u64 written;
SEC("{section}") int count(void *context) {{
    __u64 *record = bpf_ringbuf_reserve(&ring, {record}, 0);
    if (!record) return 0;
    *record = ++written;
    bpf_ringbuf_submit(record, 0);
    return 1;
}}"""


def counter(folder, ring=4096, record=40, section="socket"):
    file = folder / f"{ring}.c"
    file.write_text(COUNTER.format(ring=ring, record=record, section=section))
    return file


def bench(file, mitigation="lpm-stl", machine="armv85", **options):
    experiment = api.Experiment(mitigations=[mitigation], machine=machine)
    (row,) = api.bench(experiment, [file], split=False, **options).to_dicts()
    assert (row["status"], row["error"], row["reason"]) == ("ok", None, None)
    return row


def digests(row):
    return {each["map"]: int(each["digest"], 16) for each in row["map_digests"]}


def numbered(records):
    return map_digest({struct.pack("<I", n): record for n, record in enumerate(records)})


def noted(row, words):
    return any(words in note for note in row["approximations"])


def test_a_dumper_of_500_frames_has_a_cost(tmp_path, machine):
    (tmp_path / "dumper.c").write_text(DUMPER)
    (tmp_path / "in.pcap").write_bytes(pcap(FRAMES))
    row = bench(tmp_path / "dumper.c", machine=machine, packets=tmp_path / "in.pcap")
    assert (row["runs"], row["batch_runs"], row["retval"]) == (500, 128, len(FRAMES[31]))
    assert row["overhead"] > 0
    assert int(row["frames_digest"], 16) == batches_digest(FRAMES[32:] + FRAMES[:32], 128)
    records, room = [], 256 << 10
    for frame in FRAMES:
        record = struct.pack("<I", len(frame)) + frame + bytes(-len(frame) % 8)
        if (room := room - 12 - len(record)) >= 0:
            records.append(record)
    assert digests(row)["copies"] == numbered(records)
    assert noted(row, f"the first {len(records)} of its 532 records are compared")
    assert noted(row, "drained after every 128 runs")


@pytest.mark.parametrize(
    ("section", "mode"),
    [("tc", "warm"), *itertools.product(("socket", "kprobe/vfs_read"), ("warm", "syscall"))],
)
def test_draining_loses_no_record_and_is_not_counted(tmp_path, section, mode):
    small, large = (
        bench(counter(tmp_path, ring, section=section), mode=mode, runs=100)
        for ring in (4096, 65536)
    )
    assert (small["batch_runs"], large["batch_runs"]) == (32, None)
    assert not noted(large, "buffer")
    for field in ("path_digest", "barriers_per_run", "instructions_run"):
        assert small[field] == large[field]
    assert digests(small)["object.bss"] == digests(large)["object.bss"]
    assert digests(small)["ring"] == numbered(struct.pack("<Q32x", n + 1) for n in range(85))
    assert small["instructions_per_run"] == pytest.approx(large["instructions_per_run"], abs=2)
    # In the large ring, every record lies in lines that are not yet in the caches.
    assert 0.5 < small["cycles_per_run"] / large["cycles_per_run"] < 1.1


@pytest.mark.parametrize(
    ("section", "mode"), [("socket", "warm"), ("socket", "syscall"), ("kprobe/vfs_read", "syscall")]
)
def test_coverage_adds_up_over_the_batches_and_leaves_out_the_warm_up(tmp_path, section, mode):
    """The warm-up, the first batch and the last each have a branch of their own."""
    file, warm_up = counter(tmp_path, section=section), {"warm": 32, "syscall": 16}[mode]
    branches = "".join(
        f'if (written == {run}) asm volatile(".rept {length}\\n r0 = 0\\n .endr" ::: "r0");'
        for run, length in ((warm_up, 7), (warm_up + 1, 20), (warm_up + 100, 40))
    )
    file.write_text(file.read_text().replace("return 1;", f"{branches} return 1;"))
    fewer, enough = (bench(file, "none", mode=mode, runs=runs) for runs in (99, 100))
    assert enough["batch_runs"] == 32
    assert enough["instructions_run"] - fewer["instructions_run"] in range(40, 44)
    assert enough["bpf_instructions"] - enough["instructions_run"] in range(7, 14)


@pytest.mark.parametrize(("record", "mode", "batch"), [(3000, "warm", 1), (200, "cold", 8)])
def test_a_ring_may_hold_less_than_the_warm_up(tmp_path, record, mode, batch):
    row = bench(counter(tmp_path, record=record), "none", mode=mode, runs=2)
    assert (row["batch_runs"], row["retval"]) == (batch, 1)
    assert digests(row)["object.bss"] == map_digest({bytes(4): struct.pack("<Q", 34)})


@pytest.mark.parametrize("sandbox", ["hive", "safebpf-sfi"])
def test_bytes_that_a_program_leaves_unwritten_fail_no_sandbox(tmp_path, sandbox):
    row = bench(counter(tmp_path), sandbox)
    assert (row["batch_runs"], row["retval"]) == (32, 1)
    assert row["overhead"] is not None


@pytest.mark.parametrize(("old", "new"), [("range(runs)", "range(runs - 1)"), ("UDP, P", "1, P")])
def test_a_wrong_or_missing_record_still_gives_no_figure(tmp_path, old, new):
    folder = variant(tmp_path, "sockfilter", "reference.py", old, new)
    program = folder / "program.bpf.c"
    program.write_text(program.read_text().replace("256 << 10", "4 << 10"))
    (row,) = api.bench(api.Experiment(mitigations=["none"]), [folder]).to_dicts()
    assert "map flows does not end as the reference says" in row["error"]


def test_an_audit_reaches_the_code_behind_a_late_record(tmp_path):
    file = counter(tmp_path, record=1000)
    (tmp_path / "large.toml").write_text("sizes = { ring = 65536 }")
    file.write_text(file.read_text().replace("return 1;", "if (written > 9) ++written; return 1;"))
    (tmp_path / "in.pcap").write_bytes(pcap(FRAMES[:8]))
    experiment = api.Experiment(mitigations=["none"])
    small, large = (
        api.audit(experiment, [file], generated=0, packets=tmp_path / "in.pcap", maps=maps)
        for maps in (None, tmp_path / "large.toml")
    )
    assert small["coverage"][0]["unreached"] == large["coverage"][0]["unreached"]


def test_a_server_whose_round_may_lose_records_gives_no_figure(tmp_path):
    experiment = api.Experiment(mitigations=["none"])
    files = [counter(tmp_path, ring, 2000, "tc") for ring in (4096, 65536)]
    small, large = api.bench(experiment, ["tcp-rr"], attach=files, runs=16).to_dicts()
    assert "over half of buffer ring" in small["error"]
    assert (small["cycles_per_run"], large["error"]) == (None, None)
