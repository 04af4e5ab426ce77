"""How the hunt for one fault went."""

from statistics import median
from typing import NamedTuple


class Search(NamedTuple):
    """One seed's hunt."""

    found: bool
    cases: int
    seconds: float
    """Of CPU time."""


class Score(NamedTuple):
    searches: list[Search]
    kind: str = ""
    oracles: tuple[str, ...] = ()
    reports: int = 0
    """How many bugs a short run takes the fault for. One is right."""
    instructions: int | None = None
    reduction_seconds: float | None = None

    @property
    def found(self) -> bool:
        """With every seed."""
        return all(search.found for search in self.searches)

    @property
    def cases(self) -> int:
        return round(median(search.cases for search in self.searches))

    @property
    def seconds(self) -> float:
        return median(search.seconds for search in self.searches)
