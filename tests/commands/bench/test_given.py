"""A program's frames and maps are its own: as Linux gives them, whatever else the files hold."""

import pytest

from captures import datagram, pcap
from wrongpath import api

pytestmark = pytest.mark.guest

PROGRAMS = """#include "workload.h"
#define TABLE(name, kind) struct { \\
    __uint(type, kind); __uint(max_entries, 4); __type(key, __u32); __type(value, __u32); \\
} name SEC(".maps")
TABLE(jumps, BPF_MAP_TYPE_PROG_ARRAY);
TABLE(further, BPF_MAP_TYPE_PROG_ARRAY);
TABLE(values, BPF_MAP_TYPE_ARRAY);
TABLE(unmade, BPF_MAP_TYPE_LPM_TRIE);
TABLE(ports, BPF_MAP_TYPE_DEVMAP);
TABLE(hashed, BPF_MAP_TYPE_DEVMAP_HASH);
TABLE(cpus, BPF_MAP_TYPE_CPUMAP);
SEC("xdp") int alone(void *frame) { return 2; }
SEC("xdp") int first(void *frame) { bpf_tail_call(frame, &jumps, 0); return 0; }
SEC("xdp") int second(void *frame) { bpf_tail_call(frame, &further, 0); return 0; }
SEC("xdp") int third(void *frame) {
    __u32 key = 1, *value = bpf_map_lookup_elem(&values, &key);
    return value ? *value : 0;
}
SEC("xdp") int bad(struct xdp_md *frame) { return *(char *)(long)frame->data; }
SEC("xdp") int redirects(void *frame) {
    return bpf_redirect_map(&ports, 1, 0) * 100 + bpf_redirect_map(&hashed, 77, 0) * 10 +
           bpf_redirect_map(&cpus, 0, 0);
}
SEC("xdp") int grows(struct xdp_md *frame) {
    bpf_xdp_adjust_tail(frame, 3456 - 47);
    bpf_xdp_adjust_tail(frame, 1);
    return bpf_xdp_get_buff_len(frame);
}
SEC("tc") int tagged(struct __sk_buff *skb) { return skb->protocol << 16 | skb->vlan_tci; }
"""
FRAME = datagram([10, 0, 0, 1], 53)


@pytest.fixture
def run(tmp_path):
    def bench(program, maps="", frames=(FRAME,), mitigation="none"):
        (tmp_path / "mine.c").write_text(PROGRAMS)
        (tmp_path / "maps.toml").write_text(maps)
        (tmp_path / "in.pcap").write_bytes(pcap(frames))
        (row,) = api.bench(
            api.Experiment(mitigations=[mitigation]),
            [tmp_path / "mine.c"],
            program=program,
            maps=tmp_path / "maps.toml",
            packets=tmp_path / "in.pcap",
            split=False,
            runs=4,
        ).to_dicts()
        assert (row["status"], row["error"]) == ("ok", None)
        return row

    return bench


def test_what_goes_into_other_programs_maps_is_left_out(run):
    maps = 'tail_calls.jumps = [{key = 0, program = "bad"}]\nmaps.unmade = [{key = 1, value = 1}]'
    assert run("alone", maps)["bpf_instructions"] == 2


def test_a_callee_gets_its_own_callees_and_entries(run):
    maps = """tail_calls.jumps = [{key = 0, program = "second"}]
              tail_calls.further = [{key = 0, program = "third"}]
              maps.values = [{key = 1, value = 9}]"""
    assert run("first", maps)["retval"] == 9


@pytest.mark.parametrize("mitigation", ["none", "beebox", "safebpf-sfi", "hive"])
def test_redirect_maps_take_entries(run, mitigation):
    maps = """maps.ports = [{key = 1, value = 1}]
              maps.hashed = [{key = 77, value = 1}]
              maps.cpus = [{key = 0, value = 64}]"""
    assert run("redirects", maps, mitigation=mitigation)["retval"] == 444


def test_a_frames_room_to_grow_does_not_follow_the_capture(run):
    assert len(FRAME) == 47
    assert run("grows")["retval"] == 3456


def test_a_tc_program_finds_the_vlan_tag_in_its_context(run):
    assert run("tagged", frames=[FRAME[:12] + b"\x81\0\0\5" + FRAME[12:]])["retval"] == 0x8_0005
