"""The interference graph. A node is a value, under its own number, or a temporary of one instruction."""

from math import inf
from typing import Final

from regfuzz.allocator.machine.locations import Location

Node = int

UNSPILLABLE: Final = inf


class Graph:
    """Machine registers are no nodes: a node that interferes with one does not have it among those `allowed`."""

    def __init__(self, allowed: list[int]) -> None:
        self.allowed = allowed
        """By node, a mask of registers."""
        self.present = [False] * len(allowed)
        """By node, whether it needs a colour: it is neither spilled nor coalesced into another."""
        self.neighbours: list[list[Node]] = [[] for _ in allowed]
        """Nodes that have gone stay listed, since finding them in the long lists would take quadratic time."""
        self._gone_neighbours = [0] * len(allowed)
        self.costs = [0.0] * len(allowed)
        """By node, the weighted number of loads and stores that spilling it would take."""
        self.brief: set[Node] = set()
        """Nodes that end right after they begin, so that spilling them frees nothing."""
        self.hints: dict[Node, Location] = {}
        """A register that the node is copied to or from."""
        self.partners: list[list[Node]] = [[] for _ in allowed]
        """By node, those with which sharing a register spares a move or a reload."""
        self.leaders = list(range(len(allowed)))
        """By node, the node that it has been coalesced into, or itself."""
        self.followers: dict[Node, list[Node]] = {}

    def add(self, node: Node, neighbours: list[Node]) -> None:
        """The neighbours are present and all differ."""
        self.present[node] = True
        everyone = self.neighbours
        everyone[node] = neighbours.copy()
        for other in neighbours:
            everyone[other].append(node)

    def add_temporary(self, allowed: int, neighbours: list[Node]) -> Node:
        node = len(self.allowed)
        self.allowed.append(allowed)
        self.present.append(True)
        self.neighbours.append([])
        self._gone_neighbours.append(0)
        self.costs.append(UNSPILLABLE)
        self.partners.append([])
        self.leaders.append(node)
        self.add(node, neighbours)
        return node

    def degree(self, node: Node) -> int:
        return len(self.neighbours[node]) - self._gone_neighbours[node]

    def pair(self, one: Node, other: Node) -> None:
        self.partners[one].append(other)
        self.partners[other].append(one)

    def remove(self, node: Node) -> None:
        self.present[node] = False
        gone = self._gone_neighbours
        for other in self.neighbours[node]:
            gone[other] += 1

    def can_share(self, one: Node, other: Node) -> bool:
        """Whether two nodes are still apart, unspilled, and do not interfere. Once it is false, it stays so."""
        one, other = self.leaders[one], self.leaders[other]
        if len(self.neighbours[one]) > len(self.neighbours[other]):
            one, other = other, one
        return one != other and self.present[one] and self.present[other] and other not in self.neighbours[one]

    def _room_beside(self, nodes: list[Node], room: int) -> int:
        """What is left of `room` registers once each of the nodes that is hard to colour has taken one."""
        present, allowed = self.present, self.allowed
        for node in nodes:
            if room <= 0:
                break
            if present[node] and self.degree(node) >= allowed[node].bit_count():
                room -= 1
        return room

    def coalesce(self, one: Node, other: Node) -> bool:
        """Merge two nodes that can share, if Briggs's test shows that the result is sure to get a colour."""
        one, other = self.leaders[one], self.leaders[other]
        if len(self.followers.get(one, ())) < len(self.followers.get(other, ())):
            one, other = other, one
        neighbours, allowed, present = self.neighbours, self.allowed, self.present
        room = self._room_beside(neighbours[one], (allowed[one] & allowed[other]).bit_count())
        if room <= 0:
            return False
        known = set(neighbours[one])
        further = [node for node in neighbours[other] if present[node] and node not in known]
        if self._room_beside(further, room) <= 0:
            return False
        self.remove(other)
        neighbours[one] += further
        for node in further:
            neighbours[node].append(one)
        allowed[one] &= allowed[other]
        self.costs[one] += self.costs[other]
        self.brief.discard(one)
        if other in self.hints:
            self.hints.setdefault(one, self.hints[other])
        self.partners[one] += self.partners[other]
        joining = [other, *self.followers.pop(other, ())]
        self.followers.setdefault(one, []).extend(joining)
        for node in joining:
            self.leaders[node] = one
        return True
