"""A mitigation as a series of patches for `git am`, on the Linux that the lab builds on."""

import difflib
import re
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path

from wrongpath.catalogue.mitigations import OFF, Mitigation, list_mitigations
from wrongpath.kernel import hunks
from wrongpath.kernel.base import extract_folders, find_base
from wrongpath.kernel.command_line import boot_args
from wrongpath.kernel.kbuild import STAMPS
from wrongpath.kernel.overlay import MITIGATIONS_FOLDER, Overlay, read_overlay
from wrongpath.kernel.patches import touched
from wrongpath.support.errors import BadInput
from wrongpath.support.files import check_writable
from wrongpath.support.ledger import Ledger

CONFIG = "kernel/configs/wrongpath.config"
_MAIL = (
    "From {hash} Mon Sep 17 00:00:00 2001\nFrom: wrongpath <wrongpath@localhost>\nDate: {date}\n"
)


def overlay_of(mitigation: Mitigation, isa: str) -> Overlay:
    """The lab's hooks, with this mitigation and what it is made of, and `none`."""
    boot_args(mitigation, isa)
    family = mitigation.sandbox.partition("-")[0]

    def is_needed(other: Mitigation) -> bool:
        has_defence = other.v1 == mitigation.v1 != OFF
        has_sandbox = other.sandbox.partition("-")[0] == family != OFF
        is_named = other.name in ("none", mitigation.name)
        return is_named or bool(other.sources and (has_defence or has_sandbox))

    return read_overlay(isa, "lab", list(filter(is_needed, list_mitigations())))


def series(mitigation: Mitigation, isa: str, source: str | Path | None) -> dict[str, bytes]:
    """By the files' names. Nothing is compiled in until the hooks are."""
    overlay = overlay_of(mitigation, isa)
    own = {n: text for n, text in overlay.files.items() if n.startswith(MITIGATIONS_FOLDER)}
    common = {name: text for name, text in overlay.files.items() if name not in own}
    choice = " ".join(a for a in boot_args(mitigation, isa).split() if a.startswith("wrongpath."))
    options = re.findall(r"^CONFIG_(?:WRONGPATH|BPF)\w*=y\n", overlay.config, re.M)
    patches = [
        _adding(
            "bpf: add wrongpath's driver and common code",
            "The patches that follow call into these files. Root can have the driver read and "
            "write kernel memory, so this kernel is only for experiments.",
            common,
        ),
        _adding(
            f"bpf: add {mitigation.name}",
            f"{mitigation.description}.\n\nFor {isa}. Configure with `make wrongpath.config`, and "
            f"boot with {choice}",
            own | {CONFIG: "".join(options).encode()},
        ),
        *_with_context(overlay.patches, source),
    ]
    named = {}
    for number, patch in enumerate(patches, 1):
        subject, _, rest = patch.decode().removeprefix("Subject: ").partition("\n")
        slug = "-".join(re.findall(r"\w+", subject.lower()))[:52].rstrip("-")
        head = _MAIL.format(hash="0" * 40, date=STAMPS["KBUILD_BUILD_TIMESTAMP"])
        text = f"{head}Subject: [PATCH {number:02}/{len(patches)}] {subject}\n{rest}"
        named[f"{number:04}-{slug}.patch"] = text.encode()
    return named


def write_series(
    mitigation: Mitigation, isa: str, out: Path, source: str | Path | None = None
) -> list[Path]:
    check_writable(out)
    patches = series(mitigation, isa, source)
    if others := sorted(path for path in out.glob("*.patch") if path.name not in patches):
        raise BadInput(f"{others[0]} is not of this series, and `git am` would take it too")
    out.mkdir(parents=True, exist_ok=True)
    start = _MAIL.format(hash="0" * 40, date="").rstrip().encode()
    there = [name for name in patches if (out / name).is_file()]
    ledger = Ledger(
        out, "patches", lambda: (n for n in there if (out / n).read_bytes().startswith(start))
    )
    for name, content in patches.items():
        if not ledger.may_write(name, content):
            raise BadInput(
                f"{out / name} is yours or has been edited: move it, or choose another --out"
            )
    ledger.replace_all(patches)
    return [out / name for name in patches]


def _with_context(patches: Mapping[str, bytes], source: str | Path | None) -> Iterator[bytes]:
    """As git would write them for this source. It would misplace or refuse the lab's own hunks."""
    names = sorted({name for patch in patches.values() for name in touched(patch)})
    folder = extract_folders(source, names)
    files = {name: (folder / name).read_bytes() for name in names}
    for name, patch in patches.items():
        try:
            changed = hunks.apply(name, patch, files)
        except hunks.MisfitError as error:
            raise find_base(source).misfit(error) from error
        if changed:
            diffs = (_diff(path, files[path], content) for path, content in changed.items())
            yield b"".join([hunks.description(patch).encode(), *diffs])
        files |= changed


def _diff(path: str, old: bytes, new: bytes) -> bytes:
    a, b = f"a/{path}".encode(), f"b/{path}".encode()
    before, after = (content.splitlines(keepends=True) for content in (old, new))
    lines = difflib.diff_bytes(difflib.unified_diff, before, after, a, b)
    return b"".join([b"diff --git %b %b\n" % (a, b), *lines])


def _adding(subject: str, reason: str, new_files: Mapping[str, bytes]) -> bytes:
    body = "\n\n".join(
        textwrap.fill(part, 72, break_on_hyphens=False) for part in reason.split("\n\n")
    )
    parts = [f"Subject: {subject}\n\n{body}\n---\n".encode()]
    for name, content in sorted(new_files.items()):
        lines = content.splitlines(keepends=True) or [b"# Nothing to add.\n"]
        head = f"diff --git a/{name} b/{name}\nnew file mode 100644\n--- /dev/null\n+++ b/{name}\n"
        parts += [f"{head}@@ -0,0 +1,{len(lines)} @@\n".encode(), *(b"+" + line for line in lines)]
    return b"".join(parts)
