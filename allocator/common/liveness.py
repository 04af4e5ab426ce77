"""Which values are live where. Sets of values are bit masks."""

from collections.abc import Sequence
from typing import NamedTuple

from regfuzz.allocator.ir.function import Function, Value


class Liveness(NamedTuple):
    live_in: list[int]
    """By block: what is needed after its parameters are set, the parameters that are used included."""
    live_out: list[int]
    """By block: what its edges need, their arguments included."""
    dying: list[list[tuple[Value, ...]]]
    """By block and instruction: the operands that are used for the last time, and the results that never are."""


def analyse_liveness(function: Function, order: Sequence[int]) -> Liveness:
    """`order` is a reverse postorder of the blocks."""
    blocks = function.blocks
    used, defined, parameters, passed = [], [], [], []
    for block in blocks:
        uses = definitions = own = arguments = 0
        for instruction in block.instructions:
            for value in instruction.operands:
                uses |= 1 << value
            for value in instruction.results:
                definitions |= 1 << value
        for value in block.parameters:
            own |= 1 << value
        for edge in block.instructions[-1].edges:
            for value in edge.arguments:
                arguments |= 1 << value
        used.append(uses)
        defined.append(definitions)
        parameters.append(own)
        passed.append(arguments)

    live_in, live_out = [0] * len(blocks), passed
    successors = function.successors()
    changed = True
    while changed:
        changed = False
        for number in reversed(order):
            live = live_out[number]
            for target in successors[number]:
                live |= live_in[target] & ~parameters[target]
            live_out[number] = live
            live = (live | used[number]) & ~defined[number]
            if live != live_in[number]:
                live_in[number] = live
                changed = True

    dying = []
    for block, live in zip(blocks, live_out, strict=True):
        deaths: list[tuple[Value, ...]] = []
        for instruction in reversed(block.instructions):
            dead: tuple[Value, ...] = ()
            for value in instruction.results + instruction.operands:
                if not live >> value & 1:
                    live |= 1 << value
                    dead += (value,)
            deaths.append(dead)
        dying.append(deaths[::-1])
    return Liveness(live_in, live_out, dying)
