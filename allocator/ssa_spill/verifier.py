"""Checks that spilling has done its job, so that assignment cannot run out of registers."""

from collections.abc import Sequence

from regfuzz.allocator.ir.function import Block, Function, Value
from regfuzz.allocator.ir.types import REGISTER_CLASS
from regfuzz.allocator.machine.constraints import Rule
from regfuzz.allocator.machine.demands import require_fit
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.ssa_spill.spilled import SpilledBlock


class BadSpilling(AssertionError):
    """A bug in the spiller."""


def _first_fault(block: Block, spilled: SpilledBlock, classes: list[int], limits: Sequence[int]) -> str | None:
    held: tuple[set[Value], set[Value]] = set(), set()

    def crowded(others: Sequence[int] = ()) -> bool:
        return len(held[0]) + others.count(0) > limits[0] or len(held[1]) + others.count(1) > limits[1]

    for value in spilled.entry:
        held[classes[value]].add(value)
    if crowded():
        return "the entry set is larger than the register file"
    for (op, results, operands, _, _), change in zip(block.instructions, spilled.changes, strict=True):
        uses, defines, temporaries, _, _ = op.constraints
        for value in change.evicted:
            held[classes[value]].discard(value)
        for value in change.reloaded:
            held[classes[value]].add(value)
        for value, (rule, _) in zip(operands, uses, strict=False):
            if value not in held[classes[value]] and rule is Rule.REGISTER and op.feature != "tuples":
                return f"an operand of {op} is in no register"
        if change.reloaded and op.plain and crowded():
            return f"the operands of {op} do not fit"
        for value in change.released:
            held[classes[value]].discard(value)
        unused = []
        for value, (rule, _) in zip(results, defines, strict=True):
            if value not in change.released:
                held[classes[value]].add(value)
            elif rule is not Rule.FIXED:
                unused.append(classes[value])
        if crowded((*temporaries, *unused)):
            return f"the results of {op} do not fit"
    return None if held[0] | held[1] == spilled.exit else "the exit set is not what the changes lead to"


def verify_pressure(function: Function, machine: Machine, spilled: list[SpilledBlock]) -> None:
    """Raise `BadSpilling` if a class has more values than registers somewhere, or an operand is in none."""
    classes = [REGISTER_CLASS[type] for type in function.types]
    limits = [len(order) for order in machine.order]
    for number, block in enumerate(function.blocks):
        if fault := _first_fault(block, spilled[number], classes, limits):
            require_fit(function, machine)
            raise BadSpilling(f"after spilling, in {function.block_name(number)}, {fault}")
