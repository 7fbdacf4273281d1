"""`bench` of users' objects and C files, end to end."""

import runpy
import struct

import pytest

from captures import datagram, pcap, pcapng
from places import TESTS
from wrongpath import api
from wrongpath.catalogue.workloads import load_workload
from wrongpath.commands.bench.programs.checks import frames_digest, map_digest
from wrongpath.formats import btf
from wrongpath.kernel.build import build_kernel

pytestmark = pytest.mark.guest

FIREWALL = TESTS.parent / "examples/own/firewall.bpf.c"
RULES = FIREWALL.with_name("firewall.toml")
FAULTS, FEATURES = (TESTS / "programs/bpf" / f"{n}.c" for n in ("faults", "features"))
XDP_DROP, XDP_PASS = 1, 2


def bench(file, mitigations, machine="armv85", **options):
    experiment = api.Experiment(mitigations=mitigations, machine=machine)
    return api.bench(experiment, [file], split=False, **options).to_dicts()


def source(folder, text):
    (folder / "mine.c").write_text(f'#include "workload.h"\n{text}')
    return folder / "mine.c"


def digests(row):
    return {each["map"]: each["digest"] and int(each["digest"], 16) for each in row["map_digests"]}


def test_a_file_alone_runs_each_program_that_can(machine, fenced):
    rows = {row["case"]: row for row in bench(FEATURES, [fenced], machine)}
    assert {case: (row["status"], row["retval"]) for case, row in rows.items()} == {
        "caller": ("ok", XDP_PASS),
        "calls": ("ok", 1),
        "lookup": ("ok", 0),
    }
    total = (32 + 128) * 3 * len(datagram(bytes(4), 1, bytes(32)))
    assert digests(rows["calls"])["object.bss"] == map_digest({bytes(4): struct.pack("<Q", total)})


def test_maps_globals_tail_calls_and_packets_reach_the_program(machine, tmp_path):
    frames = [
        datagram([10, 0, 0, 1], 53),
        datagram([10, 0, 0, 3], 53, bytes(900)),
        datagram([10, 0, 0, 3], 5201),
    ]
    (tmp_path / "in.pcapng").write_bytes(pcapng(frames))
    (row,) = bench(FIREWALL, ["lpm-stl"], machine, maps=RULES, packets=tmp_path / "in.pcapng")
    assert (row["status"], row["case"], row["runs"]) == ("ok", "firewall", 129)
    assert row["inputs"].startswith("in.pcapng (")
    assert int(row["frames_digest"], 16) == frames_digest(frames[n % 3] for n in range(32, 161))
    rules = {bytes([10, 0, 0, 1]): struct.pack("<QQ", 3, 54), bytes([10, 0, 0, 2]): bytes(16)}
    assert digests(row)["rules"] == map_digest(rules)
    assert digests(row)["object.bss"] == 0
    assert row["barriers_per_run"] > 0


def test_the_default_packet_and_the_picked_program():
    (plain,), (closed,) = (bench(FIREWALL, ["none"], program="udp", maps=m) for m in (None, RULES))
    assert (plain["retval"], closed["retval"]) == (XDP_PASS, XDP_DROP)


@pytest.mark.parametrize("section", ["socket", "tc"])
def test_socket_buffers_hold_the_captures_frames(tmp_path, section):
    file = source(
        tmp_path,
        f"""MAP(seen, BPF_MAP_TYPE_ARRAY, 1);
        SEC("{section}") int f(struct __sk_buff *skb) {{
            __u32 key = 0;
            __u64 *sum = bpf_map_lookup_elem(&seen, &key);
            if (sum) *sum += skb->len + (load_half(skb, 36) << 32);
            return 7;
        }}""",
    )
    frames = [datagram(bytes(4), 10, bytes(1400)), datagram(bytes(4), 1)]
    (tmp_path / "in.pcap").write_bytes(pcap(frames))
    for mode, runs in (("warm", 160), ("cold", 34)):
        (row,) = bench(file, ["lpm-fence"], packets=tmp_path / "in.pcap", mode=mode)
        total = runs // 2 * (sum(map(len, frames)) + (11 << 32))
        assert digests(row)["seen"] == map_digest({bytes(4): struct.pack("<Q", total)})


def test_co_re_finds_the_kernels_own_offset(machine, isa, tmp_path):
    assert " ENUM64 " in btf.dump(build_kernel(isa).vmlinux)
    file = source(
        tmp_path,
        """#include <bpf/bpf_core_read.h>
        struct task_struct { char comm[16]; } __attribute__((preserve_access_index));
        SEC("kprobe/vfs_read") int f(void *registers) {
            struct task_struct *task = (void *)bpf_get_current_task();
            __u32 start = 0;
            bpf_core_read(&start, sizeof(start), &task->comm);
            return start;
        }""",
    )
    rows = bench(file, ["berrify", *(["hive"] if machine == "armv85" else [])], machine)
    assert {row["retval"].to_bytes(4, "little") for row in rows} == {b"prog"}


def test_a_rejection_is_shown_whole_and_what_does_not_load_is_not_rejected(wrongpath):
    done = wrongpath("bench", FAULTS, "--program", "types", "--mitigation", "lpm")
    assert done.returncode == 0
    assert "faults.c:types, rejected under lpm:" in done.stdout
    assert "r0 = *(u32 *)(r3 +0)\nR3 invalid mem access 'scalar'" in done.stdout
    outcomes = {
        name: [(row["status"], row["cause"]) for row in bench(FAULTS, ["lpm"], program=name)]
        for name in ("types", "invalid", "missing_field")
    }
    assert outcomes == {
        "types": [("rejected", "types")],
        "invalid": [("rejected", "invalid")],
        "missing_field": [("not-loaded", None)],
    }


def test_the_checksum_is_sctps():
    reference = runpy.run_path(str(load_workload("checksum").reference))
    assert reference["crc32c"](b"123456789") == 0xE3069283
    (row,) = bench("checksum", ["berrify"], runs=4)
    assert (row["status"], row["checked_against"]) == ("ok", "reference")


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("hash", {"maps": RULES}, "--maps is for object and C files"),
        (FEATURES, {"program": "caler"}, "did you mean 'caller'"),
        (FEATURES.with_name("hooks.c"), {"program": "ops"}, "in section 'sockops'"),
        (FEATURES, {"mode": "syscall"}, "a device runs XDP"),
        (FEATURES, {"packets": "absent.pcap"}, "does not exist"),
        (FEATURES, {"packets": "-"}, "cannot come from standard input"),
        (FEATURES, {"maps": RULES}, "unknown map 'rules'"),
        (FEATURES, {"size": [1]}, "--size is for servers"),
    ],
)
def test_options_that_would_have_no_effect_are_refused(name, options, cause):
    with pytest.raises(api.BadInput, match=cause):
        bench(name, ["none"], **options)
