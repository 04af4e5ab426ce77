"""Next-use distances over the whole control-flow graph."""

from collections.abc import Callable
from typing import Final, NamedTuple

from regfuzz.allocator.common.loop_pressure import loops_left
from regfuzz.allocator.ir.cfg import Loops, predecessors_of
from regfuzz.allocator.ir.function import Function, Value

LOOP_EXIT: Final = 1 << 20
"""The length of an edge that leaves a loop: any use in the loop is nearer than any after it."""
NEVER: Final = 1 << 50
_DETOUR: Final = 40
"""In a mean over edges, the most by which one counts as further than the nearest."""
_ROUNDS: Final = 2
"""Times round a loop for those means. They would take long to settle."""

Distances = dict[Value, int]


class NextUses(NamedTuple):
    """By block, counted in instructions from its start. Passing a value on is no use: its parameter's uses count."""

    at_entry: list[Distances]
    after_exit: list[Distances]


def _by_edge(function: Function, loops: Loops, number: int, at_entry: list[Distances]) -> list[Distances]:
    """For each edge of a block, the distances from the block's start to the uses behind that edge."""
    blocks = function.blocks
    by_edge = []
    for target, arguments in blocks[number].edges:
        length = len(blocks[number].instructions) + LOOP_EXIT * loops_left(loops, number, target)
        seen = {value: distance + length for value, distance in at_entry[target].items()}
        passed = [seen.pop(parameter, NEVER) for parameter in blocks[target].parameters]
        for place, argument in enumerate(arguments):
            if passed[place] < seen.get(argument, NEVER):
                seen[argument] = passed[place]
        by_edge.append(seen)
    return by_edge


def _nearest(by_edge: list[Distances]) -> Distances:
    nearest = dict(by_edge[0]) if by_edge else {}
    for seen in by_edge[1:]:
        for value, distance in seen.items():
            if distance < nearest.get(value, NEVER):
                nearest[value] = distance
    return nearest


def _mean(by_edge: list[Distances]) -> Distances:
    return {
        value: sum([min(seen.get(value, NEVER), least + _DETOUR) for seen in by_edge]) // len(by_edge)
        for value, least in _nearest(by_edge).items()
    }


def next_uses(function: Function, loops: Loops) -> NextUses:
    blocks = function.blocks
    first_uses: list[Distances] = []
    defined: list[list[Value]] = []
    for block in blocks:
        first: Distances = {}
        results: list[Value] = []
        for position in range(len(block.instructions) - 1, -1, -1):
            instruction = block.instructions[position]
            for value in instruction.operands:
                first[value] = position
            results += instruction.results
        first_uses.append(first)
        defined.append(results)
    at_entry: list[Distances] = [{} for _ in blocks]
    after_exit: list[Distances] = [{} for _ in blocks]

    def update(number: int, combine: Callable[[list[Distances]], Distances]) -> bool:
        """Whether the block's entry has changed."""
        after_exit[number] = combine(_by_edge(function, loops, number, at_entry))
        entry = after_exit[number] | first_uses[number]
        for value in defined[number]:
            entry.pop(value, None)
        before, at_entry[number] = at_entry[number], entry
        return entry != before

    successors = function.successors()
    predecessors = predecessors_of(successors)
    stale = set(loops.order)
    while stale:
        for number in reversed(loops.order):
            if number in stale:
                stale.remove(number)
                if update(number, _nearest):
                    stale.update(predecessors[number])
    # By the nearest use alone, what one arm of an interpreter's switch needs would look as urgent as what all do.
    switches = [number for number in loops.order if len(successors[number]) > 2 and loops.innermost[number] >= 0]
    leading_there = {source for switch in switches for source in predecessors[switch]}.difference(switches)
    for _ in range(_ROUNDS):
        for number in switches:
            update(number, _mean)
        for number in leading_there:
            update(number, _nearest)
    return NextUses(at_entry, after_exit)
