"""The record of `verify`."""

from wrongpath.model.record import Cause, ProgramMeasurement


class Verify(ProgramMeasurement):
    COMMAND = "verify"
    NAMED = ("object", "program")
    ASKED = ("inputs",)

    object: str
    """the file's name, or the workload's"""
    program: str
    """the function's name"""
    section: str
    """the ELF section that it is in"""
    inputs: str | None = None
    """the file of `--maps`, with a hash"""
    suite: str | None = None
    """in the corpus: `libbpf-tools`, `xdp-tools`, `samples` or `selftests`"""
    application: bool | None = None
    """in the corpus: whether it is a real application's, and no test or example"""
    program_type: str | None = None
    """libbpf's name for the type that the section gives it"""
    accepted: bool | None = None
    """whether the kernel took it; null if it is `not-loaded`, and after an error"""
    cause: Cause | None = None
    """`types`, `variable-stack`, `breakout`, `too-complex`, `sandbox`, `other` or `invalid`"""
    verified_instructions: int | None = None
    """those that the verifier went through, on all paths, until it accepted or rejected"""
    dropped_barriers_v1: int | None = None
    """barriers that the verifier asked for and the JIT left out; they are not in `barriers_v1`"""
    dropped_barriers_v4: int | None = None
    """the same for `barriers_v4`"""
    barrier_density: float | None = None
    """barriers in the native code for each BPF instruction"""
    log: str | None = None
    """the kernel's whole log, with the path to a rejection; or libbpf's, if that gave up first"""
