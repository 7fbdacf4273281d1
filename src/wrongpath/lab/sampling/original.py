"""Choosing intervals with the user's copy of SimPoint 3.2."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from wrongpath.formats.simpoint import Choice, Vector, read_choices, write_vectors
from wrongpath.support import tools
from wrongpath.support.errors import BadInput, RunFailed
from wrongpath.support.tape import taped


def find(name: str | Path) -> Path:
    found = shutil.which(name) or shutil.which(Path(name).expanduser().absolute())
    if found is None:
        raise BadInput(f"the SimPoint program {name} does not exist, or is not an executable file")
    return Path(found).absolute()


@taped
def choose(program: Path, vectors: Sequence[Vector], max_k: int, seed: int) -> list[Choice]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_vectors(folder / "run.bb", vectors)
        options = {
            "-loadFVFile": "run.bb",
            "-maxK": min(max_k, len(vectors)),
            "-saveSimpoints": "run.simpoints",
            "-saveSimpointWeights": "run.weights",
            # A seed of 1 leaves its generator's tables unfilled, and it crashes.
            **dict.fromkeys(("-seedkm", "-seedproj"), 2 + seed % 2**30),
        }
        tools.run([program, *(str(word) for pair in options.items() for word in pair)], cwd=folder)
        try:
            return read_choices(folder / "run.simpoints", folder / "run.weights")
        except BadInput as error:
            cause = str(error).replace(f"{folder}/", "")
            raise RunFailed(
                f"{program.name} did not answer as SimPoint 3.2 does: {cause}"
            ) from None
