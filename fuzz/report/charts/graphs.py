"""A function's control-flow graph, small enough to draw."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from regfuzz.allocator.ir.cfg import predecessors_of
from regfuzz.allocator.ir.function import Function
from regfuzz.fuzz.report.charts.model import MOST_NODES, Graph, Mark, Node
from regfuzz.fuzz.report.wording import shortened

_MOST_OF_A_LARGE_GRAPH = 9


def _nearest(successors: list[list[int]], seeds: list[int]) -> list[int]:
    predecessors = predecessors_of(successors)
    found = list(seeds)
    for block in found:
        for neighbour in (*predecessors[block], *successors[block]):
            if len(found) < _MOST_OF_A_LARGE_GRAPH and neighbour not in found:
                found.append(neighbour)
    return sorted(found)


def graph_of(function: Function, marks: Mapping[int, Mark] | None = None, path: Sequence[int] = ()) -> Graph:
    """`marks` are by block, and `path` is the blocks of the failing path."""
    marks = marks or {}
    successors = function.successors()
    whole = len(successors) <= MOST_NODES
    blocks = range(len(successors)) if whole else _nearest(successors, list(marks)[:2] or [0])
    numbers = {block: number for number, block in enumerate(blocks)}
    nodes = [
        Node(
            shortened(function.block_name(block), 16),
            function.blocks[block].instructions[-1].op.family + " …" * any(n not in numbers for n in successors[block]),
            sorted({numbers[target] for target in successors[block] if target in numbers}),
            marks.get(block, ""),
        )
        for block in blocks
    ]
    taken = {(numbers[a], numbers[b]) for a, b in pairwise(path) if a in numbers and b in numbers}
    return Graph(nodes, sorted(taken), len(successors) - len(nodes))
