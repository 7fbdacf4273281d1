"""sweep_benchmark [study] [scaling] measures sweeps, each with a cache that has only the builds.

`study` is 200 points: whole, killed halfway and resumed, and as two sweeps side by side.
`scaling` is one small workload at 200 points and at 2,000.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from wrongpath.model.record import Record
from wrongpath.support import cache

STUDY = """
mitigations = ["none", "lpm", "lpm-fence", "berrify", "beebox"]
[[leak]]
pocs = ["pht", "stl"]
vary.core.rob_entries = "128..384 step 64"
[[bench]]
layouts = 1
workloads = ["hash", "katran:v4-tcp-hit"]
vary.core.rob_entries = "128..384 step 64"
vary.core.fence_latency_cycles = [0, 20, 40]
"""
SCALING = """
[[bench]]
layouts = 1
workloads = ["tiny"]
mitigations = ["none", "lpm-fence"]
vary.core.fence_latency_cycles = "1..100"
vary.core.rob_entries = "201..{last}"
"""
BUILDS = ("kernels", "guest", "debian", "linux-files")


class Bench:
    def __init__(self, folder: Path, study: str) -> None:
        self._folder = folder
        self.points = folder / "cache" / f"v{cache.FORMAT}" / "points"
        self.points.mkdir(parents=True)
        for kind in BUILDS:
            cache.entry_path(kind, "").mkdir(exist_ok=True)
            self.points.with_name(kind).symlink_to(cache.entry_path(kind, ""))
        (folder / "study.toml").write_text(study)

    def start(self) -> subprocess.Popen[bytes]:
        argv = [sys.executable, "-m", "wrongpath", "sweep", "study.toml"]
        environment = os.environ | {"WRONGPATH_CACHE": str(self._folder / "cache")}
        with (self._folder / "log").open("ab") as log:
            return subprocess.Popen(argv, cwd=self._folder, env=environment, stdout=log, stderr=log)

    def finish(self, what: str, count: int = 1) -> list[Record]:
        """Runs so many sweeps at once, and prints a row of the table."""
        began, cpu_seconds, peak_kib = time.monotonic(), 0.0, 0
        for process in [self.start() for _ in range(count)]:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = status
            if status:
                sys.exit((self._folder / "log").read_text()[-2000:])
            cpu_seconds += usage.ru_utime + usage.ru_stime
            peak_kib = max(peak_kib, usage.ru_maxrss)
        seconds = time.monotonic() - began
        records = json.loads((self._folder / "wrongpath-out" / "records.json").read_text())
        each = cpu_seconds / len(records)
        print(
            f"| {what} | {len(records):,} | {seconds:.0f} | {each:.2f} | {peak_kib >> 10} |",
            flush=True,
        )
        return [{k: v for k, v in r.items() if not k.startswith("host_")} for r in records]

    def runs(self) -> int:
        return sum(not path.suffix for path in self.points.iterdir())


def study(folder: Path) -> None:
    whole, halves = Bench(folder / "whole", STUDY), Bench(folder / "halves", STUDY)
    expected = whole.finish("the study")
    with halves.start() as process:
        while process.poll() is None and halves.runs() < whole.runs() // 2:
            time.sleep(0.1)
        process.kill()
    what = f"killed after {halves.runs()} of {whole.runs()} runs, and resumed by two sweeps at once"
    if halves.finish(what, 2) != expected:
        sys.exit("the resumed sweep has other records")


def scaling(folder: Path) -> None:
    for last in (201, 210):
        Bench(folder / str(last), SCALING.format(last=last)).finish("`tiny`")


if __name__ == "__main__":
    parts = {"study": study, "scaling": scaling}
    if not parts.keys() >= set(sys.argv[1:]):
        print("usage: scripts/sweep_benchmark [study] [scaling]", file=sys.stderr)
        sys.exit(2)
    print("| Sweep | Points | Seconds | CPU seconds a point | Largest process, MiB |")
    print("|---|---|---|---|---|")
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
