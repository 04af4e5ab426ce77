"""Greedy descent, shared by the reducers of call trees and histories."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

Case = TypeVar("Case", bound=Hashable)
Item = TypeVar("Item")


def descend(case: Case, passes: Sequence[Callable[[Case], Iterator[Case]]], accepts: Callable[[Case], bool]) -> None:
    """Go on from each accepted candidate until no pass has one. No candidate is offered twice."""
    seen = {case}
    while True:
        start = case
        for candidates in passes:
            tried = 0  # after a success, go on from about the same place
            while True:
                for candidate in islice(candidates(case), tried, None):
                    if candidate not in seen:
                        seen.add(candidate)
                        if accepts(candidate):
                            case = candidate
                            break
                    tried += 1
                else:
                    break
        if case is start:
            return


def without_runs(items: tuple[Item, ...]) -> Iterator[tuple[Item, ...]]:
    """The items with a run of them removed, long runs first."""
    length = len(items)
    while length:
        for start in reversed(range(0, len(items), length if length > 2 else 1)):
            yield items[:start] + items[start + length :]
        length = 2 if length == 3 else length // 2


def smaller_numbers(number: int) -> list[int]:
    top = 1 << number.bit_length() >> 1
    options = (0, 1, 0x101, 0x1001, 0x12345, top, top + 1, number // 2, number - number // 8)
    return [option for option in dict.fromkeys(options) if option < number]
