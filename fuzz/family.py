"""A family is one sort of case: programs, call trees or pool histories."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from regfuzz.allocator.source import Line

Case = TypeVar("Case")


class Family(ABC, Generic[Case]):
    """How cases of one sort are stored, measured and reduced. Cases are immutable and can be pickled."""

    name: str
    """The word after `case` in a reproducer."""

    @abstractmethod
    def write(self, case: Case) -> str:
        """The text form, which `read` turns back into an equal case."""

    @abstractmethod
    def read(self, lines: Sequence[Line]) -> Case:
        """Parse and validate at least one line. Raises `Line.error` for anything wrong."""

    @abstractmethod
    def length(self, case: Case) -> int:
        """The number of instructions or steps, as written."""

    @abstractmethod
    def reduce(self, case: Case, still_fails: Callable[[Case], bool]) -> None:
        """Offer simpler valid cases to `still_fails`, going on from each that it accepts, until none is left.

        The caller keeps the last accepted case, and may end the search by raising from `still_fails`.
        """

    def work(self, case: Case) -> int:
        """The number of instructions or steps that the target sees."""
        return self.length(case)

    def fingerprint(self, case: Case) -> int:
        """A 64-bit hash that is the same in every process, to count distinct cases."""
        return int.from_bytes(hashlib.blake2b(self.write(case).encode(), digest_size=8).digest())
