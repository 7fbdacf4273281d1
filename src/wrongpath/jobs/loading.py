"""What the guest's libbpf needs in order to load some programs of an object."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wrongpath.catalogue.workloads import Capability
from wrongpath.formats.cpio import Member
from wrongpath.formats.elf import BpfObject
from wrongpath.formats.objects.inner_maps import InnerMap, with_inner_maps
from wrongpath.kernel.build import USUAL, build_kernel
from wrongpath.toolchain import origins


@dataclass(frozen=True)
class Lookups:
    """What libbpf asks of the running kernel for an object's externs, besides BTF."""

    release: str = ""
    config: bytes = b""
    addresses: bool = False

    @property
    def members(self) -> dict[str, Member]:
        return {f"boot/config-{self.release}": Member(self.config)} if self.config else {}

    @property
    def capabilities(self) -> tuple[Capability, ...]:
        """Without it, /proc/kallsyms gives 0 for every address."""
        return ("CAP_SYSLOG",) if self.addresses else ()


NO_LOOKUPS = Lookups()


class Loadable(NamedTuple):
    content: bytes
    callees: tuple[str, ...]
    """The programs in the program arrays that these use, which must be loaded with them."""
    lookups: Lookups


def loadable(
    parsed: BpfObject,
    programs: Sequence[str],
    isa: str,
    kernel_source: str | Path | None,
    *,
    with_callees: bool = True,
    inner_maps: Sequence[InnerMap] = (),
    kernel_variant: str = USUAL,
) -> Loadable:
    """This builds the kernel, if the object reads its configuration."""
    excerpt = parsed.excerpt(programs, with_callees=with_callees)
    content = with_inner_maps(parsed.path, excerpt.content, inner_maps)
    if content != parsed.content:
        origins.note(content, origins.of([parsed.content]))
    release, config = "", b""
    if excerpt.reads_config:
        kernel = build_kernel(isa, source=kernel_source, variant=kernel_variant)
        release, config = kernel.base_version, kernel.config.read_bytes()
    return Loadable(content, excerpt.callees, Lookups(release, config, excerpt.reads_addresses))
