"""`bench` as a whole: it sorts what is named into programs and servers, and options to each."""

from collections.abc import Sequence
from pathlib import Path

from wrongpath.catalogue.servers import find_server
from wrongpath.commands.bench.programs import study as bench
from wrongpath.commands.bench.programs.study import BenchStudy
from wrongpath.commands.bench.servers import study as serve
from wrongpath.commands.bench.servers.study import ServeStudy, Traffic
from wrongpath.jobs.bare import Inputs
from wrongpath.lab.plan import check_list
from wrongpath.lab.sampling.options import Sampling
from wrongpath.model.experiment import Experiment
from wrongpath.support.errors import BadInput


def prepare(
    experiment: Experiment,
    names: Sequence[str | Path] | None,
    mode: str,
    runs: int | None,
    split: bool,
    sampling: Sampling | None,
    inputs: Inputs,
    traffic: Traffic,
    layouts: int | None = None,
) -> BenchStudy | ServeStudy:
    check_list("workloads", names)
    found = {name: find_server(name) for name in names or ()}
    servers = [server for server in found.values() if server]
    if traffic.given and not servers:
        raise BadInput(f"{traffic.given[0]} is for servers, such as nginx; name one")
    if sampling is not None:
        # Imported here, so that commands that sample nothing do not wait for numpy.
        from wrongpath.commands.bench.programs import sampled

        return sampled.prepare(experiment, names, mode, runs, sampling, inputs, layouts)
    if not servers:
        return bench.prepare(experiment, names, mode, runs, split, inputs, layouts)
    if others := [name for name, server in found.items() if server is None]:
        raise BadInput(
            f"{servers[0].name} is a server and {others[0]} is not: measure them one after the "
            "other, or put a program beside the server with --attach"
        )
    if mode != "warm":
        raise BadInput(f"a server has no --mode {mode}: it runs warm, with real calls")
    return serve.prepare(experiment, servers, traffic, runs, inputs, layouts)
