"""Why a program did not load, and the words of the log that say so."""

import re
from dataclasses import dataclass
from typing import Literal

_REMARKS = re.compile(
    r"processed |verification time |stack depth |Func#.* assumed valid"
    r"|arg#0 reference type.* size cannot be determined|func '\w+' arg\d+ has btf_id "
)
"""What the verifier also says of a program that it accepts."""
_FENCED = re.compile(r"^\w+: barrier before insn \d+: .*\n", re.M)
_LIBBPF_ASIDES = re.compile(
    r"failed to load object|': failed to load(:|$)|BTF is optional|Retrying without BTF"
)


@dataclass(frozen=True)
class Refusal:
    """Why a program did not load."""

    stage: Literal["verifier", "mitigation", "kernel", "loader"]
    """`mitigation` refused a classic or seccomp filter, which no verifier sees.
    `kernel`: Linux refused it before the verifier saw it.
    `loader`: it never reached the kernel, because of a map or a relocation, say."""
    error: str
    """The text of the errno."""
    log: str
    """The verifier's log or its end, or libbpf's warnings."""
    errno: int = 0
    trace: str | None = None
    """The log of a second load, with the path that led to the rejection."""
    program: str = ""
    program_type: str = ""

    @property
    def complaint(self) -> str:
        """The last words, without a trace, statistics, or what a barrier has answered."""
        if self.stage == "loader":
            lines = (line.removeprefix("libbpf: ").strip() for line in self.log.splitlines())
            return "; ".join(line for line in lines if line and not _LIBBPF_ASIDES.search(line))
        complaint: list[str] = []
        for line in reversed(_FENCED.split(self.log)[-1].splitlines()):
            if not line.strip() or _REMARKS.match(line):
                continue
            if line.startswith(("cur state:", "old state:")):
                continue
            if line[0].isdigit() or line.startswith((";", "from ")):
                break
            complaint.append(line.strip())
        return "; ".join(reversed(complaint))

    @property
    def words(self) -> str:
        return self.complaint or self.error
