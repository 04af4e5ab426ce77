"""The shape of a control-flow graph, before it has instructions.

Every block has a predecessor with a lower number, so all are reachable. Only a latch has an edge that goes back.
"""

from typing import NamedTuple

from regfuzz.strategies.programs.constants import Draw


class Skeleton(NamedTuple):
    successors: list[list[int]]
    """A latch's first edge goes back. A block with none leaves the function."""
    in_cycle: list[bool]
    """Whether a block lies between the two ends of an edge that goes back."""
    headers: set[int]


def decode_skeleton(draw: Draw, count: int, features: frozenset[str]) -> Skeleton:
    successors: list[list[int]] = []
    in_cycle = [False] * count
    headers = set()
    # The dominators of each block in the graph of forward edges. An edge back to one keeps the graph reducible.
    dominators: list[int | None] = [1] + [None] * count
    for block in range(count - 1):
        kind, reach = draw() % 16, draw()
        above = dominators[block] or 0

        def ahead(choice: int, block: int = block) -> int:
            return min(block + 1 + choice % 4, count - 1)

        targets = [block + 1]
        if kind in (1, 2, 3, 4, 5):
            # Padding tells most under a branch that skips just one block.
            skipped = 1 if "padding" in features and kind > 1 else reach + 1
            targets = [block + 1, ahead(skipped)][:: 1 if reach & 16 else -1]
        elif kind in (6, 7, 8, 9) and "loops" in features and block:
            nearby = range(block, max(0, block - 6), -1)
            options = [b for b in nearby if above >> b & 1 or ("irreducible" in features and reach & 128)]
            header = options[reach % len(options)]
            headers.add(header)
            in_cycle[header : block + 1] = [True] * (block + 1 - header)
            targets = [header, block + 1]
        elif kind in (10, 11) and "switch" in features:
            targets = [ahead(reach >> n) for n in range(1 + reach % 5)]
            targets.insert(reach // 32 % len(targets), block + 1)
        elif kind in (12, 13, 14) and dominators[block + 1] is not None:
            targets = [ahead(reach)]
        elif kind == 15 and dominators[block + 1] is not None:
            targets = []
        successors.append(targets)
        for target in targets:
            if target > block:
                dominators[target] = (dominators[target] or above) & above | 1 << target
    successors.append([])
    return Skeleton(successors, in_cycle, headers)
