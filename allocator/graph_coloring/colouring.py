"""Simplify and select, with Briggs's optimism: a node that looks hard to colour is spilled only if it proves so."""

from heapq import heapify, heappop, heappush

from regfuzz.allocator.graph_coloring.graph import Graph, Node
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import CLASS_MASKS

_LAST_RESORT = 1e30
_STALE = 1.1
"""A candidate is ranked anew only if its price has grown by this factor, or a clique would take quadratic time."""


def simplify(graph: Graph) -> list[Node]:
    """Take the nodes out one by one: one with fewer neighbours than registers, or else the cheapest to spill."""
    neighbours, allowed, costs = graph.neighbours, graph.allowed, list(graph.costs)
    for node in graph.brief:
        costs[node] *= _LAST_RESORT
    excess = [-1] * len(allowed)  # neighbours less registers; negative once the node is on the stack
    stack = []
    candidates = []
    for node in sorted(graph.nodes):
        excess[node] = len(neighbours[node]) - allowed[node].bit_count()
        if excess[node] < 0:
            stack.append(node)
        else:
            candidates.append((costs[node] / (len(neighbours[node]) + 1) ** 2 if allowed[node] else 0.0, node))
    heapify(candidates)
    taken = 0
    while candidates:
        if taken == len(stack):
            ranked, node = heappop(candidates)
            if excess[node] < 0:
                continue
            price = costs[node] / (excess[node] + allowed[node].bit_count() + 1) ** 2
            if allowed[node] and price > ranked * _STALE:
                heappush(candidates, (price, node))
                continue
            excess[node] = -1
            stack.append(node)
        for other in neighbours[stack[taken]]:
            excess[other] -= 1
            if excess[other] == -1:
                stack.append(other)
        taken += 1
        if len(stack) == len(graph.nodes):
            break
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
            for partner in partners.get(node, ()):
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
