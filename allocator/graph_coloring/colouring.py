"""Simplify and select, with Briggs's optimism: a node that looks hard to colour is spilled only if it proves so."""

from heapq import heappop, heappush

from regfuzz.allocator.graph_coloring.graph import UNSPILLABLE, Graph, Node
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import CLASS_MASKS

_LAST_RESORT = 1e30
_STALE = 1.1
"""A candidate is ranked anew only if its price has grown by this factor, or a clique would take quadratic time."""


def simplify(graph: Graph) -> list[Node]:
    """Take the nodes out one by one: one with fewer neighbours than registers, or else the cheapest to spill."""
    neighbours, allowed, costs, brief = graph.neighbours, graph.allowed, graph.costs, graph.brief
    excess = [-1] * len(allowed)  # neighbours less registers; negative once the node is on the stack

    def price(node: Node) -> float:
        degree = excess[node] + allowed[node].bit_count() + 1
        return costs[node] * (_LAST_RESORT if node in brief else 1) / (degree * degree) if allowed[node] else 0.0

    stack: list[Node] = []
    hard: list[Node] = []
    for node in graph.nodes:
        excess[node] = surplus = len(neighbours[node]) - allowed[node].bit_count()
        (stack if surplus < 0 else hard).append(node)
    candidates: list[tuple[float, Node]] = []
    taken = 0
    while len(stack) < len(graph.nodes):
        if taken < len(stack):
            for other in neighbours[stack[taken]]:
                if not excess[other]:
                    stack.append(other)
                excess[other] -= 1
            taken += 1
            continue
        if not candidates:
            left = [node for node in hard if excess[node] >= 0]
            candidates = sorted([(price(node), node) for node in [n for n in left if costs[n] < UNSPILLABLE] or left])
        ranked, node = heappop(candidates)
        if excess[node] >= 0:
            if (now := price(node)) > ranked * _STALE:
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
