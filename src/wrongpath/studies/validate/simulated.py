"""The loops on an engine."""

from collections.abc import Sequence
from pathlib import Path

from wrongpath.commands import registry
from wrongpath.model.experiment import Experiment
from wrongpath.studies.validate import suite
from wrongpath.support.errors import RunFailed

# The first run warms the caches and the predictors.
RUNS = 2


def measure(experiment: Experiment, program: Path, names: Sequence[str]) -> suite.Cycles:
    """Without names, all that the program has."""
    words = ["simulated", str(RUNS), *([suite.CLOCK, *names] if names else [])]
    (record,) = registry.run("exec", experiment, program, words)
    if record["status"] != "ok" or record["exit_status"]:
        raise RunFailed(f"the loops on {experiment.engine}: {record['error'] or record['stderr']}")
    return suite.in_cycles(suite.read_ticks(record["stdout"]))
