"""How much of a program `bench` says that its measured runs ran."""

import pytest

from captures import datagram, pcap
from wrongpath import api

pytestmark = pytest.mark.guest

# In assembly, so that each count is known. A frame of over 100 bytes takes the long way.
BRANCHES = r"""
#include "workload.h"
#define NAKED __attribute__((naked, noinline, used))
#define PAD(count) ".rept " #count "\n r0 += 1\n .endr\n"
static NAKED int always(void) { asm("r0 = 0x100000000 ll\n exit"); }
static NAKED int seldom(void) { asm("r0 = 0\n" PAD(30) "exit"); }
SEC("socket") NAKED int fork(void) {
    asm("r6 = *(u32 *)(r1 + 0)\n call always\n if r6 > 100 goto +2\n"
        "r0 = 1\n goto +3\n"
        "call seldom\n" PAD(2)
        "r0 = 7\n exit");
}
"""
BOTH_WAYS, SHORT_WAY, LONG_WAY = 3 + 3 + 2, 2, 3 + 32
WHOLE = BOTH_WAYS + SHORT_WAY + LONG_WAY
SHORT, LONG = datagram(bytes(4), 1), datagram(bytes(4), 1, bytes(200))

EARLY_ENDS = r"""
#include "workload.h"
struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY); __uint(max_entries, 1);
    __type(key, __u32); __type(value, __u32);
} next SEC(".maps");
#define NAKED __attribute__((naked))
SEC("socket") NAKED int first(void) {
    asm("r2 = next ll\n r3 = 0\n call 12\n" "r0 = 1\n exit");
}
SEC("socket") NAKED int second(void) {
    asm("r6 = r1\n r0 = *(u8 *)skb[1000]\n" "r0 = 2\n r0 += 1\n exit");
}
"""


def bench(folder, text, mitigations=("none",), machine="armv85", engine="builtin", **options):
    (folder / "mine.c").write_text(text)
    experiment = api.Experiment(mitigations=mitigations, machine=machine, engine=engine)
    rows = api.bench(experiment, [folder / "mine.c"], split=False, **options).to_dicts()
    assert [row["error"] for row in rows] == [None] * len(mitigations)
    return rows


def advice(row):
    return [note for note in row["approximations"] if note.startswith("coverage:")]


def test_it_is_the_same_under_every_mitigation(tmp_path, machine):
    mitigations = ["none", "berrify", "beebox", "safebpf-sfi", *["hive"] * (machine == "armv85")]
    for row in bench(tmp_path, BRANCHES, mitigations, machine, runs=4):
        assert (row["instructions_run"], row["bpf_instructions"]) == (BOTH_WAYS + SHORT_WAY, WHOLE)
        assert row["share_run"] == (BOTH_WAYS + SHORT_WAY) / WHOLE
        (note,) = advice(row)
        assert all(each in note for each in ("10 of the 45", "mine.c", "--packets", "--maps"))


@pytest.mark.parametrize("options", [{"engine": "qemu"}, {"mode": "syscall"}])
def test_it_needs_neither_a_timed_engine_nor_the_lab_driver(tmp_path, options):
    (row,) = bench(tmp_path, BRANCHES, runs=2, **options)
    assert row["instructions_run"] == BOTH_WAYS + SHORT_WAY


@pytest.mark.parametrize(("runs", "ran"), [(1, WHOLE - SHORT_WAY), (2, WHOLE)])
def test_the_measured_runs_add_up_and_the_warm_up_does_not_count(tmp_path, runs, ran):
    (tmp_path / "in.pcap").write_bytes(pcap([LONG, SHORT]))
    (row,) = bench(tmp_path, BRANCHES, packets=tmp_path / "in.pcap", runs=runs)
    assert (row["instructions_run"], advice(row)) == (ran, [])


def test_nothing_runs_after_a_tail_call_or_a_load_past_the_packet(tmp_path):
    (tmp_path / "m.toml").write_text('tail_calls.next = [{ key = 0, program = "second" }]')
    (row,) = bench(tmp_path, EARLY_ENDS, maps=tmp_path / "m.toml", runs=2)
    assert (row["retval"], row["instructions_run"], row["bpf_instructions"]) == (0, 4 + 2, 6 + 5)


@pytest.mark.parametrize("mode", ["warm", "syscall"])
def test_the_lab_s_own_filters_have_a_share_and_no_advice(mode):
    experiment = api.Experiment(mitigations=["none"])
    udp, calls = api.bench(experiment, ["bpf1", "seccomp"], mode=mode, runs=2).to_dicts()
    # It loads the type, tests for IPv4 and perhaps for IPv6 first, loads and tests the protocol.
    assert udp["instructions_run"] in (5, 6)
    assert 0 < calls["share_run"] < 0.5
    assert advice(udp) == advice(calls) == []


def test_the_terminal_has_the_share_the_advice_and_word_of_an_empty_file(wrongpath, tmp_path):
    (tmp_path / "mine.c").write_text(BRANCHES)
    (tmp_path / "m.toml").touch()
    done = wrongpath("bench", "mine.c", "--mitigation", "none", "--maps", "m.toml", "--runs", 2)
    assert done.returncode == 0
    assert all(each in done.stdout for each in (" 22% ", "--packets", "m.toml is empty"))


def test_a_probe_s_partner_counts_only_where_it_is_measured():
    def ran(mode):
        experiment = api.Experiment(mitigations=["none"])
        rows = api.bench(experiment, ["vfs_read_lat"], mode=mode, runs=2).to_dicts()
        return [row["instructions_run"] for row in rows]

    apart = ran("warm")
    assert min(apart) > 0
    assert ran("syscall") == [sum(apart)]
