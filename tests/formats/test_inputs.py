"""Files of maps, without a guest."""

import struct
import tomllib
from pathlib import Path

import pytest

from wrongpath.catalogue import maps as contents
from wrongpath.catalogue.maps import Wishes
from wrongpath.jobs import bare, objects
from wrongpath.jobs.inputs import Inputs
from wrongpath.support.errors import BadInput

TYPES = """
#include "workload.h"
enum colour { RED = 1, BLUE = -2 };
struct odd {
    __u8 low : 3, high : 5;
    __be16 port;
    union { __u32 number; __u8 octets[4]; };
    char name[6];
    __u8 mac[6];
    enum colour colour;
    __s16 list[3];
    _Bool flag;
};
struct { __uint(type, BPF_MAP_TYPE_HASH); __uint(max_entries, 2);
         __type(key, __u8[16]); __type(value, struct odd); } table SEC(".maps");
struct { __uint(type, BPF_MAP_TYPE_ARRAY); __uint(max_entries, 4);
         __uint(key_size, 4); __uint(value_size, 2); } raw SEC(".maps");
struct { __uint(type, BPF_MAP_TYPE_RINGBUF); } ring SEC(".maps");
struct { __uint(type, BPF_MAP_TYPE_PROG_ARRAY); __uint(max_entries, 2);
         __type(key, __u32); __type(value, __u32); } next SEC(".maps");
__u64 first = 1, second = 2;
struct odd twin = { 5, 17, 0x5000, { 0x0100000a }, "eth0",
                    { 2, 0, 0, 0, 0, 255 }, BLUE, { -1, 7 }, 1 };
SEC("xdp") int main_program(void *context) { return first + second; }
"""


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    source = tmp_path_factory.mktemp("typed") / "typed.c"
    source.write_text(TYPES)
    return objects.open_file(source, "arm64", None)


def resolve(typed, text):
    return contents.resolve(Wishes(**tomllib.loads(text)), Path("m.toml"), typed)


def test_a_value_has_the_bytes_that_clang_gives_it(typed):
    found = resolve(
        typed,
        """
        [[maps.table]]
        key = "::1"
        [maps.table.value]
        low = 5
        high = 17
        port = 80
        number = "10.0.0.1"
        name = "eth0"
        mac = "02:00:00:00:00:FF"
        colour = "BLUE"
        list = [-1, 7]
        flag = true
        """,
    )
    ((key, value),) = found.maps["table"].items()
    assert key == bytes(15) + b"\1"
    assert len(value) == 32
    assert value in typed.content


def test_untyped_maps_and_variables_are_set_too(typed):
    found = resolve(
        typed,
        """
        globals = { second = 258 }
        sizes = { raw = 9 }
        maps.raw = [{ key = 8, value = "hex:abcd" }]
        """,
    )
    assert found.maps == {"raw": {struct.pack("<I", 8): b"\xab\xcd"}}
    assert found.settings == ("size raw 9 -", "global .data 8 0201000000000000")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("globals.secnd = 1", "did you mean 'second'"),
        ("sizes.tabel = 1", "did you mean 'table'"),
        ("globals.first = 1.5", "takes a whole number, not 1.5"),
        ("globals.twin = 1", "takes a table"),
        ("globals.twin.low = 8", "does not fit in 3 bits"),
        ("globals.twin.port = 65536", "does not fit in 16 bits"),
        ("globals.twin.prot = 1", "did you mean 'port'"),
        ("globals.twin.colour = 'BLEU'", "did you mean 'BLUE'"),
        ("globals.twin.name = 'too long'", "room for 6 bytes"),
        ("globals.twin.list = [1, 2, 3, 4]", "room for 6 bytes"),
        ("globals.twin.number = '::1'", "has 4 bytes, and '::1' has 16"),
        ("globals.twin.number = '1.2.3'", "no IP or MAC address"),
        ("globals.twin = { number = 1, octets = [1] }", "overlaps"),
        ("maps.raw = [{ key = 4, value = 1 }]", "room for 4 entries, not 5"),
        ("maps.raw = [{ key = 1, value = 1 }, { key = 1, value = 2 }]", "the same key"),
        ("maps.ring = []", "takes no entries"),
        ("maps.next = []", "under tail_calls"),
        ("tail_calls.raw = []", "no program array"),
        ("tail_calls.next = [{ key = 0, program = 'main' }]", "did you mean 'main_program'"),
    ],
)
def test_a_wrong_wish_is_refused_with_its_cause(typed, text, cause):
    with pytest.raises(BadInput, match=f"m.toml, for typed.c: .*{cause}"):
        resolve(typed, text)


@pytest.mark.parametrize(
    ("text", "is_empty"),
    [
        *((text, True) for text in ("", "# globals.first = 3\n", "format = 1", "[maps]\nraw = []")),
        ("globals.first = 0", False),
    ],
)
def test_a_file_of_maps_that_sets_nothing_is_named(typed, tmp_path, capsys, text, is_empty):
    (tmp_path / "m.toml").write_text(text)
    (tmp_path / "typed.o").write_bytes(typed.content)
    inputs = Inputs(maps=tmp_path / "m.toml")
    notes = bare.open_bare(tmp_path / "typed.o", inputs, "arm64", None).contents.notes
    assert [note.startswith("--maps: m.toml is empty") for note in notes] == [True] * is_empty
    assert capsys.readouterr().err.splitlines() == list(notes)
