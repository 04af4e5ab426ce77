"""The interference graph. A node is a value, under its own number, or a temporary of one instruction."""

from math import inf

from regfuzz.allocator.machine.locations import Location

Node = int

UNSPILLABLE = inf


class Graph:
    """Machine registers are no nodes: a node that interferes with one does not have it among those `allowed`."""

    def __init__(self, allowed: list[int]) -> None:
        self.allowed = allowed
        """By node, a mask of registers."""
        self.neighbours: list[set[Node]] = [set() for _ in allowed]
        self.costs = [0.0] * len(allowed)
        """By node, the weighted number of loads and stores that spilling it would take."""
        self.brief: set[Node] = set()
        """Nodes that end right after they begin, so that spilling them frees nothing."""
        self.hints: dict[Node, Location] = {}
        """A register that the node is copied to or from."""
        self.partners: dict[Node, list[Node]] = {}
        """The nodes with which sharing a register spares a move or a reload."""
        self.leaders = list(range(len(allowed)))
        """By node, the node that it has been coalesced into, or itself."""
        self.followers: dict[Node, list[Node]] = {}
        self.nodes: set[Node] = set()
        """Those that need a colour: neither spilled nor coalesced into another."""

    def add_temporary(self, allowed: int, neighbours: set[Node]) -> Node:
        node = len(self.allowed)
        self.allowed.append(allowed)
        self.neighbours.append(neighbours)
        self.costs.append(UNSPILLABLE)
        self.leaders.append(node)
        self.nodes.add(node)
        everyone = self.neighbours
        for other in neighbours:
            everyone[other].add(node)
        return node

    def pair(self, one: Node, other: Node) -> None:
        self.partners.setdefault(one, []).append(other)
        self.partners.setdefault(other, []).append(one)

    def remove(self, node: Node) -> None:
        everyone = self.neighbours
        for other in everyone[node]:
            everyone[other].remove(node)
        everyone[node] = set()
        self.nodes.remove(node)

    def can_share(self, one: Node, other: Node) -> bool:
        """Whether two nodes are still apart, unspilled, and do not interfere. Once it is false, it stays so."""
        one, other = self.leaders[one], self.leaders[other]
        return one != other and one in self.nodes and other in self.nodes and other not in self.neighbours[one]

    def coalesce(self, one: Node, other: Node) -> bool:
        """Merge two nodes that can share, if Briggs's test shows that the result is sure to get a colour."""
        one, other = self.leaders[one], self.leaders[other]
        neighbours, allowed = self.neighbours, self.allowed
        around = neighbours[one] | neighbours[other]
        room = (allowed[one] & allowed[other]).bit_count()
        if len(around) >= room:
            for node in around:
                room -= len(neighbours[node]) >= allowed[node].bit_count()
                if room <= 0:
                    break
        if room <= 0:
            return False
        if len(self.followers.get(one, ())) < len(self.followers.get(other, ())):
            one, other = other, one
        for node in neighbours[other]:
            neighbours[node].add(one)
        self.remove(other)
        neighbours[one] = around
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
