"""What a paper publishes, from papers/figures/NAME.toml. papers/README.md has the format."""

import functools
import tomllib
from dataclasses import dataclass, replace
from typing import Any

from wrongpath.studies.reproduce import expected
from wrongpath.studies.reproduce.expected import Expected
from wrongpath.support.paths import data_dir


@dataclass(frozen=True)
class Published:
    """One figure or a table of them, such as `paper("beebox")["katran"]["mean"]`."""

    source: str
    """Where the paper has it."""
    entry: Any

    def __getitem__(self, key: str) -> "Published":
        entry = self.entry[key]
        return Published(self.source or entry["source"], entry)

    def items(self) -> list[tuple[str, "Published"]]:
        return [(key, self[key]) for key in self.entry if key != "source"]

    @property
    def words(self) -> str:
        return self.entry if isinstance(self.entry, str) else str(self.entry["words"])

    @property
    def expected(self) -> Expected:
        text = self.entry if isinstance(self.entry, str) else self.entry["taken_as"]
        return replace(expected.parse(text), words=self.words)

    @property
    def value(self) -> float:
        """The number that is printed, or the larger of a range. 20% is 0.2."""
        return self.expected.value


@functools.cache
def paper(name: str) -> Published:
    path = data_dir("papers") / "figures" / f"{name}.toml"
    return Published("", tomllib.loads(path.read_text(encoding="utf-8")))
