"""Analyses of a control-flow graph, given as each block's successors. None of them recurses."""

from collections.abc import Sequence
from typing import NamedTuple

Graph = Sequence[Sequence[int]]


def predecessors_of(successors: Graph) -> list[list[int]]:
    """One entry per edge."""
    predecessors: list[list[int]] = [[] for _ in successors]
    for block, targets in enumerate(successors):
        for target in targets:
            predecessors[target].append(block)
    return predecessors


def reverse_postorder(successors: Graph) -> list[int]:
    """The reachable blocks, each after its dominators. It keeps close to the order of their numbers."""
    order = []
    seen = {0}
    path = [(0, sorted(successors[0]))]
    while path:
        block, waiting = path[-1]
        if not waiting:
            order.append(block)
            path.pop()
        elif (target := waiting.pop()) not in seen:
            seen.add(target)
            path.append((target, sorted(successors[target])))
    return order[::-1]


def immediate_dominators(successors: Graph) -> list[int]:
    """By block: the entry has itself, and an unreachable block -1. After Cooper, Harvey and Kennedy."""
    order = reverse_postorder(successors)
    rank = {block: position for position, block in enumerate(order)}
    predecessors = predecessors_of(successors)
    dominator = [0] + [-1] * (len(successors) - 1)
    changed = True
    while changed:
        changed = False
        for block in order[1:]:
            # Latest first, so that a join of a long chain climbs the chain once.
            common, *others = sorted((p for p in predecessors[block] if dominator[p] >= 0), key=lambda p: -rank[p])
            for other in others:
                while common != other:
                    if rank[common] > rank[other]:
                        common = dominator[common]
                    else:
                        other = dominator[other]
            changed = changed or dominator[block] != common
            dominator[block] = common
    return dominator


class Dominance:
    """Answers in constant time whether one reachable block dominates another."""

    def __init__(self, successors: Graph) -> None:
        self.immediate = immediate_dominators(successors)
        order = reverse_postorder(successors)
        self._size = size = [1] * len(successors)
        for block in reversed(order[1:]):
            size[self.immediate[block]] += size[block]
        # Each subtree of the dominator tree gets a range of numbers.
        self._first = first = [0] * len(successors)
        unused = [1] * len(successors)
        for block in order[1:]:
            parent = self.immediate[block]
            first[block] = first[parent] + unused[parent]
            unused[parent] += size[block]

    def dominates(self, upper: int, lower: int) -> bool:
        return 0 <= self._first[lower] - self._first[upper] < self._size[upper]


class Loops(NamedTuple):
    """A loop is the target of edges that go backwards in `order`, with the later blocks that lead to those edges."""

    order: list[int]
    """Reverse postorder."""
    innermost: list[int]
    """By block, the header of the innermost loop around it, or -1. A header has itself."""
    outer: dict[int, int]
    """By header, the header of the next loop out, or -1. Inner loops come first."""
    depth: list[int]


def find_loops(successors: Graph) -> Loops:
    """The loop forest. An irreducible loop's header is the entry that comes first."""
    order = reverse_postorder(successors)
    rank = {block: position for position, block in enumerate(order)}
    predecessors = predecessors_of(successors)
    innermost = [-1] * len(successors)
    outer: dict[int, int] = {}
    merged = list(range(len(successors)))  # finished loops count as their header

    def representative(block: int) -> int:
        while merged[block] != block:
            merged[block] = merged[merged[block]]
            block = merged[block]
        return block

    for header in reversed(order):
        waiting = [block for block in predecessors[header] if rank[block] >= rank[header]]
        if waiting:
            innermost[header], outer[header] = header, -1
        entries = set()
        while waiting:
            block = representative(waiting.pop())
            if rank[block] > rank[header]:
                merged[block] = header
                if block in outer:
                    outer[block] = header
                else:
                    innermost[block] = header
                waiting += predecessors[block]
            elif block != header:  # it enters the loop, perhaps from the side, so it may belong to one further out
                entries.add(block)
        predecessors[header] += entries
    depth = [0] * len(successors)
    for block in order:
        around = outer.get(block, innermost[block])
        depth[block] = (depth[around] if around >= 0 else 0) + (block in outer)
    return Loops(order, innermost, outer, depth)
