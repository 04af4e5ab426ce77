"""A target is a thing under test, with the means to judge one family of cases on it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Generic

from regfuzz.fuzz.family import Case, Family

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the user chose about cases and how they are judged."""

    registers: int | None = None
    size: int | None = None
    checker_only: bool = False
    timeout: float = 10.0
    """Seconds after which the code under test counts as hanging."""
    isolate: bool = False
    """Judge each case in a process of its own, for a target that may end the process."""


class Target(ABC, Generic[Case]):
    """Several targets may share a name if their families differ: a pool takes histories and call trees."""

    name: str
    family: Family[Case]

    arguments: tuple[str, ...] = ()
    """The command-line arguments that give a target of the user's own. A file alone never loads one."""
    in_process = False
    """Whether it runs the user's code in our process, so that a single case is better judged in isolation."""

    batch_size = 100
    """Cases in one unit of a worker's work."""

    @cached_property
    def tally(self) -> Counter[str]:
        """Counts of cases with some property. The summary of a run gives each as a share of all."""
        return Counter()

    @abstractmethod
    def cases(self, options: Options) -> "SearchStrategy[Case]":
        """Cases that this target must get right."""

    @abstractmethod
    def check(self, case: Case, options: Options) -> None:
        """Raise `Found` if the target gets the case wrong, and `InputError` if the case is not for this target.

        Code under test is called inside `guard.under_test`. Any other exception is a bug in regfuzz.
        """

    @abstractmethod
    def show(self, case: Case, options: Options) -> str:
        """What the target made of the case, as plain text for `regfuzz show`. It must work on failing cases too."""

    def prepare(self, cases: Sequence[Case], options: Options) -> None:
        """Called with a batch before its cases are checked, for targets that save work by taking many at once."""

    def demonstrations(self, case: Case, options: Options) -> Iterable[Case]:
        """Variants of a reduced case, no longer than it, that would make a more telling reproducer."""
        return ()

    def explain(self, case: Case, options: Options) -> list[str]:
        """Comment lines for the reproducer of a failing case, beyond the finding's own. It may be slow."""
        return []

    def attach(self, case: Case, options: Options, reproducer: Path) -> None:
        """Write further files about a reduced finding next to its reproducer. It may give up with `Found`."""
