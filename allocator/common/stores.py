"""Where values are stored to their slots: only on paths that evict them, and at most once on any path.

Sets of values are bit masks.
"""

from collections.abc import Sequence
from typing import NamedTuple

from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.machine.locations import mask_of


class Stores(NamedTuple):
    within: list[int]
    """By block: stored at its start or, if it defines them, there."""
    done: list[int]
    """By block: in their slots at its end."""
    expected: list[int]
    """By block: in their slots at its start, parameters aside. An edge stores those that its source has not done."""


def place_stores(
    function: Function, order: Sequence[int], live_in: Sequence[int], at_home: Sequence[int], evicted: Sequence[int]
) -> Stores:
    """By block, `at_home` is what is in no register at its start, and `evicted` what is in none somewhere in it.

    A block expects in its slot whatever some path to it has stored and some path from it evicts. That keeps a second
    store from following the first, and it moves the store of a value that a loop evicts to the edge into the loop.
    """
    through = [live & ~mask_of(block.parameters) for live, block in zip(live_in, function.blocks, strict=True)]
    successors = function.successors()
    edges = [(source, target) for source in order for target in successors[source]]
    needed = [absent | leaving for absent, leaving in zip(at_home, evicted, strict=True)]
    stored = list(at_home)
    changed = True
    while changed:
        changed = False
        for source, target in reversed(edges):
            if more := needed[target] & through[target] & ~needed[source]:
                needed[source] |= more
                changed = True
    changed = True
    while changed:
        changed = False
        for source, target in edges:
            if more := (stored[source] | evicted[source]) & needed[target] & through[target] & ~stored[target]:
                stored[target] |= more
                changed = True
    return Stores(
        [leaving & ~already for leaving, already in zip(evicted, stored, strict=True)],
        [leaving | already for leaving, already in zip(evicted, stored, strict=True)],
        [passing & already for passing, already in zip(through, stored, strict=True)],
    )
