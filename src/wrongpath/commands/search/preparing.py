"""Checking a search. Its study has a point for every value of the key."""

from dataclasses import replace

from wrongpath.commands.bench.programs import study as bench
from wrongpath.commands.leak import study as leak
from wrongpath.commands.search.options import Crossover, Smallest
from wrongpath.commands.search.study import SearchStudy
from wrongpath.lab.plan import BASELINE
from wrongpath.model import settings
from wrongpath.model.experiment import Experiment
from wrongpath.model.machine import machine_keys
from wrongpath.support.errors import BadInput, about


def smallest(experiment: Experiment, options: Smallest) -> SearchStudy:
    along = replace(_along(experiment, options), mitigations=experiment.mitigations or [BASELINE])
    return SearchStudy("smallest", leak.prepare(along, options), options.key)


def crossover(experiment: Experiment, options: Crossover) -> SearchStudy:
    along = _along(experiment, options)
    if len(set(along.mitigations or ())) != 2:
        with about("mitigations"):
            raise BadInput("a crossover takes exactly two mitigations")
    costs = bench.prepare(along, options)
    if not costs.plan.engine.timed:
        with about("engine"):
            raise BadInput(f"the engine {along.engine} counts no cycles, so it finds no crossover")
    return SearchStudy("crossover", costs, options.key)


@about("values")
def _along(experiment: Experiment, options: Smallest | Crossover) -> Experiment:
    key = options.key
    with about("key"):
        settings.parse_value(key, 0)  # Refuses an unknown key.
        if not settings.is_gem5(key) and machine_keys()[key].annotation is not int:
            raise BadInput(f"{key} is no number, so it cannot be searched")
    if options.values is None:
        raise BadInput(f'a search needs the values of {key} to try, such as values = "16..512"')
    values = settings.parse_values(key, options.values)
    if settings.is_gem5(key) and any(type(value) is not int for value in values):
        raise BadInput(f"a search takes only whole numbers for {key}, without units")
    fixed = {name: value for name, value in experiment.set.items() if name != key}
    return replace(experiment, set=fixed, vary={**experiment.vary, key: values})
