"""BPF as text, against what clang's assembler makes of that text."""

import io
import struct

import pytest
from elftools.elf.elffile import ELFFile

from wrongpath.commands.disasm.view import listing
from wrongpath.formats.code import bpf, words
from wrongpath.formats.code.lines import source_lines
from wrongpath.model.place import Place
from wrongpath.support import tools
from wrongpath.toolchain import build

LINES = [
    *(f"{w}1 {op}= {each}" for w in "rw" for op in "+-*/|&^" for each in (f"{w}2", "-7")),
    *("r1 <<= 3", "w1 >>= w4", "r5 s>>= 63", "r1 = r10", "w9 = 0x1234", "r3 = -r3"),
    *("r1 = be16 r1", "r2 = le64 r2", "exit"),
    *(f"r1 = *(u{bits} *)(r10 -8)" for bits in (8, 16, 32, 64)),
    *("*(u16 *)(r1 +6) = r2", "r0 = *(u8 *)skb[23]"),
]


def assembled(lines, tmp_path):
    (tmp_path / "a.s").write_text("\n".join(lines) + "\n")
    tools.run(["clang", "-target", "bpfel", "-c", "a.s"], cwd=tmp_path)
    with (tmp_path / "a.o").open("rb") as file:
        data = ELFFile(file).get_section_by_name(".text").data()
    code = [bpf.decode(word) for (word,) in struct.iter_unpack("<Q", data)]
    return [bpf.text(code, index) for index in range(len(code))]


def test_text_comes_back_from_the_assembler(tmp_path):
    assert assembled(LINES, tmp_path) == LINES


@pytest.mark.parametrize("test", ["==", "!=", ">", ">=", "<", "<=", "s>", "s>=", "s<", "s<="])
def test_a_jump_names_its_target_past_a_wide_instruction(tmp_path, test):
    lines = [f"if w1 {test} 5 goto +2", "r2 = 0x1ffffffff ll", "goto -4"]
    assert assembled(lines, tmp_path) == [
        f"if w1 {test} 5 goto 3",
        "r2 = 0x1ffffffff",
        "",
        "goto 0",
    ]


def test_no_opcode_is_too_strange_to_print():
    assert all(bpf.text([bpf.Instruction(code, 1, 2, 3, 4)], 0) for code in range(1, 256))


def test_lines_have_their_text_from_any_folder_and_no_path_of_the_host(tmp_path):
    texts = {
        "own/main.c": '#include "near.h"\n#include "../above.h"\n#include <far.h>\n'
        '__attribute__((section("socket"))) int f(volatile int *p) {\n'
        "near(p); above(p); far(p);\nreturn *p;\n}",
        "own/near.h": "static void near(volatile int *p) {\np[1] = 11;\n}",
        "above.h": "static void above(volatile int *p) {\np[2] = 22;\n}",
        "borrowed/far.h": "static void far(volatile int *p) {\np[3] = 33;\n}",
    }
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    built = build.build_bpf("arm64", tmp_path / "own/main.c", tmp_path / "borrowed", fresh=True)
    content = built.read_bytes()
    data = ELFFile(io.BytesIO(content)).get_section_by_name("socket").data()
    code = [bpf.decode(word) for (word,) in struct.iter_unpack("<Q", data)]
    assert set(source_lines(content, "f", code).values()) >= {
        ("near.h:2", "p[1] = 11;"),
        ("above.h:2", "p[2] = 22;"),
        ("far.h:2", "p[3] = 33;"),
        ("main.c:6", "return *p;"),
    }
    assert not [path for path in (tmp_path, built.parent.parent) if bytes(path) in content]


def test_what_a_place_lacks_is_left_out():
    place = Place(program="f", bpf_index=0, bpf="exit", line="lost.c:7").model_dump()
    assert list(listing({"listing": [{"place": place, "native": []}]})) == [
        "f:",
        "; lost.c:7",
    ]
    assert words.where(Place().model_dump()) == "an unknown place"
