"""What a program's refusal means: a rejection and its cause, or no verdict at all."""

import errno
import re
from typing import Any

from wrongpath.formats.observed.refusal import Refusal
from wrongpath.formats.observed.report import System
from wrongpath.model.record import Cause

# Section 5.3 of the Berrify paper names the classes. The first that matches counts.
_CLASSES: dict[Cause, tuple[str, ...]] = {
    "too-complex": ("BPF program is too large", "jumps is too complex", "infinite loop detected"),
    "variable-stack": ("variable (offset )?stack", "variable offset stack pointer"),
    "types": (
        "invalid mem access '",
        r"type=\S+ expected=",
        "same insn cannot be used with different pointers",
        "pointer arithmetic (on|with) .*prohibited(?! for !root)",
        r"pointer (\S+ pointer|arithmetic|comparison) prohibited",
        "on pointer prohibited|subtract pointer from scalar|leaks addr",
        "modified ctx ptr|invalid size of register (fill|spill)",
    ),
    "breakout": (
        "!read_ok",
        "invalid (access to|bpf_context access|zero-sized)",
        "invalid .*(read from|write to|access to) stack",
        "outside of the (allowed memory range|packet)",
        "unbounded (memory access|min value)|min value is negative",
        r"pointer (offset -?\d+|and -?\d+) is not allowed",
        # Arithmetic that no mask can keep inside its object.
        "prohibited for !root",
    ),
}
_ELAPSED = re.compile(r"^verification time .*\n", re.M)
_MISSING = re.compile(
    r"failed to resolve CO-RE relocation|invalid func unknown#195896080"
    r"|kernel function .*unknown|calling kernel function .* is not allowed"
    r"|failed to find the address for kernel symbol"
)
_SANDBOXED_MAP = "; a sandbox may need several times a map's size, and has a limit of its own"


def judge(refusal: Refusal, system: System, control: Refusal | None) -> dict[str, Any]:
    """The record's fields. `control` is the refusal under `none`, if there was one."""
    fields: dict[str, Any] = {"log": steady(refusal.trace or refusal.log)}
    obstacle = _obstacle(refusal, system) or (control and _obstacle(control, None))
    # If `none` takes the program, only a speculative path has led to what is missing.
    if not obstacle and control and _MISSING.search(control.complaint):
        obstacle = (
            f"it needs a field or a function that the lab's kernel lacks: {control.complaint}"
        )
    if obstacle:
        return fields | {"status": "not-loaded", "error": obstacle}
    if control is not None:
        cause: Cause = "invalid"
    else:
        cause = "sandbox" if _by_sandbox(refusal, system) else classify(refusal.words)
    if refusal.stage == "verifier" and refusal.trace is None:
        fields["approximations"] = ["log: a rejection after a long verification has no trace"]
    return fields | {"status": "rejected", "cause": cause, "reason": refusal.words}


def classify(words: str) -> Cause:
    """The class of a complaint about a program that `none` accepts."""
    matching = (cause for cause, signs in _CLASSES.items() if re.search("|".join(signs), words))
    return next(matching, "other")


def steady(log: str) -> str | None:
    """A log without what differs between engines."""
    return _ELAPSED.sub("", log) or None


def _obstacle(refusal: Refusal, system: System | None) -> str | None:
    """Why the program was not judged unsafe, if it was not."""
    if refusal.stage == "loader":
        only_errno = f"libbpf cannot load the object, and gives only an errno: {refusal.error}"
        is_sandboxed = system and system.policy and system.policy.sandbox != "off"
        hint = _SANDBOXED_MAP if is_sandboxed and refusal.errno == errno.ENOMEM else ""
        return (refusal.complaint or only_errno) + hint
    if refusal.stage == "kernel":
        hint = "; it may be built without that type" if refusal.errno == errno.EINVAL else ""
        return (
            f"the kernel refuses this {refusal.program_type} program "
            f"before the verifier sees it ({refusal.error}){hint}"
        )
    if refusal.errno == errno.ENOSPC:
        return "the verifier's log outgrew the loader's buffer"
    if refusal.errno == errno.ENOMEM and classify(refusal.words) != "too-complex":
        return "the guest has too little memory to verify it; raise memory.size_mib"
    if not refusal.complaint and not (system and _by_sandbox(refusal, system)):
        return f"the load failed without a complaint from the verifier ({refusal.error})"
    return None


def _by_sandbox(refusal: Refusal, system: System) -> bool:
    if system.policy is None or system.policy.sandbox == "off":
        return False
    name = system.policy.sandbox.partition("-")[0]
    return refusal.errno == errno.EOPNOTSUPP or refusal.complaint.lower().startswith(name)
