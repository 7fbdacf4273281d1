"""One run's cycles by function, stack, instruction, line and category, and the mean of several."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from wrongpath.commands.profile.naming import Named, Namer
from wrongpath.formats.attribution import Attribution, Sums
from wrongpath.model.place import Place

Stack = tuple[str, ...]


@dataclass
class Tally:
    """Each has cycles, but `executions`."""

    stacks: defaultdict[Stack, float] = field(default_factory=lambda: defaultdict(float))
    executions: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    instructions: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
    lines: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    categories: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    places: dict[int, Place] = field(default_factory=dict)
    """Those of `instructions`."""
    is_cut: bool = False

    @property
    def functions(self) -> dict[str, float]:
        found: dict[str, float] = defaultdict(float)
        for stack, cycles in self.stacks.items():
            found[stack[-1]] += cycles
        return found

    def add(
        self, run: Attribution, namer: Namer, weighted: Sequence[tuple[Sums, float]], width: int
    ) -> None:
        """Adds these regions of a run, each times its weight. `width` is that of dispatch."""
        self.is_cut |= run.is_cut
        stacks, charged = _contexts(run, namer)
        for sums, weight in weighted:
            for name, slots in sums.slots.items():
                self.categories[name] += weight * slots / width
            for node, (cycles, count) in enumerate(zip(sums.cycles, sums.executions, strict=True)):
                if not (cycles or count):
                    continue
                self.stacks[stacks[node]] += weight * cycles
                self.executions[stacks[node][-1]] += weight * count
                _, index, line = charged[node]
                if line is not None:
                    self.lines[line] += weight * cycles
                if index is not None and namer.listing:
                    self.instructions[index] += weight * cycles
                    if index not in self.places:
                        self.places[index] = namer.listing.bpf_place(index)

    def absorb(self, other: "Tally", weight: float) -> None:
        self.is_cut |= other.is_cut
        self.places |= other.places
        for name, sums in vars(other).items():
            if isinstance(sums, defaultdict):
                for key, value in sums.items():
                    getattr(self, name)[key] += weight * value

    def folded(self) -> str:
        """In the format of Brendan Gregg's flame graphs."""
        counts = ((stack, round(cycles)) for stack, cycles in sorted(self.stacks.items()))
        return "".join(
            f"{';'.join(' '.join(name.replace(';', ':').split()) for name in stack)} {count}\n"
            for stack, count in counts
            if count > 0
        )


def _contexts(run: Attribution, namer: Namer) -> tuple[list[Stack], list[Named]]:
    """For each node its functions, and what it is charged to: in a helper, the BPF that called."""
    stacks: list[Stack] = []
    charged: list[Named] = []
    shared: dict[Stack, Stack] = {}
    for node in run.nodes:
        named = namer.name(node)
        stack = (*(() if node.caller is None else stacks[node.caller]), named.function)
        stacks.append(shared.setdefault(stack, stack))
        caller = None if node.caller is None else charged[node.caller]
        is_helper = (
            caller and caller.bpf_index is not None and not named.function.startswith("bpf:")
        )
        charged.append(caller if caller and is_helper else named)
    return stacks, charged
