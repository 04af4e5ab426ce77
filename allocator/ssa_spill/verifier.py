"""Checks that spilling has done its job, so that assignment cannot run out of registers."""

from functools import cache
from itertools import pairwise

from regfuzz.allocator.ir.function import Block, Function, Value
from regfuzz.allocator.ir.op import Op
from regfuzz.allocator.ir.types import INTEGER, REGISTER_CLASS, VECTOR
from regfuzz.allocator.machine.constraints import Rule
from regfuzz.allocator.machine.demands import require_fit
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.ssa_spill.spilled import SpilledBlock


class BadSpilling(Exception):
    """A bug in the spiller."""


@cache
def _in_any_register(op: Op) -> list[int]:
    """The other operands can be loaded straight to where they are read."""
    rules = [*(rule for rule, _ in op.constraints.operands), None]
    return [
        number
        for number, pair in enumerate(pairwise(rules))
        if pair[0] is Rule.REGISTER and pair[1] is not Rule.FOLLOWS
    ]


def _first_fault(block: Block, spilled: SpilledBlock, classes: list[int], limits: list[int]) -> str | None:
    held: list[set[Value]] = [set(), set()]
    integers, vectors = held
    for value in spilled.entry:
        held[classes[value]].add(value)
    if len(integers) > limits[INTEGER] or len(vectors) > limits[VECTOR]:
        return "the entry set does not fit"
    for position, instruction in enumerate(block.instructions):
        op, results, operands = instruction.op, instruction.results, instruction.operands
        change = spilled.changes[position]
        needed, evicted, released = operands, change.evicted, change.released
        if not op.plain:
            needed = tuple([operands[number] for number in _in_any_register(op)])
            evicted = [*evicted, *[value for value in released if value not in needed]]
        for value in evicted:
            held[classes[value]].discard(value)
        for value in change.reloaded:
            held[classes[value]].add(value)
            if len(held[classes[value]]) > limits[classes[value]]:
                return f"the operands of {op} do not fit"
        for value in needed:
            if value not in held[classes[value]]:
                return f"an operand of {op} is in no register"
        for value in released:
            held[classes[value]].discard(value)
        for value in results:
            # A result that is released at once still needs a register, unless it comes in a fixed one.
            if value not in released or op.constraints.results[0].rule is not Rule.FIXED:
                held[classes[value]].add(value)
        room = [limits[INTEGER] - len(integers), limits[VECTOR] - len(vectors)]
        for register_class in op.constraints.temporaries:
            room[register_class] -= 1
        if room[INTEGER] < 0 or room[VECTOR] < 0:
            return f"the results of {op} do not fit"
        for value in results:
            if value in released:
                held[classes[value]].discard(value)
    return None if integers | vectors == spilled.exit else "the exit set is not what the changes lead to"


def verify_pressure(function: Function, machine: Machine, spilled: list[SpilledBlock]) -> None:
    """Raise `BadSpilling` if a class has more values than registers somewhere, or an operand is in none."""
    classes = [REGISTER_CLASS[type] for type in function.types]
    limits = [len(order) for order in machine.order]
    for number, block in enumerate(function.blocks):
        if fault := _first_fault(block, spilled[number], classes, limits):
            require_fit(function, machine)
            raise BadSpilling(f"after spilling, in {function.block_name(number)}, {fault}")
