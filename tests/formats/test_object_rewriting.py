"""The rewriting of BPF objects for libbpf."""

import contextlib
import random

import pytest

from places import TESTS
from wrongpath.formats import btf, elf
from wrongpath.support.errors import BadInput
from wrongpath.toolchain.build import build_bpf

PROGRAMS = TESTS / "programs/bpf"
CALLS = """struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY); __uint(max_entries, 4); __uint(key_size, 4);
    __array(values, int(void *));
} calls SEC(".maps")"""


def parsed(source):
    return elf.parse_bpf(source, build_bpf("arm64", source).read_bytes())


def written(folder, text):
    (folder / "mine.c").write_text(f'#include "workload.h"\n{text}')
    return parsed(folder / "mine.c")


def tail(name, place):
    tag = f'__attribute__((btf_decl_tag("tail:{place}")))'
    return f'SEC("tc") {tag} int {name}(void *context) {{ return 0; }}\n'


def test_what_libbpf_takes_is_left_as_it_is():
    features = parsed(PROGRAMS / "features.c")
    assert features.excerpt(["caller"]).content == features.content


def test_a_program_gets_only_the_callees_that_it_can_reach():
    cilium = parsed(PROGRAMS / "conventions.c")
    assert set(cilium.callees) == set(cilium.excerpt(["entry"]).callees) == {"middle", "last"}
    assert cilium.excerpt(["records"]).callees == ()
    assert cilium.excerpt(["entry"], with_callees=False).callees == ()


def test_a_static_program_can_start_in_a_program_array(tmp_path):
    programs = "".join(f'SEC("tc") static int {n}(void *c) {{ return {ord(n)}; }}' for n in "ab")
    mine = written(tmp_path, programs + CALLS + "= { .values = { [3] = (void *)b } };")
    assert mine.callees == ("b",)


def test_bpftool_reads_the_rewritten_maps():
    legacy = parsed(PROGRAMS / "legacy.c")
    variables = btf.Types(legacy.path, legacy.excerpt(["entry"]).content).variables()
    assert {section: set(names) for section, names in variables.items()} == {
        ".maps": {"calls", "table", "array"}
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (tail("a", "absent/1"), "slot 1 of absent, which is no program array"),
        (f"{CALLS};" + tail("a", "calls/4"), "slot 4 of calls, but only 4"),
        (f"{CALLS};" + tail("a", "calls/1") + tail("b", "calls/1"), "as [ab] does"),
        ('int old[3] SEC("maps");', "old has 12 bytes, which is too few"),
        ('static int old[5] SEC("maps");', "map old is static"),
    ],
    ids=["absent", "beyond", "twice", "short", "static"],
)
def test_what_no_loader_takes_is_refused(tmp_path, text, cause):
    with pytest.raises(BadInput, match=cause):
        written(tmp_path, text)


@pytest.mark.parametrize("name", ["conventions", "legacy", "externs"])
def test_a_damaged_object_is_refused_or_taken_and_never_trips_the_lab(name):
    whole, generator, taken = parsed(PROGRAMS / f"{name}.c"), random.Random(1), 0
    for _ in range(60):
        content = bytearray(whole.content)
        for _ in range(8):
            content[generator.randrange(len(content))] = generator.randrange(256)
        with contextlib.suppress(BadInput):
            damaged = elf.parse_bpf(whole.path, bytes(content))
            taken += all(damaged.excerpt([program]).content for program in damaged.sections)
    assert 0 < taken < 60
