"""Captures of every usual kind reach the program, and each command says what became of them."""

import gzip
import json
import struct

import pytest

from captures import datagram, interface, packet, pcap, pcapng, section, sll, sll2
from wrongpath import api
from wrongpath.commands.bench.programs.checks import frames_digest, map_digest
from wrongpath.model.capture import Capture

pytestmark = pytest.mark.guest

PROGRAMS = """#include "workload.h"
MAP(total, BPF_MAP_TYPE_ARRAY, 1);
SEC("xdp") int passes(struct xdp_md *frame) { return XDP_PASS; }
SEC("socket") int adds(struct __sk_buff *skb) {
    __u32 key = 0;
    __u64 *sum = bpf_map_lookup_elem(&total, &key);
    if (sum) *sum += skb->len + ((__u64)skb->protocol << 32);
    return 1;
}"""
ONE, TWO = FRAMES = [datagram([10, 0, 0, 1], 53), datagram([10, 0, 0, 2], 80, bytes(700))]
MIXED = b"".join(
    [
        *(section(), interface(1), interface(276, 96), interface(127)),
        *(packet(ONE), packet(bytes(9000)), packet(ONE, 2), packet(sll2(TWO), 1, 96)),
    ]
)
COUNTS = Capture(
    frames=4,
    taken=2,
    oversized=1,
    other_link=1,
    link_types="802.11 plus radiotap header",
    new_header=1,
    padded=1,
)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "mine.c").write_text(PROGRAMS)
    (tmp_path / "mixed.pcapng").write_bytes(MIXED)
    return tmp_path / "mine.c"


@pytest.mark.parametrize(
    ("content", "counts"),
    [
        (pcap([ONE, bytes(3000), TWO]), {"frames": 3, "oversized": 1}),
        (section() + interface() + interface(1, 65535) + packet(ONE) + packet(TWO, 1), {}),
        (gzip.compress(pcap(FRAMES), mtime=0), {}),
        (pcap([frame[14:] for frame in FRAMES], 101), {"new_header": 2}),
        (pcap(map(sll, FRAMES), 113), {"new_header": 2}),
        (pcap(map(sll2, FRAMES), 276), {"new_header": 2}),
        (pcap(FRAMES, snapshot=96), {"padded": 1}),
        (pcapng([ONE], order=">") + pcapng([TWO]), {}),
    ],
    ids=["gro", "interfaces", "gzip", "raw", "sll", "sll2", "cut", "sections"],
)
def test_the_program_sees_the_frames_that_were_sent(source, content, counts):
    (file := source.with_name("traffic")).write_bytes(content)
    rows = api.bench(api.Experiment(mitigations=["none"]), [source], packets=file).to_dicts()
    passes, adds = sorted(rows, key=lambda row: row["case"], reverse=True)
    assert int(passes["frames_digest"], 16) == frames_digest(FRAMES * 64)
    total = 80 * (len(ONE) + len(TWO)) + (160 * 0x0008 << 32)
    digest = map_digest({bytes(4): struct.pack("<Q", total)})
    assert int(adds["map_digests"][0]["digest"], 16) == digest
    assert Capture(**adds["capture"]) == Capture(**{"frames": 2, "taken": 2} | counts)
    assert any(note.startswith("--packets") for note in adds["approximations"]) == bool(counts)


@pytest.mark.parametrize("command", ["bench", "audit", "trace"])
def test_each_command_counts_them_on_the_terminal_and_in_the_record(wrongpath, source, command):
    more = {"bench": ["--layouts", 1], "audit": ["--generated", 0], "trace": []}[command]
    inputs = ["--program", "adds", "--packets", "mixed.pcapng", "--mitigation", "lpm-stl"]
    done = wrongpath(command, source, *inputs, *more, "--out", "out")
    assert done.returncode == 0, done.stderr
    (record,) = json.loads((source.parent / "out/records.json").read_text())
    assert Capture(**record["capture"]) == COUNTS
    for note in COUNTS.notes():
        assert note in record["approximations"]
        assert note in " ".join(done.stdout.split())


def test_so_does_a_search(wrongpath, source):
    source.with_name("sweep.toml").write_text(
        """[[crossover]]
        workloads = ["mine.c"]
        program = "adds"
        packets = "mixed.pcapng"
        mitigations = ["none", "lpm-stl"]
        layouts = 1
        values = [20, 30]"""
    )
    assert wrongpath("sweep", "sweep.toml", "--out", "out").returncode == 0
    records = json.loads((source.parent / "out/records.json").read_text())
    assert {each["command"] for each in records} == {"bench", "search"}
    assert all(Capture(**each["capture"]) == COUNTS for each in records)
