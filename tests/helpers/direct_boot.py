"""Boots an image with the built-in engine's own command line."""

import json

from wrongpath.engines.builtin import BuiltinEngine
from wrongpath.support import tools


def boot_in(folder, machine, image, *options, bootargs=""):
    """The result. The console is left in the folder."""
    (folder / "machine.json").write_text(machine.model_dump_json())
    words = ["--machine", "machine.json", "--kernel", image, "--bootargs", bootargs, "--out", "."]
    tools.run([BuiltinEngine().binary, "boot", *words, *options], cwd=folder)
    return json.loads((folder / "result.json").read_text())
