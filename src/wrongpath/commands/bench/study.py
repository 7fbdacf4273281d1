"""`bench` as a whole: it sorts what is named into programs and servers."""

from wrongpath.catalogue.servers import find_server
from wrongpath.commands.bench.options import Options, Traffic
from wrongpath.commands.bench.programs import sampled
from wrongpath.commands.bench.programs import study as programs
from wrongpath.commands.bench.servers import study as servers
from wrongpath.model.experiment import Experiment
from wrongpath.model.options import flags_given
from wrongpath.support.errors import BadInput, about


def prepare(experiment: Experiment, options: Options) -> programs.BenchStudy | servers.ServeStudy:
    with about("workloads"):
        found = {name: find_server(name) for name in options.workloads or ()}
    chosen = [server for server in found.values() if server]
    if (flags := flags_given(options, Traffic)) and not chosen:
        with about(flags[0].removeprefix("--")):
            raise BadInput(f"{flags[0]} is for servers, such as nginx; name one")
    if options.sampling is not None:
        return sampled.prepare(experiment, options, options.sampling)
    if not chosen:
        return programs.prepare(experiment, options, split=options.split)
    if others := [name for name, server in found.items() if server is None]:
        with about("workloads"):
            raise BadInput(
                f"{chosen[0].name} is a server and {others[0]} is not: measure them one after "
                "the other, or put a program beside the server with --attach"
            )
    if options.mode != "warm":
        with about("mode"):
            raise BadInput(f"a server has no --mode {options.mode}: it runs warm, with real calls")
    return servers.prepare(experiment, chosen, options)
