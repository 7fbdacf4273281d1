"""Reading captures, without a guest."""

import gzip
import lzma
import random
import struct
import tracemalloc

import pytest

from captures import block, datagram, interface, packet, pcap, pcapng, section, sll, sll2
from wrongpath.formats.capture import frames as reading
from wrongpath.guest import packets
from wrongpath.model.capture import MAX_FRAMES, Capture
from wrongpath.support import invocation
from wrongpath.support.errors import BadInput

FRAMES = tuple(datagram([10, 0, 0, n], 53, b"x" * (n * 101 + 1)) for n in range(3))
SIX = packets.ethernet(packets.IPV6, packets.ip(bytes(16), bytes(16), 17, packets.udp(1, 2, b"6")))
BOTH = (FRAMES[1], SIX)
SENDER = bytes([2, 0, 0, 0, 0, 7])


@pytest.fixture
def read(tmp_path):
    def reader(content):
        (tmp_path / "-").write_bytes(content)
        return reading.read_capture(tmp_path / "-")

    return reader


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    "write",
    [
        lambda order: pcap(FRAMES, order=order),
        lambda order: pcap(FRAMES, order=order, magic=0xA1B23C4D),
        lambda order: pcap(FRAMES, order=order, magic=0xA1B2CD34, more=bytes(8)),
        lambda order: pcap(FRAMES, 0x04000001, order),
        lambda order: pcapng(FRAMES, order=order),
    ],
    ids=["pcap", "nanoseconds", "modified", "flags", "pcapng"],
)
def test_each_container_gives_the_same_frames_and_no_note(read, write, order, pack):
    frames, capture = read(pack(write(order)))
    assert (frames, capture, capture.notes()) == (FRAMES, Capture(frames=3, taken=3), [])


def loopback(order, six):
    families = (struct.pack(f"{order}I", family) for family in (2, six))
    return [family + frame[14:] for family, frame in zip(families, BOTH, strict=True)]


@pytest.mark.parametrize("write", [pcap, pcapng])
@pytest.mark.parametrize(
    ("link_type", "captured"),
    [
        (113, list(map(sll, BOTH))),
        (276, list(map(sll2, BOTH))),
        *((raw, [frame[14:] for frame in BOTH]) for raw in (101, 12, 14, 228, 229)),
        (0, loopback("<", 30)),
        (0, loopback(">", 28)),
        (108, loopback(">", 24)),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_other_link_types_get_an_ethernet_header(read, write, link_type, captured):
    frames, capture = read(write(captured, link_type))
    assert (frames, capture) == (BOTH, Capture(frames=2, taken=2, new_header=2))
    assert capture.notes() == [
        "--packets: frames changed, of 2 taken: 2 with a made-up Ethernet header"
    ]


@pytest.mark.parametrize(("link_type", "cook"), [(113, sll), (276, sll2)])
def test_a_cooked_header_gives_what_it_knows(read, link_type, cook):
    tagged = packets.ethernet(0x8100, b"\0\5" + FRAMES[0][12:], bytes(6) + SENDER)
    spanning_tree = packets.ethernet(4, b"\x42\x42\x03" + bytes(35))
    netlink, can = cook(tagged, device=824), cook(packets.ethernet(0xC, bytes(16)), device=280)
    captured = [cook(tagged), cook(tagged, way=1), cook(spanning_tree, way=2), netlink, can]
    frames, capture = read(pcap(captured, link_type))
    assert frames[:2] == (tagged, b"\xff" * 6 + tagged[6:])
    assert frames[2] == packets.ethernet(38, spanning_tree[14:], b"\1" + bytes(11))
    assert capture == Capture(frames=5, taken=3, new_header=3, other_protocol=2)


def test_each_section_has_its_own_byte_order_and_interfaces(read):
    one, two, three = FRAMES
    content = [
        *(section(), interface(1), interface(113, 65535), interface(127), interface(60000)),
        *(packet(sll(two), 1, comment=b"odd"), packet(one), packet(one, 2), packet(one, 3)),
        block(4, "I", 0),
        *(section(">"), interface(101, 40, ">"), interface(1, order=">")),
        block(2, "HH4I", 1, 7, 0, 0, len(three), len(three), data=three, order=">"),
        block(3, "I", len(two) - 14, data=two[14:54], order=">"),
        block(5, "3I", 0, 0, 0, order=">"),
    ]
    frames, capture = read(b"".join(content))
    assert frames == (two, one, three, two[:54].ljust(len(two), b"\0"))
    assert capture.notes() == [
        "--packets: frames left out, 2 of 6: 2 of another link type "
        "(802.11 plus radiotap header, number 60000)",
        "--packets: frames changed, of 4 taken: 2 with a made-up Ethernet header; "
        "1 with zeros for the bytes that the capture cut off",
    ]


@pytest.mark.parametrize(("link_type", "cook"), [(1, bytes), (276, sll2)])
def test_a_frame_is_judged_by_its_length_on_the_wire(read, link_type, cook):
    sent = [FRAMES[0].ljust(length, b"x") for length in (60, 2048, 2049, 65000)]
    frames, capture = read(pcap([*map(cook, sent), cook(sent[0])[:13]], link_type, snapshot=96))
    kept = 96 - len(cook(bytes(14))) + 14
    assert frames == (sent[0], sent[1][:kept] + bytes(2048 - kept))
    assert (capture.frames, capture.padded, capture.oversized, capture.short) == (5, 1, 2, 1)


@pytest.mark.parametrize(
    "content",
    [
        pcap(FRAMES)[:-1],
        pcap(FRAMES)[: -len(FRAMES[2]) - 5],
        pcapng(FRAMES)[:-2],
        gzip.compress(pcap(FRAMES), 0)[:-20],
    ],
    ids=["frame", "header", "pcapng", "gzip"],
)
def test_a_file_whose_writer_was_killed_gives_its_whole_frames(read, content):
    assert read(content) == (FRAMES[:2], Capture(frames=3, taken=2, unfinished=1))


def test_of_a_long_capture_it_takes_the_first_frames_and_counts_all(read):
    sent = [datagram(n.to_bytes(4), 1) for n in range(MAX_FRAMES + 100)]
    frames, capture = read(pcap([bytes(3000), *sent, bytes(3000)]))
    assert frames == tuple(sent[:MAX_FRAMES])
    assert capture == Capture(frames=8294, taken=8192, oversized=1, past_limit=101)
    assert capture.notes() == [
        "--packets: of 8,294 frames, the lab takes the first 8,192 that it can replay",
        "--packets: frames left out, 1 of the first 8,193: "
        "1 of over 2,048 bytes (GRO, TSO or jumbo frames)",
    ]


def test_a_million_frames_replay(read):
    head, thousand = pcap([]), pcap([FRAMES[0]] * 1000)[24:]
    frames, capture = read(gzip.compress(head) + gzip.compress(thousand) * 1000)
    assert (len(frames), capture.frames, capture.is_whole) == (MAX_FRAMES, 1_000_000, True)


@pytest.mark.parametrize(("limit", "total"), [(3, None), (2, "of more than 2 frames")])
def test_counting_ends_at_a_limit(read, monkeypatch, limit, total):
    monkeypatch.setattr(reading, "MAX_COUNTED", limit)
    notes = read(pcap(FRAMES))[1].notes()
    assert [total in note for note in notes] == [True] * bool(total)


def test_a_large_file_is_neither_held_in_memory_nor_copied_for_a_journal(tmp_path):
    small, large = tmp_path / "small", tmp_path / "large"
    small.write_bytes(pcap(FRAMES))
    large.write_bytes(pcap([*FRAMES, *[bytes(60000)] * 600]))
    with invocation.noting("a test"):
        tracemalloc.start()
        counts = [reading.read_capture(path)[1].frames for path in (small, large)]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert list(invocation.current().files) == [small]
    assert counts == [3, 603]
    assert peak < 4 << 20


def changed(content, at, value):
    return content[:at] + struct.pack("<I", value) + content[at:][4:]


START = section() + interface()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"12:00:01 IP 10.0.0.1 > 10.0.0.2: UDP", "not a pcap or pcapng file: save it as one"),
        (lzma.compress(pcap(FRAMES)), "packed with xz"),
        (gzip.compress(b"words"), "not a pcap or pcapng file"),
        (changed(gzip.compress(pcap(FRAMES)), -8, 0), "cannot be unpacked: CRC"),
        (pcap([]), "holds no packet"),
        (pcapng([]), "holds no packet"),
        (pcap(FRAMES)[:10], "1 unfinished"),
        (pcap(FRAMES, 105), r"no frame that can be replayed: 3 of another link type \(802.11\)"),
        (pcap([bytes(9000), bytes(13)]), "1 of over 2,048 bytes .*; 1 without a whole"),
        (pcap([b"", bytes(20)], 101), "1 without a whole .*; 1 of a protocol"),
        (changed(pcap(FRAMES), 4, 3), "version 3 of pcap,"),
        (changed(pcap(FRAMES), 32, 1 << 20), "damaged: frame 1 claims to have 1,048,576 bytes"),
        (changed(pcapng(FRAMES), 8, 0), "gives no byte order"),
        (changed(pcapng(FRAMES), 12, 2), "version 2 of pcapng"),
        (changed(pcapng(FRAMES), -4, 12), "the two lengths of block 5 differ"),
        (START + changed(packet(SIX), 4, 0), "block 3 claims to have 0 bytes"),
        (START + changed(packet(SIX), 20, 68), "block 3 is too short for its frame"),
        (START + block(6, "I", 0), "too short for its fields"),
        (START + section() + packet(SIX), "block 4 is of interface 0, which"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_capture_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(BadInput, match=cause):
        read(content)


def test_damage_gives_a_message_or_frames_that_the_guest_takes(read):
    generator, outcomes = random.Random(1), set()
    wholes = [pcap(map(sll, BOTH), 113), pcapng(BOTH) + pcapng(loopback(">", 24), 108, ">")]
    for _ in range(500):
        content = bytearray(generator.choice(wholes))
        for _ in range(3):
            content[generator.randrange(len(content))] = generator.choice((0, 1, 3, 255))
        try:
            frames, _ = read(content)
        except BadInput:
            outcomes.add("refused")
        else:
            outcomes.add(all(14 <= len(frame) <= 2048 for frame in frames))
    assert outcomes == {"refused", True}
