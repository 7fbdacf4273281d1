"""`window`: how far the core runs down a wrong path."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from wrongpath.commands.window.analysis import measure
from wrongpath.commands.window.job import PADDINGS, TRIGGERS, read_window, window_job
from wrongpath.commands.window.options import Options
from wrongpath.commands.window.record import Window
from wrongpath.lab import notes
from wrongpath.lab.plan import Plan, Point, check_distinct, make_plan
from wrongpath.lab.recorder import Recorder
from wrongpath.lab.run_store import Run
from wrongpath.lab.runner import Request, Runner
from wrongpath.model.experiment import Experiment
from wrongpath.model.record import Record
from wrongpath.support.errors import about, unknown

_NATIVE = "mitigation: the probe is native code in user space, which BPF's defences do not rewrite"


@dataclass(frozen=True)
class WindowStudy:
    """A checked `window` command."""

    plan: Plan
    triggers: Sequence[str]
    paddings: Sequence[str]

    def run(self, runner: Runner) -> list[Record]:
        probes = [Window(trigger=t, padding=p) for t in self.triggers for p in self.paddings]
        asked = [(p, self._request(p, point)) for p in probes for point in self.plan.points]
        runs = runner.run([request for _, request in asked])
        recorder = Recorder(Window, runner)
        for (probe, request), run in zip(asked, runs, strict=True):
            defended = request.point.mitigation.defends_in_kernel
            caveats = notes.unpadded(self.plan) + ([_NATIVE] if defended else [])
            recorder.add(request, run, probe, functools.partial(_measure, run), caveats)
        return recorder.records

    def _request(self, probe: Window, point: Point) -> Request:
        # The search must reach well past the ROB, or it could never find a window that exceeds it.
        longest = 2 * point.machine.core.rob_entries + 64
        job = self.plan.job_store.get(
            window_job, self.plan.isa, probe.trigger, point.seed, longest, probe.padding
        )
        return Request(f"window {probe.trigger} ({probe.padding})", point, job)


def prepare(experiment: Experiment, options: Options) -> WindowStudy:
    triggers, paddings = options.triggers, options.paddings
    with about("triggers"):
        triggers = _choose("trigger", TRIGGERS if triggers is None else triggers, TRIGGERS)
    with about("paddings"):
        paddings = _choose("padding", PADDINGS[:1] if paddings is None else paddings, PADDINGS)
    subjects = len(triggers) * len(paddings)
    plan = make_plan(experiment, every_mitigation=False, subjects=subjects, times="a window")
    return WindowStudy(plan, triggers, paddings)


def _choose(what: str, names: Sequence[str], known: Sequence[str]) -> list[str]:
    chosen = list(dict.fromkeys(names))
    check_distinct(what, chosen)
    for name in chosen:
        if name not in known:
            raise unknown(what, name, known)
    return chosen


def _measure(run: Run) -> Window:
    result = run.result()
    return measure(read_window(result.folder), result)
