"""kernels/beebox/harden, on a function of a few instructions."""

import sys

import pytest

from wrongpath.support import tools
from wrongpath.support.paths import data_dir

FRAMES = {"arm64": "stp x29, x30, [sp, -32]!", "x86_64": "subq $32, %rsp"}
TRAPS = {"arm64": "brk", "x86_64": "ud2"}
UNBOX = "add x18, x28, w1, uxtw"

REWRITTEN = [
    ("arm64", "ldr x0, [x1]", "ldr x0, [x28, w1, uxtw]"),
    ("arm64", "ldr x0, [x1], 8", "ldr x0, [x28, w1, uxtw]; add x1, x1, 8"),
    ("arm64", "ldr x0, [x1, x2, lsl 3]", "add x18, x1, x2, lsl 3; ldr x0, [x28, w18, uxtw]"),
    ("arm64", "str x0, [sp, 24]", "add x18, x28, w25, uxtw; str x0, [x18, 24]"),
    ("arm64", "add x0, sp, 24", "add w0, w25, 24"),
    (
        "arm64",
        "str x0, [x1, 8]; ldr x1, [x1, 16]; ldr x2, [x1, 8]",
        f"{UNBOX}; str x0, [x18, 8]; ldr x1, [x18, 16]; {UNBOX}; ldr x2, [x18, 8]",
    ),
    (
        "arm64",
        "ldr x0, [x1, 8]; 1:; ldr x2, [x1, 16]",
        f"{UNBOX}; ldr x0, [x18, 8]; 1:; {UNBOX}; ldr x2, [x18, 16]",
    ),
    ("x86_64", "incl 8(%rdi)", "movl %edi, %r11d; incl 8(%r12,%r11)"),
    ("x86_64", "incl (%rdi,%rsi,4)", "leal (%rdi,%rsi,4), %r11d; incl (%r12,%r11)"),
    ("x86_64", "movq %rax, 24(%rsp)", "movq %rax, 24(%r12,%rbp)"),
    ("x86_64", "movl count(%rip), %eax", "movl count(%rip), %eax"),
    (
        "x86_64",
        "movq %rax, (%r8); movq 8(%r8), %r8; movq (%r8), %rax",
        "movl %r8d, %r11d; movq %rax, (%r12,%r11); movq 8(%r12,%r11), %r8; "
        "movl %r8d, %r11d; movq (%r12,%r11), %rax",
    ),
]
TRAPPED = [
    *(("arm64", text) for text in ("blr x1", "bl printk", "adrp x0, count", "add x0, sp, x1")),
    *(("x86_64", text) for text in ("call *%rax", "call printk", "incl count(%rip)", "rep movsb")),
]


def run_harden(folder, isa, listing):
    (folder / "code.s").write_text(listing)
    (folder / "su.h").write_text("DECLARE_HELPER(su_probe);")
    command = [sys.executable, "-B", data_dir("kernels") / "beebox/harden/main.py", "--isa", isa]
    return tools.run([*command, "--prefix", "su_", "--header", "su.h", "code.s"], cwd=folder)


def harden(folder, isa, text):
    listing = f".type probe, %function\nprobe:\n{FRAMES[isa]}\n{text}\n.size probe, .-probe\n"
    output = run_harden(folder, isa, listing)
    body = output.partition(FRAMES[isa])[2].partition("SYM_FUNC_END")[0]
    return "; ".join(map(str.strip, body.strip().splitlines()))


@pytest.mark.parametrize(("isa", "text", "confined"), REWRITTEN)
def test_an_access_is_confined(tmp_path, isa, text, confined):
    assert harden(tmp_path, isa, text) == confined


def test_callers_at_different_depths_pass_stack_arguments_in_one_place(tmp_path):
    def function(name, body):
        return f".type {name}, %function\n{name}:\n{body}\n.size {name}, .-{name}\n"

    caller = "subq $16, %rsp\nmovq %rax, (%rsp)\ncall callee"
    listing = [
        function("probe", "subq $32, %rsp\ncall near\ncall between"),
        function("between", "subq $64, %rsp\ncall far"),
        *(function(name, caller) for name in ("near", "far")),
        function("callee", "movq 8(%rsp), %rax"),
    ]
    output = run_harden(tmp_path, "x86_64", "".join(listing))
    assert output.count("movq %rax, 96(%r12,%rbp)") == 2
    assert "movq 96(%r12,%rbp), %rax" in output


@pytest.mark.parametrize(("isa", "text"), TRAPPED)
def test_what_cannot_be_confined_is_a_trap(tmp_path, isa, text):
    code, _, comment = harden(tmp_path, isa, text).partition("/*")
    assert (code.split()[0].rstrip(";"), comment) == (TRAPS[isa], f" {text} */")
