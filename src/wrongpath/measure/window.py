"""`window`: how far the core runs down a wrong path."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from wrongpath import guest
from wrongpath.analysis.window import measure
from wrongpath.errors import unknown
from wrongpath.experiment import Experiment
from wrongpath.measure import notes
from wrongpath.measure.recorder import Recorder
from wrongpath.plan import BASELINE, Plan, Point, check_distinct, check_list, make_plan
from wrongpath.records import Record, Window
from wrongpath.runner import Request, Run, Runner, store_job

_NATIVE = "mitigation: the probe is native code in user space, which BPF's defences do not rewrite"


@dataclass(frozen=True)
class WindowStudy:
    """A checked `window` command."""

    plan: Plan
    triggers: Sequence[str]

    def run(self) -> list[Record]:
        asked = [(t, self._request(t, point)) for t in self.triggers for point in self.plan.points]
        runner = Runner(self.plan)
        runs = runner.run([request for _, request in asked])
        recorder = Recorder("window", runner)
        for (trigger, request), run in zip(asked, runs, strict=True):
            defended = request.point.mitigation.name != BASELINE
            caveats = notes.unpadded(self.plan) + ([_NATIVE] if defended else [])
            recorder.add(
                request, run, Window(trigger=trigger), functools.partial(_measure, run), caveats
            )
        return recorder.finish()

    def _request(self, trigger: str, point: Point) -> Request:
        # The search must reach well past the ROB, or it could never find a window that exceeds it.
        longest = 2 * point.machine.core.rob_entries + 64
        job = guest.window_job(self.plan.isa, trigger, point.seed, longest)
        return Request(f"window {trigger}", point, store_job(job))


def prepare(experiment: Experiment, triggers: Sequence[str] | None = None) -> WindowStudy:
    check_list("triggers", triggers)
    chosen = list(dict.fromkeys(guest.TRIGGERS if triggers is None else triggers))
    check_distinct("trigger", chosen)
    for trigger in chosen:
        if trigger not in guest.TRIGGERS:
            raise unknown("trigger", trigger, guest.TRIGGERS)
    plan = make_plan(experiment, every_mitigation=False, subjects=len(chosen), times="a window")
    return WindowStudy(plan, chosen)


def _measure(run: Run) -> Window:
    result = run.result()
    return measure(guest.read_window(result.folder), result)
