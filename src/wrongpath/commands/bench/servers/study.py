"""`bench` of a server: what each mitigation costs its requests, with BPF programs attached."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wrongpath.catalogue import servers
from wrongpath.commands.bench import costing
from wrongpath.commands.bench import notes as bench_notes
from wrongpath.commands.bench.costing import Subject, Trial, Variant
from wrongpath.commands.bench.record import Bench
from wrongpath.commands.bench.servers import traffic
from wrongpath.commands.bench.servers.analysis import measure
from wrongpath.commands.bench.servers.job import serve_job
from wrongpath.commands.bench.servers.traffic import Load
from wrongpath.jobs import bare
from wrongpath.jobs.attachments import NOTHING, Attachment, Finder
from wrongpath.lab.plan import Plan, Point, check_distinct, check_list, make_plan
from wrongpath.lab.runner import Request, Runner
from wrongpath.model.experiment import Experiment
from wrongpath.model.record import Record
from wrongpath.support.errors import BadInput, blaming, check_range

MODE = "server"
DEFAULT_ATTACHMENT = "sockex2"
"""Every mitigation covers it."""


@dataclass(frozen=True, kw_only=True)
class Traffic:
    """Each field is the command-line option of the same name. None is the server's default."""

    attach: Sequence[str | Path] | None = None
    size: Sequence[int] | None = None
    connections: Sequence[int] | None = None

    @property
    def given(self) -> list[str]:
        return [f"--{name}" for name, value in vars(self).items() if value is not None]


@dataclass(frozen=True)
class ServeStudy:
    """A checked `bench` of servers."""

    plan: Plan
    loads: Sequence[Load]
    attachments: Sequence[Attachment]
    layouts: int

    def run(self) -> list[Record]:
        subjects = [each for load in self.loads for each in self._subjects(load)]
        return costing.measure_all(subjects, self.layouts, Runner(self.plan))

    def _subjects(self, load: Load) -> list[Subject]:
        plan, attachments = self.plan, [*self.attachments, Attachment(NOTHING)]

        @functools.cache
        def job(number: int, seed: int, padding: int, layout: int) -> Path:
            return plan.job_store.get(
                serve_job, plan.isa, load, attachments[number], seed, padding, layout
            )

        def trial(number: int, point: Point, variant: Variant) -> Trial:
            def request(which: int, at: Point) -> Request:
                name = variant.label(f"bench {load.server.name} with {attachments[which].name}")
                return Request(
                    name, at, job(which, at.seed, plan.padding_cycles(point), variant.layout)
                )

            main = request(number, point)
            others = [main.undefended(), request(-1, point.undefended())]
            return Trial(
                main, others, functools.partial(_measure, load, attachments[number], main, others)
            )

        return [
            Subject(
                _subject(load, attachment),
                point,
                functools.partial(trial, number),
                bench_notes.server(plan, load, attachment),
            )
            for number, attachment in enumerate(self.attachments)
            for point in plan.points
        ]


def prepare(
    experiment: Experiment,
    chosen: Sequence[servers.Server],
    wanted: Traffic,
    runs: int | None,
    inputs: bare.Inputs,
    layouts: int | None = None,
) -> ServeStudy:
    """This compiles the attachments."""
    check_distinct("server", [server.name for server in chosen])
    for name, values in vars(wanted).items():
        check_list(name, values)
        if values is not None and not values:
            raise BadInput(f"the list of --{name} is empty")
    for size in wanted.size or ():
        check_range("--size", size, 1, servers.MAX_SIZE_BYTES)
    for connections in wanted.connections or ():
        check_range("--connections", connections, 1, servers.MAX_CONNECTIONS)
    if runs is not None:
        check_range("--runs of a server", runs, 1, traffic.MAX_RUNS)
    if inputs.packets is not None:
        raise BadInput("a server takes no --packets: its client makes them")
    names = list(dict.fromkeys(wanted.attach or [DEFAULT_ATTACHMENT]))
    loads = [
        Load(server, size, connections, runs or server.manifest.runs)
        for server in chosen
        for size, connections in itertools.product(
            dict.fromkeys(wanted.size or [server.manifest.size_bytes]),
            dict.fromkeys(wanted.connections or [server.manifest.connections]),
        )
    ]
    plan = make_plan(experiment, every_mitigation=True, subjects=len(loads) * len(names))
    plan.check_padding()
    finder = Finder(plan.isa, experiment.kernel_source, inputs)
    attachments = list(map(finder.find, names))
    check_distinct("attachment", [attachment.name for attachment in attachments])
    if inputs.given and all(p.inputs is None for each in attachments for p in each.parts):
        raise BadInput(f"{inputs.given[0]} is for object and C files, and --attach names none")
    return ServeStudy(plan, loads, attachments, costing.choose_layouts(layouts, MODE, plan))


def _subject(load: Load, attachment: Attachment) -> Bench:
    package = load.server.manifest.package
    origins = [f"Debian's {package}" if package else "the lab's own peer"]
    origins += [f"{part.name}: {part.origin}" for part in attachment.parts if part.origin]
    return Bench(
        workload=load.server.name,
        origin="; ".join(origins),
        mode=MODE,
        runs=load.runs,
        attachment=attachment.name,
        size_bytes=load.size_bytes,
        connections=load.connections,
        inputs=next((part.inputs for part in attachment.parts if part.inputs), None),
    )


def _measure(
    load: Load, attachment: Attachment, main: Request, others: Sequence[Request], runner: Runner
) -> Bench:
    baseline, unattached = map(runner.finished, others)
    result = runner.finished(main).result()
    with blaming("the baseline under none"):
        undefended = baseline.result()
    with blaming("the run without the attachment"):
        alone = unattached.result()
    clock_ghz = main.point.machine.core.clock_mhz / 1000
    return measure(_subject(load, attachment), attachment, clock_ghz, result, undefended, alone)
