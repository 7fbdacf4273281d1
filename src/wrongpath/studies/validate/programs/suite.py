"""The programs, and the half of them that work on the model may not look at."""

import hashlib
import shlex
from typing import NamedTuple


class Program(NamedTuple):
    kind: str
    package: str
    command: str
    """It runs among the files of inputs.py and scripts/. It must name no other path, and write no
    file: it runs on the host, perhaps as root, and some programs remove their output first."""

    @property
    def name(self) -> str:
        return self.command.split()[0]

    @property
    def arguments(self) -> list[str]:
        return shlex.split(self.command)[1:]


_BY_KIND = {
    "interpreter": {
        "python3-minimal": "python3 -B -S -s words.python",
        "perl-base": "perl words.pl",
        "lua5.4": "lua5.4 trees.lua",
        "mawk": "mawk -f words.awk short.txt",
        "gawk": "gawk -f words.awk tiny.txt",
        "duktape": "duk paths.js",
    },
    "database": {
        "sqlite3": "sqlite3 -init orders.sql :memory: .quit",
        "recutils": "recsel -S name -e \"scope = 'I' && name ~ 'a.*n'\" languages.rec",
    },
    "parser": {
        "jshon": "jshon -S -F languages.json",
        "libxml2-utils": "xmllint --format languages.xml",
        "cmark": "cmark --smart long.txt",
        "m4": "m4 hanoi.m4",
        "tcc": "tcc -nostdinc -nostdlib -run functions.c",
        "sed": r"sed -E 's/([A-Za-z]+)tion( of)?/<\1>/g' short.txt",
    },
    "compressor": {
        "gzip": "gzip -c -n short.txt",
        "bzip2": "bzip2 -c tiny.txt",
        "xz-utils": "xz -c -T1 --lzma2=preset=6,dict=256KiB tiny.txt",
        "zstd": "zstd -c -q -7 --single-thread --no-asyncio long.txt",
        "lz4": "lz4 -c -9 short.txt",
        "brotli": "brotli -c -q 6 -w 20 long.txt",
    },
    "numeric": {
        "bc": "bc -l -q pi.bc",
        "qhull-bin": "qdelaunay i TI points.txt",
        "lame": "lame --quiet chord.wav -",
        "libjpeg-turbo-progs": "cjpeg -optimize -progressive waves.ppm",
    },
}
PROGRAMS = tuple(
    Program(kind, package, command)
    for kind, commands in _BY_KIND.items()
    for package, command in commands.items()
)


def _every_other(kind: str) -> list[str]:
    """In the order of the names' hashes, so that nobody picks them."""
    names = (each.name for each in PROGRAMS if each.kind == kind)
    return sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())[1::2]


HELD_OUT = frozenset(name for kind in _BY_KIND for name in _every_other(kind))
SEEN = tuple(each for each in PROGRAMS if each.name not in HELD_OUT)
