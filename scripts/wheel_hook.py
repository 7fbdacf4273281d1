"""Hatchling hook that puts the engine's binary and the data folders into the wheel."""

import runpy
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

DATA_FOLDERS = (
    *("examples/hive", "gem5-configs", "guest", "kernels"),
    *("machines", "papers", "pocs", "workloads"),
)


class WheelHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        target = root / "engine" / "target"
        cargo = ["cargo", "build", "--release", "--locked", "--target-dir", str(target)]
        subprocess.run(cargo, cwd=root / "engine", check=True)

        include = build_data["force_include"]
        include[str(target / "release" / "wrongpath-engine")] = "wrongpath/bin/wrongpath-engine"
        for folder in DATA_FOLDERS:
            include[str(root / folder)] = f"wrongpath/data/{folder}"
        lab = runpy.run_path(str(root / "src/wrongpath/support/commit.py"))
        stamp = target / lab["FILE"]
        stamp.write_text(lab["commit"](root) + "\n")
        include[str(stamp)] = f"wrongpath/data/{stamp.name}"
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform}"
