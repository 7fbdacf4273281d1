"""Classic and seccomp filters, and files from the Linux source, without a guest."""

import random
import struct
import tarfile

import pytest

from wrongpath.catalogue.workloads import load_workload
from wrongpath.formats import pcap
from wrongpath.guest import packets
from wrongpath.jobs import seccomp
from wrongpath.kernel.base import extract_files
from wrongpath.support.errors import BadInput

POLICY = load_workload("seccomp").source


def test_the_classic_filters_grow_and_tell_frames_apart():
    codes = [pcap.read_filter(load_workload(f"bpf{n}").source) for n in range(1, 7)]
    assert list(map(len, codes)) == sorted(set(map(len, codes)))
    ours = packets.loopback_datagram(random.Random(1))
    segment = packets.ip(packets.LOOPBACK, packets.LOOPBACK, packets.TCP, packets.tcp(7, 9, b""))
    other = packets.ethernet(packets.IPV4, segment)
    assert all(pcap.run_filter(code, ours) and not pcap.run_filter(code, other) for code in codes)
    assert packets.is_loopback_datagram(ours)
    assert not packets.is_loopback_datagram(other)


@pytest.mark.parametrize(
    ("text", "cause"), [("port and", "syntax error"), ("# udp\n", "no pcap expression")]
)
def test_wrong_expressions_are_refused(tmp_path, text, cause):
    (tmp_path / "filter.txt").write_text(text)
    with pytest.raises(BadInput, match=cause):
        pcap.read_filter(tmp_path / "filter.txt")


def test_the_seccomp_filter_follows_its_policy(isa):
    policy, generator = seccomp.read_policy(POLICY), random.Random(1)
    code = seccomp.compile_policy(policy, isa)

    def run(data):
        # libpcap's interpreter loads words in network order, and seccomp in the machine's.
        return pcap.run_filter(code, struct.pack(">16I", *struct.unpack("<16I", data)))

    values = [0, 1, 2, 4, 6, 8, 10, 0x801, 0x10100, 1 << 32 | 1]
    verdicts = {}
    for call in [*policy.allow, "ptrace", *list(policy.allow_if) * 200]:
        update = {"call": call, "arguments": generator.choices(values, k=6)}
        asked = policy.model_copy(update={"measure": policy.measure.model_copy(update=update)})
        assert run(seccomp.call_data(asked, isa)) == asked.verdict
        verdicts.setdefault(call, set()).add(asked.verdict)
    assert verdicts["ptrace"] == {seccomp.DENY}
    assert all(verdicts[call] == {seccomp.ALLOW, seccomp.DENY} for call in policy.allow_if)
    foreign = seccomp.call_data(policy, "arm64" if isa == "x86_64" else "x86_64")
    assert run(foreign) not in (seccomp.ALLOW, seccomp.DENY)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"ioctl", ', "", "must list ioctl"),
        ('"lseek"', '"fcntl"', "in both"),
        ('"lseek"', '"lsek"', "did you mean 'lseek'"),
        ("argument = 2", "argument = 6", "argument"),
    ],
)
def test_wrong_policies_are_refused(tmp_path, old, new, cause):
    (tmp_path / "policy.toml").write_text(POLICY.read_text().replace(old, new))
    with pytest.raises(BadInput, match=cause):
        seccomp.compile_policy(seccomp.read_policy(tmp_path / "policy.toml"), "arm64")


@pytest.mark.usefixtures("empty_cache")
@pytest.mark.parametrize("source", ["linux", "linux.tar.gz"])
def test_files_come_from_the_users_linux(tmp_path, source):
    (tmp_path / "linux/tools").mkdir(parents=True)
    (tmp_path / "linux/tools/a.c").write_text("mine")
    (tmp_path / "linux/Makefile").write_text("VERSION = 6\nPATCHLEVEL = 12\nSUBLEVEL = 122\n")
    with tarfile.open(tmp_path / "linux.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "linux", "linux")
    assert (extract_files(tmp_path / source, ["tools/a.c"]) / "a.c").read_text() == "mine"
    with pytest.raises(BadInput, match=r"tools/b\.c"):
        extract_files(tmp_path / source, ["tools/b.c"])
