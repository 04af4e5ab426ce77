"""Control flow as nested blocks and loops, for languages without goto.

The nesting follows the dominator tree, after Ramsey's "Beyond Relooper", so that a value is in scope wherever
it is used. A loop with several entries first gets a single one, which dispatches on a new variable.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator

from regfuzz.allocator.ir.cfg import Dominance, predecessors_of, reverse_postorder
from regfuzz.fuzz.compilers.translation.expressions import Expression, constant
from regfuzz.fuzz.compilers.translation.routine import Jump, Let, Node, Routine

_DEEPEST_INDENT = 20

Piece = str | int
"""A line, or the number of a node that is to be written in its place."""


def _successors(nodes: list[Node]) -> list[list[int]]:
    return [[jump.target for jump in node.jumps] for node in nodes]


def _cycles(nodes: list[Node], region: set[int]) -> Iterator[set[int]]:
    """The strongly connected parts of a region that have several nodes, by Kosaraju's method."""
    successors = _successors(nodes)
    inside = [[t + 1 for t in targets if t in region] if n in region else [] for n, targets in enumerate(successors)]
    order = [number - 1 for number in reverse_postorder([[number + 1 for number in region], *inside])[1:]]
    predecessors = predecessors_of(successors)
    unseen = set(region)
    for root in order:
        part, waiting = set(), [root]
        while waiting:
            if (number := waiting.pop()) in unseen:
                unseen.remove(number)
                part.add(number)
                waiting += predecessors[number]
        if len(part) > 1:
            yield part


def _with_single_entry_loops(nodes: list[Node]) -> list[Node]:
    nodes = list(nodes)
    unused = 1 + max((value.number for node in nodes for value in node.definitions()), default=0)
    regions = [set(range(len(nodes)))]
    while regions:
        for cycle in list(_cycles(nodes, regions.pop())):
            outside = (node for number, node in enumerate(nodes) if number not in cycle)
            entries = sorted({jump.target for node in outside for jump in node.jumps} & cycle)
            regions.append(cycle.difference(entries))
            if len(entries) == 1:
                continue
            choice = Expression("value", "i32", (), unused + len(nodes))
            choices = {entry: Let(choice, constant("i32", index)) for index, entry in enumerate(entries)}
            for number, node in enumerate(nodes):
                jumps = [
                    Jump(len(nodes), (*j.moves, choices[j.target])) if j.target in choices else j for j in node.jumps
                ]
                nodes[number] = node._replace(jumps=tuple(jumps))
            nodes.append(Node((choice,), (), choice, tuple(map(Jump, entries))))
    return nodes


class StructuredWriter(ABC):
    """A jump assigns to a variable for each parameter, and the target reads those when it starts."""

    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.nodes = _with_single_entry_loops(routine.nodes)
        successors = _successors(self.nodes)
        self.dominance = Dominance(successors)
        self.loop_headers: set[int] = set()
        self.joins: set[int] = set()
        """The nodes that several forward jumps reach."""
        self._joins_under: defaultdict[int, list[int]] = defaultdict(list)
        predecessors = predecessors_of(successors)
        for number in reverse_postorder(successors):
            forward = [source for source in predecessors[number] if not self.dominance.dominates(number, source)]
            if len(forward) < len(predecessors[number]):
                self.loop_headers.add(number)
            if len(forward) > 1:
                self.joins.add(number)
                self._joins_under[self.dominance.immediate[number]].append(number)

    @abstractmethod
    def loop(self, header: int) -> tuple[str, str]:
        """The lines around a loop."""

    @abstractmethod
    def block(self, join: int) -> tuple[str, str]:
        """The lines around the code that may skip ahead to a join."""

    @abstractmethod
    def straight_line(self, number: int) -> list[str]:
        """A node up to its terminator."""

    @abstractmethod
    def jump(self, jump: Jump, way: str) -> list[str]:
        """`way` is `continue` for a loop, `break` for a join, or empty if the target is written next."""

    @abstractmethod
    def terminator(self, number: int, arms: list[list[Piece]]) -> list[Piece]:
        """A return, or the choice between several jumps. Control never runs off the end of an arm."""

    @abstractmethod
    def nesting(self, line: str) -> int:
        """1 if the line opens a construct, -1 if it closes one, otherwise 0."""

    def _arm(self, source: int, jump: Jump) -> list[Piece]:
        if self.dominance.dominates(jump.target, source):
            return [*self.jump(jump, "continue")]
        return [*self.jump(jump, "break")] if jump.target in self.joins else [*self.jump(jump, ""), jump.target]

    def _pieces(self, number: int) -> list[Piece]:
        joins = self._joins_under[number]
        arms = [self._arm(number, jump) for jump in self.nodes[number].jumps]
        pieces: list[Piece] = [*self.straight_line(number), *(self.block(join)[0] for join in reversed(joins))]
        pieces += arms[0] if len(arms) == 1 else self.terminator(number, arms)
        for join in joins:
            pieces += [self.block(join)[1], join]
        return [self.loop(number)[0], *pieces, self.loop(number)[1]] if number in self.loop_headers else pieces

    def body(self, indent: str) -> Iterator[str]:
        waiting: list[Piece] = [0]
        depth = 1
        while waiting:
            piece = waiting.pop()
            if isinstance(piece, int):
                waiting += reversed(self._pieces(piece))
            else:
                step = self.nesting(piece)
                yield indent * min(depth + min(step, 0), _DEEPEST_INDENT) + piece
                depth += step
