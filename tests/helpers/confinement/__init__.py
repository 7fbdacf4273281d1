"""Checks that native BPF code, and the helpers that it calls, stay in BeeBox's box.

It follows register contents over every path, and learns nothing from a branch: any of them may be
mispredicted. `rules.py` says what is allowed.
"""

from confinement.code import Kernel
from confinement.flow import Report, check, check_helper

__all__ = ["Kernel", "Report", "check", "check_helper"]
