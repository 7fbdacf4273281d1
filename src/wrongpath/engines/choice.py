"""The engines by name."""

from collections.abc import Sequence
from pathlib import Path

from wrongpath.engines.base import Engine
from wrongpath.engines.builtin import BuiltinEngine
from wrongpath.engines.gem5 import Gem5Engine
from wrongpath.engines.qemu import QemuEngine
from wrongpath.support.errors import BadInput, unknown

DEFAULT_TIMEOUT_SECONDS = {"builtin": 600, "gem5": 4 * 3600, "qemu": 600}
ENGINES = tuple(DEFAULT_TIMEOUT_SECONDS)


def open_engine(name: str, isa: str, gem5: Sequence[str | Path] = ()) -> Engine:
    """Find an engine. This builds nothing."""
    if name not in ENGINES:
        raise unknown("engine", name, ENGINES)
    if name == "gem5":
        return Gem5Engine(isa, gem5)
    if gem5:
        raise BadInput(f"--gem5 has no effect on the engine {name}; add --engine gem5")
    return BuiltinEngine() if name == "builtin" else QemuEngine(isa)
