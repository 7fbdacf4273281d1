"""From the kernel's answer to a record: accepted, rejected and why, or not loaded."""

import errno
import re
from dataclasses import asdict
from typing import Any

from wrongpath.analysis.common import guest_fields
from wrongpath.errors import RunFailed
from wrongpath.guest.observations import Refusal
from wrongpath.guest.verify import Answer, Failure, Load
from wrongpath.records import Cause, Verify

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
_NEEDS_BTF = re.compile(
    "CONFIG_DEBUG_INFO_BTF|kernel BTF|vmlinux BTF"
    # A helper that returns a kernel type, and a global function that takes the context.
    r"|invalid return type \d+ of func|type=ctx expected=\S+; Caller passes invalid args"
)
_NO_BTF = "it needs the kernel's BTF, which the lab's kernel lacks"
_FENCED = re.compile(r"^\w+: barrier before insn \d+: .*\n", re.M)
_UNTYPED_CONTEXT = re.compile(r"\Aarg#0 reference type.* size cannot be determined.*\n")
"""Linux says this of a main function that takes `void *`, and goes on."""
_ELAPSED = re.compile(r"^verification time .*\n", re.M)
_LIBBPF_ASIDES = re.compile(
    r"failed to load object|': failed to load(:|$)|BTF is optional|Retrying without BTF"
)


def measure(subject: Verify, answer: Answer, control: Answer) -> Verify:
    """`control` is the answer under `none`."""
    fields = guest_fields(answer.system)
    if answer.loader is not None:
        fields["capabilities"] = list(answer.loader.capabilities)
    if (load := answer.load) is not None:
        fields |= {
            "program_type": load.program_type,
            "bpf_instructions": load.bpf_instructions,
            "verified_instructions": load.verified_instructions,
            "log": _ELAPSED.sub("", load.trace or load.log) or None,
        }
    elif answer.failure is not None:
        fields["log"] = answer.failure.log or None
    return subject.model_copy(update=fields | _outcome(answer, control))


def classify(words: str) -> Cause:
    """The class of a complaint about a program that `none` accepts."""
    matching = (cause for cause, signs in _CLASSES.items() if re.search("|".join(signs), words))
    return next(matching, "other")


def _outcome(answer: Answer, control: Answer) -> dict[str, Any]:
    load = answer.load
    if load is not None and load.defences is not None:
        defences = asdict(load.defences)
        barriers = load.defences.barriers_v1 + load.defences.barriers_v4
        return defences | {
            "accepted": True,
            "sandbox": None if load.defences.sandbox == "off" else load.defences.sandbox,
            "barrier_density": barriers / load.bpf_instructions,
        }
    obstacle = _obstacle(answer) or _obstacle(control) or _missing_btf(control)
    if obstacle is not None or load is None:
        return {"status": "not-loaded", "error": obstacle}

    words = _complaint(load) or load.error
    if control.load is None or control.load.defences is None:
        cause: Cause = "invalid"
    else:
        cause = "sandbox" if _by_sandbox(answer, load) else classify(words)
    fields = {"status": "rejected", "accepted": False, "cause": cause, "reason": words}
    if load.trace is None:
        fields["approximations"] = ["log: a rejection after a long verification has no trace"]
    return fields


def _obstacle(answer: Answer) -> str | None:
    """Why the program was neither accepted nor judged unsafe, if so."""
    if answer.failure is not None:
        return _libbpf_words(answer.failure)
    load = answer.load
    if load is None:
        raise RunFailed("the guest reported neither a load nor a failure")
    if load.defences is not None:
        return None
    if load.verified_instructions is None:
        hint = "; it may be built without that type" if load.errno == errno.EINVAL else ""
        return (
            f"the kernel refuses this {load.program_type} program "
            f"before the verifier sees it ({load.error}){hint}"
        )
    if load.errno == errno.ENOSPC:
        return "the verifier's log outgrew the loader's buffer"
    words = _complaint(load)
    if load.errno == errno.ENOMEM and classify(words) != "too-complex":
        return "the guest has too little memory to verify it; raise memory.size_mib"
    if not words and not _by_sandbox(answer, load):
        return f"the load failed without a complaint from the verifier ({load.error})"
    return None


def _missing_btf(control: Answer) -> str | None:
    """The verifier rejects some valid programs only because this kernel has no BTF."""
    if control.load is None or control.load.defences is not None:
        return None
    words = _complaint(control.load)
    return f"{_NO_BTF}: {words}" if _NEEDS_BTF.search(words) else None


def _complaint(load: Load) -> str:
    """The verifier's last words. Those that a barrier has answered are no part of them."""
    log = load.log.removeprefix("btf_vmlinux is malformed\n")
    return Refusal("verifier", "", _FENCED.split(_UNTYPED_CONTEXT.sub("", log))[-1]).words


def _by_sandbox(answer: Answer, load: Load) -> bool:
    policy = answer.system.policy
    if policy is None or policy.sandbox == "off":
        return False
    name = policy.sandbox.partition("-")[0]
    return load.errno == errno.EOPNOTSUPP or _complaint(load).lower().startswith(name)


def _libbpf_words(failure: Failure) -> str:
    lines = [line.removeprefix("libbpf: ") for line in failure.log.splitlines() if line.strip()]
    words = "; ".join(line for line in lines if not _LIBBPF_ASIDES.search(line))
    words = words or f"libbpf cannot load the object, and gives only an errno: {failure.error}"
    return f"{_NO_BTF}: {words}" if _NEEDS_BTF.search(words) else words
