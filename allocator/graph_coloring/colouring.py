"""Simplify and select, with Briggs's optimism: a node that looks hard to colour is spilled only if it proves so."""

from heapq import heapify, heappop, heappush
from typing import Final

from regfuzz.allocator.graph_coloring.graph import UNSPILLABLE, Graph, Node
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import CLASS_MASKS

_LAST_RESORT: Final = 1e30
_STALE: Final = 1.1
"""A candidate is ranked anew only if its price has grown by this factor, or a clique would take quadratic time."""


def _price(graph: Graph, node: Node, excess: int) -> float:
    if not graph.allowed[node]:
        return 0.0
    degree = excess + graph.allowed[node].bit_count() + 1
    return graph.costs[node] * (_LAST_RESORT if node in graph.brief else 1.0) / (degree * degree)


def simplify(graph: Graph) -> list[Node]:
    """Take the nodes out one by one: one with fewer neighbours than registers, or else the cheapest to spill."""
    neighbours, allowed, costs = graph.neighbours, graph.allowed, graph.costs
    excess = [-1] * len(allowed)  # neighbours less registers; negative once the node is on the stack
    stack: list[Node] = []
    hard: list[Node] = []
    for node, present in enumerate(graph.present):
        if present:
            excess[node] = surplus = graph.degree(node) - allowed[node].bit_count()
            (stack if surplus < 0 else hard).append(node)
    count = len(stack) + len(hard)
    candidates: list[tuple[float, Node]] = []
    taken = 0
    while len(stack) < count:
        if taken < len(stack):
            for other in neighbours[stack[taken]]:
                if (surplus := excess[other]) >= 0:
                    excess[other] = surplus - 1
                    if not surplus:
                        stack.append(other)
            taken += 1
            continue
        if not candidates:
            left = [node for node in hard if excess[node] >= 0]
            spillable = [node for node in left if costs[node] < UNSPILLABLE]
            candidates = [(_price(graph, node, excess[node]), node) for node in spillable or left]
            heapify(candidates)
        ranked, node = heappop(candidates)
        if excess[node] >= 0:
            if (now := _price(graph, node, excess[node])) > ranked * _STALE:
                heappush(candidates, (now, node))
            else:
                excess[node] = -1
                stack.append(node)
    return stack


def select(graph: Graph, stack: list[Node], machine: Machine) -> tuple[list[int], list[Node]]:
    """Colour the nodes, last first. Returns each node's register as a mask, and the nodes for which none was left."""
    neighbours, allowed, leaders = graph.neighbours, graph.allowed, graph.leaders
    partners, hints = graph.partners, graph.hints
    unsaved = ~machine.convention.callee_saved
    orders = [[1 << register for register in order] for order in machine.order]
    colours = [0] * len(allowed)
    failed = []
    for node in reversed(stack):
        taken = 0
        for other in neighbours[node]:
            taken |= colours[other]
        free = allowed[node] & ~taken
        if free & free - 1:
            for partner in partners[node]:
                if free & colours[leaders[partner]]:
                    free = colours[leaders[partner]]
                    break
            else:
                if node in hints and free >> hints[node] & 1:
                    free = 1 << hints[node]
                else:
                    free = free & unsaved or free
                    for colour in orders[free > CLASS_MASKS[0]]:
                        if free & colour:
                            free = colour
                            break
        elif not free:
            failed.append(node)
        colours[node] = free
    return colours, failed
