"""A bundle's two texts for people: what it is, and where its programs' sources are."""

from collections.abc import Iterable, Sequence

from wrongpath.model.record import Record

README_FILE = "README.txt"
SOURCES_FILE = "SOURCES.txt"

_VERSIONS = ("versions", "compilers", "packages")

_README = """\
This is a bundle of a study in wrongpath. `wrongpath replay FILE` runs it again.

Its {count:,} records are in records.json, and come from these commands.
The files that command N read are in files/N/.

{commands}
It holds no simulator. The records were made by:

{engines}
{sources} says where the sources of its programs are.
"""

_SOURCES = """\
This bundle holds programs under the GNU GPL and LGPL. Whoever passes it on must
make their sources available too.

Linux (GPL-2.0-only) is in cache/kernels/ and cache/checkpoints/. Its sources are:

- The kernel below. That is Debian's package linux-source-6.12, unless a command
  or a sweep file names a source of its own, which the study's author then has.
{kernels}- The lab's patches, configuration and code, {lab}.
- The study's own patches, if it has any, in files/.
{patches}
The jobs in cache/jobs/ hold the lab's programs, built from guest/, pocs/ and
workloads/ of the version of wrongpath below, and any programs of the study's
author. They also hold parts of Debian's packages, such as the GNU C library,
libbpf, libelf and a server, and BPF programs that are built from Linux's source.

Debian keeps the source of every version of a package:
https://snapshot.debian.org/binary/NAME/ lists them.

The records name these versions:

{versions}"""


def readme(commands: Sequence[str], records: Sequence[Record]) -> str:
    engines = (f"{r['versions'].get('engine')}, hash {r['hashes'].get('engine')}" for r in records)
    return _README.format(
        count=len(records),
        commands=_lines(f"{number}. {command}" for number, command in enumerate(commands, 1)),
        engines=_lines(engines),
        sources=SOURCES_FILE,
    )


def sources(records: Sequence[Record], has_lab_sources: bool) -> str:
    kernels = (
        f"Linux {r['versions'].get('kernel')}, source's hash {r['hashes'].get('kernel_base')}"
        for r in records
    )
    patches = (patch for record in records for patch in record["kernel_patches"])
    versions = (
        f"{table}.{name}: {version} ({record['isa']})"
        for record in records
        for table in _VERSIONS
        for name, version in record[table].items()
    )
    elsewhere = "in kernels/ of the version of wrongpath below"
    return _SOURCES.format(
        kernels=_lines(kernels),
        lab="in sources/kernels/, with the licence" if has_lab_sources else elsewhere,
        patches=_lines(patches),
        versions=_lines(sorted(set(versions))),
    )


def _lines(texts: Iterable[str]) -> str:
    return "".join(f"    {text}\n" for text in dict.fromkeys(texts))
