"""The options of `disasm`."""

from dataclasses import KW_ONLY, dataclass

from wrongpath.jobs.inputs import Maps, Names, Program


@dataclass(frozen=True)
class Options:
    names: Names
    _: KW_ONLY
    program: Program = None
    maps: Maps = None
