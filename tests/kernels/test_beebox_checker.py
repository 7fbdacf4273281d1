"""Each rule of tests/confinement, on code that keeps it and on a twin that does not."""

import pytest

from confinement import Kernel, check
from wrongpath.model.isa import ISAS
from wrongpath.support import tools

# The program, and then a helper that it may call.
FRAMES = {
    "x86_64": (
        ".intel_syntax noprefix; program: movabs r12, 0xffffc90100000000; mov ebp, 65536; {}; ret",
        "beebox_su_helper: {}; ret",
    ),
    "arm64": (
        "program: mov x28, 0xffff800100000000 & ~0xffff00000000; movk x28, 0x8001, lsl 32;"
        "mov w25, 65536; {}; ret",
        "beebox_su_helper: {}; ret",
    ),
}
OUTSIDE, STACK, BARRIER = "outside the box", "kernel stack", "barrier"
CALL, BL = "call beebox_su_helper", "bl beebox_su_helper"
INPUT = "mov esi, 8; mov edx, 8"
MASKED = "sbb rax, rax; and rsi, rax; mov al, [rdi + rsi]"
COMPARE = "ldr x2, [x0]; cmp x1, x2; ngc x2, xzr"

# The program, the helper, what is right in place of @, what is wrong there, and the complaint.
RULES = {
    "x86_64": [
        ("@; mov rax, [r12 + rsi + 32767]", "", "mov esi, esi", "nop", OUTSIDE),
        ("mov esi, esi; je 1f; @; 1: mov al, [r12 + rsi]", "", "inc esi", "inc rsi", OUTSIDE),
        ("mov esi, 0; 1: mov al, [r12 + rsi]; add @, 99; jne 1b", "", "esi", "rsi", OUTSIDE),
        ("mov esi, esi; mov al, [r12 + rsi * @]", "", "2", "4", OUTSIDE),
        ("mov @, rsi", "", "r13", "r12", "base register"),
        ("mov [r12 + rbp], @", "", "rbp", "rdi", "native pointer"),
        ("je 1f; xor ebx, ebx; 1: @; mov [r12], rbx", "", "mov ebx, 1", "nop", "native pointer"),
        ("@", "", "mov eax, [rdi + 8]", "mov [rdi + 8], eax", OUTSIDE),
        ("je 1f; @; 1: mov eax, [rdi]", "", "nop", "mov rdi, [r12 + rbp]", OUTSIDE),
        ("@; mov al, [r12 + rbp]", "", "nop", "push rax; pop rax", STACK),
        ("@; call other; lfence", "", "lfence", "lfence; je 1f; 1:", BARRIER),
        ("lfence; call other; @", "", "lfence", "nop", BARRIER),
        (CALL, "@; pop rax", "pushfq", "push rbx", STACK),
        (CALL, "lfence; call other; @", "lfence", "nop", BARRIER),
        (f"mov esi, 8; {CALL}", "mov esi, esi; mov al, [@ + rsi]", "r12", "rdi", OUTSIDE),
        (f"{INPUT}; {CALL}", f"cmp rsi, @; {MASKED}", "[rdi]", "rdx", OUTSIDE),
        (f"{INPUT}; {CALL}", f"cmp @, [rdi]; {MASKED}", "rsi", "rdx", OUTSIDE),
        ("mov esi, 8; tzcnt @, rax; mov al, [r12 + rsi]", "", "rdx", "rsi", OUTSIDE),
        ("@", "", "nop", "rep movsb", "does not know"),
    ],
    "arm64": [
        ("ldr x2, [x28, @]", "", "w1, uxtw", "x1", OUTSIDE),
        ("mov w1, w1; b.eq 1f; @; 1: ldr x2, [x28, x1]", "", "neg w1, w1", "neg x1, x1", OUTSIDE),
        ("@; add x10, x28, x10; stadd x25, [x10]", "", "mov w10, w1", "mov x10, x1", OUTSIDE),
        ("mov @, x1", "", "x27", "x28", "base register"),
        ("str @, [x28, w25, uxtw]", "", "x25", "x28", "native pointer"),
        ("@ w1, [x0, 8]", "", "ldr", "str", OUTSIDE),
        ("dsb nsh; isb; bl other; @", "", "sb", "isb", BARRIER),
        (BL, "ldp @, x30, [sp], 16", "x29", "x19", STACK),
        (
            f"mov x1, 8; {BL}",
            f"{COMPARE}; @; and x1, x1, x2; ldr x0, [x0, x1]",
            "csdb",
            "nop",
            OUTSIDE,
        ),
    ],
}


def findings(folder, isa, program, helper):
    symbols = "".join(f".type {name}, %function\n" for name in ("beebox_su_helper", "other"))
    text = "\n".join([*FRAMES[isa], "other: ret", symbols]).format(program, helper)
    (folder / "code.s").write_text(text.replace(";", "\n"))
    flags = ["-nostdlib", "-static", "-Wl,-Ttext=0x10000,-e0"]
    flags += ["-march=armv8.5-a"] * (isa == "arm64")
    tools.run([f"{ISAS[isa].CROSS_COMPILE}gcc", *flags, "code.s", "-o", "code"], cwd=folder)
    kernel = Kernel(folder / "code")
    start, code = kernel.image.start, b""
    while start + len(code) not in kernel.functions:
        code += kernel.instruction(start + len(code)).bytes
    return check(kernel, [{"address": start, "code": code.hex()}], clean_context=True).findings


@pytest.mark.parametrize(("isa", "rule"), [(isa, rule) for isa in RULES for rule in RULES[isa]])
def test_a_rule(tmp_path, isa, rule):
    program, helper, right, wrong, complaint = rule
    kept, broken = (
        findings(tmp_path, isa, program.replace("@", text), helper.replace("@", text))
        for text in (right, wrong)
    )
    assert kept == set()
    assert complaint in " ".join(broken)
