"""Lifetimes on a line: the blocks are laid end to end, and each instruction has a position."""

from bisect import bisect_left
from typing import Final

from regfuzz.allocator.common.liveness import Liveness
from regfuzz.allocator.ir.cfg import Loops
from regfuzz.allocator.ir.function import Function, Value
from regfuzz.allocator.machine.constraints import Rule
from regfuzz.allocator.machine.demands import constraints_of
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import INCOMING, Location

NEVER: Final = 1 << 60


class Intervals:
    """Each value's interval: its use positions, and what it would like of a register.

    An interval has a hole at each block where its value is not live. `Liveness.live_in` says which those are.
    """

    def __init__(self, function: Function, machine: Machine, loops: Loops, liveness: Liveness) -> None:
        self.uses: list[list[int]] = [[] for _ in function.types]
        self.starts = [0] * len(function.blocks)
        self.loop_ends: dict[int, int] = {}
        """By header, the position after the loop's last block."""
        self.calls: list[int] = []
        self.fixed_hints: dict[Value, Location] = {}
        """The register in which a value's first constrained use wants it."""
        self.passed_as: dict[Value, Value] = {}
        """A parameter that a value becomes."""
        uses = self.uses
        position = 0
        for number in loops.order:
            self.starts[number] = position
            block = function.blocks[number]
            for instruction in block.instructions:
                for value in instruction.operands:
                    uses[value].append(position)
                if instruction.op.variadic or instruction.op.feature == "fixed":
                    constraints = constraints_of(instruction, function, machine)
                    for value, (rule, location) in zip(instruction.operands, constraints.operands, strict=True):
                        if rule is Rule.FIXED and location < INCOMING:
                            self.fixed_hints.setdefault(value, location)
                    if instruction.op.variadic and not instruction.op.edges:
                        self.calls.append(position)
                position += 1
            for target, arguments in block.instructions[-1].edges:
                for parameter, value in zip(function.blocks[target].parameters, arguments, strict=True):
                    if liveness.live_in[target] >> parameter & 1:
                        uses[value].append(position - 1)
                        self.passed_as[value] = parameter
            if loops.innermost[number] >= 0:
                self.loop_ends[loops.innermost[number]] = position
        for header, outer in loops.outer.items():
            if outer >= 0:
                self.loop_ends[outer] = max(self.loop_ends[outer], self.loop_ends[header])

    def next_use(self, value: Value, position: int) -> int:
        uses = self.uses[value]
        index = bisect_left(uses, position)
        return uses[index] if index < len(uses) else NEVER

    def crosses_call(self, value: Value, position: int) -> bool:
        """Whether a call comes at or after `position`, and before the value's last use."""
        index = bisect_left(self.calls, position)
        return index < len(self.calls) and bool(self.uses[value]) and self.calls[index] < self.uses[value][-1]
