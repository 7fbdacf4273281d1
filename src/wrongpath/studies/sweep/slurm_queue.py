"""What Slurm's own commands say of its partitions and of a job array."""

import contextlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from wrongpath.support import tools
from wrongpath.support.errors import RunFailed

Options = Mapping[str, str | int]
"""Of sbatch, by their long names."""

_ENDED = (
    *("COMPLETED", "FAILED", "CANCELLED", "DEADLINE", "OUT_OF_MEMORY"),
    *("TIMEOUT", "PREEMPTED", "NODE_FAIL", "BOOT_FAIL"),
)


class Task(NamedTuple):
    state: str
    reason: str
    """Why it is pending."""

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED


def _option(options: Options, name: str) -> str:
    """As sbatch takes it: its environment wins over the job's script."""
    return os.environ.get(f"SBATCH_{name.upper()}") or str(options.get(name, ""))


def _clusters(options: Options) -> str:
    named = _option(options, "clusters") or options.get("cluster")
    return str(named or os.environ.get("SLURM_CLUSTERS", ""))


def _on(clusters: str) -> list[str]:
    return [f"--clusters={clusters}"] if clusters else []


def time_limit(options: Options) -> int | None:
    """In minutes, the least of the partitions that a job may go to. None if they have none."""
    named = _option(options, "partition").split(",")
    try:
        lines = tools.run(
            ["sinfo", "--all", "--noheader", "--format=%P|%l", *_on(_clusters(options))]
        )
    except RunFailed:
        return None  # sbatch will say what is wrong.
    limits = [
        (int(days or 0) * 24 + int(hours or 0)) * 60 + int(minutes)
        for name, default, days, hours, minutes in re.findall(
            r"^(.+?)(\*?)\|(?:(\d+)-)?(?:(\d+):)?(\d+):\d+$", lines, re.M
        )
        if (name in named if any(named) else default)
    ]
    return min(limits, default=None)


@dataclass(frozen=True)
class Array:
    """Each cluster numbers its own jobs, so a number alone may be that of another job."""

    number: str
    clusters: str
    folder: str
    """The name of the one that its script is in."""

    @classmethod
    def submitted(cls, job_id: str, options: Options, folder: str) -> "Array":
        return cls(job_id.partition("_")[0], _clusters(options), folder)

    def tasks(self) -> dict[str, Task] | None:
        """Those that Slurm remembers, by their ids. None if it does not answer."""
        rows = self._rows()
        return None if rows is None else {row[1]: Task(row[2], row[3]) for row in rows}

    def cancel(self) -> None:
        holders = {row[0] for row in self._rows() or ()} if self.clusters else {""}
        for cluster in holders:
            with contextlib.suppress(RunFailed):
                tools.run(["scancel", *_on(cluster), self.number])

    def _rows(self) -> list[tuple[str, ...]] | None:
        fields = "Cluster:|,JobArrayID:|,State:|,Reason:|,Command:"
        words = ["--all", "--noheader", "--array", "--states=all", f"--Format={fields}"]
        # Asked for by its number, the job would be an error on each cluster that lacks it.
        try:
            lines = tools.run(["squeue", "--me", *words, *_on(self.clusters)])
        except RunFailed:
            return None
        rows = (tuple(line.split("|", 4)) for line in lines.splitlines())
        return [row for row in rows if len(row) == 5 and f"/{self.folder}/" in row[4]]
