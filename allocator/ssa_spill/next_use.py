"""Next-use distances over the whole control-flow graph."""

from typing import NamedTuple

from regfuzz.allocator.common.loop_pressure import loops_left
from regfuzz.allocator.ir.cfg import Loops, predecessors_of
from regfuzz.allocator.ir.function import Function, Value

LOOP_EXIT = 1 << 20
"""The length of an edge that leaves a loop: any use in the loop is nearer than any after it."""
NEVER = 1 << 50

Distances = dict[Value, int]


class NextUses(NamedTuple):
    """By block, counted in instructions from its start. Passing a value on is no use: its parameter's uses count."""

    at_entry: list[Distances]
    after_exit: list[Distances]


def next_uses(function: Function, loops: Loops) -> NextUses:
    blocks = function.blocks
    first_uses: list[Distances] = []
    defined: list[list[Value]] = []
    for block in blocks:
        first: Distances = {}
        results: list[Value] = []
        for position in range(len(block.instructions) - 1, -1, -1):
            instruction = block.instructions[position]
            results += instruction.results
            for value in instruction.operands:
                first[value] = position
        first_uses.append(first)
        defined.append(results)

    predecessors = predecessors_of(function.successors())
    at_entry: list[Distances] = [{} for _ in blocks]
    after_exit: list[Distances] = [{} for _ in blocks]
    stale = set(loops.order)
    while stale:
        for number in reversed(loops.order):
            if number not in stale:
                continue
            stale.remove(number)
            later: Distances = {}
            for target, arguments in blocks[number].edges:
                length = len(blocks[number].instructions) + LOOP_EXIT * loops_left(loops, number, target)
                seen = {value: distance + length for value, distance in at_entry[target].items()}
                passed = [seen.pop(parameter, NEVER) for parameter in blocks[target].parameters]
                for argument, distance in zip(arguments, passed, strict=True):
                    if distance < seen.get(argument, NEVER):
                        seen[argument] = distance
                if len(seen) > len(later):
                    later, seen = seen, later
                for value, distance in seen.items():
                    if distance < later.get(value, NEVER):
                        later[value] = distance
            after_exit[number] = later
            entry = later | first_uses[number]
            for value in defined[number]:
                entry.pop(value, None)
            if entry != at_entry[number]:
                at_entry[number] = entry
                stale.update(predecessors[number])
    return NextUses(at_entry, after_exit)
