"""The record of `exec`."""

from wrongpath.model.record import Fields, Measurement


class ProgramFields(Fields):
    """What `simpoint` says of a program too."""

    env: list[str] | None = None
    """a program's `--env` values"""
    added_boot_args: str | None = None
    """what `--boot-args` added to `boot_args`"""
    stdin_bytes: int | None = None
    """the size of its standard input, if it had any"""
    libraries: list[str] | None = None
    """the loader and the libraries that the lab found for it, by the names that ask for them"""
    written_files: list[str] | None = None
    """the guest's paths of the first 1,000 files that it made or changed; `--out` has the files"""


class Exec(ProgramFields, Measurement):
    COMMAND = "exec"
    NAMED = ("program",)
    ASKED = ("arguments", "fast", "env", "added_boot_args")

    program: str
    """the file's name"""
    arguments: list[str]
    """what followed `--`"""
    fast: bool
    """whether it ran on the functional core"""
    exit_status: int | None = None
    """the program's, or 128 plus the signal that killed it"""
    signal: int | None = None
    """that signal"""
    signal_name: str | None = None
    """such as `SIGSEGV`"""
    out_of_memory: bool | None = None
    """whether the kernel killed it, or a process that it started, for lack of memory"""
    reason: str | None = None
    """the signal or the kill for memory, in words"""
    stdout: str | None = None
    """the first MiB, as UTF-8, also of a run that failed; the run's folder has the exact bytes"""
    stderr: str | None = None
    """the same"""
    stdout_bytes: int | None = None
    """all that it wrote there"""
    stderr_bytes: int | None = None
    """the same"""
    instructions: int | None = None
    """from its start to its exit, the kernel's included"""
    cycles: int | None = None
    """over the same span; null with `--fast` and on QEMU"""
