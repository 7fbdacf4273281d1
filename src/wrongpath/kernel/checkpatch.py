"""`python -m wrongpath.kernel.checkpatch`: Linux's style check, on everything in kernels/."""

import sys
from pathlib import Path

from wrongpath.kernel.base import find_base
from wrongpath.kernel.build import work_tree
from wrongpath.model import arm64
from wrongpath.support import tools
from wrongpath.support.errors import WrongpathError
from wrongpath.support.paths import data_dir


def check(folder: Path) -> None:
    """Raise RunFailed with checkpatch's complaints about the sources and patches in `folder`."""
    with work_tree(arm64.ARCH, "lab", find_base(None)) as tree:
        script = tree.source / "scripts" / "checkpatch.pl"
    command: list[str | Path] = ["perl", script, "--no-tree", "--terse", "--no-summary"]
    for pattern, option in (("*.[ch]", "--file"), ("*.patch", "--no-signoff")):
        names = sorted(path.relative_to(folder) for path in folder.rglob(pattern))
        if names:
            tools.run([*command, option, *names], cwd=folder)


if __name__ == "__main__":
    try:
        check(data_dir("kernels"))
    except WrongpathError as error:
        sys.exit(str(error))
