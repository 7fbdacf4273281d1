"""The options of the searches."""

from dataclasses import dataclass
from typing import Annotated, Any

from wrongpath.commands.bench.options import Programs
from wrongpath.commands.leak.options import Options as LeakOptions
from wrongpath.model.options import Argument
from wrongpath.model.values import Key, Many

_Values = Annotated[Many[Any] | None, Argument("", "The key's values to search, as under `vary`.")]


@dataclass(frozen=True, kw_only=True)
class Smallest(LeakOptions):
    key: Annotated[Key, Argument("", "The key. Default: core.rob_entries.")] = "core.rob_entries"
    values: _Values = None


@dataclass(frozen=True, kw_only=True)
class Crossover(Programs):
    key: Annotated[Key, Argument("", "The key. Default: core.fence_latency_cycles.")] = (
        "core.fence_latency_cycles"
    )
    values: _Values = None
