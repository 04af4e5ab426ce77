"""Rebuilds SSA form after spilling, and notes what each of the new names would like of a register.

A reload defines a new name. Where different names of one value meet, the block gets a parameter for it. So a name is
one stay in a register, and a call that only one stay of a value crosses has no bearing on the others.
"""

from itertools import count

from regfuzz.allocator.common.plan import Plan
from regfuzz.allocator.common.shapes import shape_of
from regfuzz.allocator.ir.cfg import Loops
from regfuzz.allocator.ir.function import Edge, Instruction, Value
from regfuzz.allocator.machine.locations import INCOMING, Location
from regfuzz.allocator.ssa_spill.spilled import SpilledBlock

Name = int
"""A value's own number for its definition, and a higher one for a reload or a new parameter."""
Names = dict[Value, Name]


class Ssa:
    def __init__(self) -> None:
        self.entries: dict[int, Names] = {}
        """By block, the names of its entry set."""
        self.reloads: dict[int, list[Name]] = {}
        """By block, the names that its reloads define, in order."""
        self.becomes: dict[Name, Name] = {}
        """The parameter, copy or tied result that a name is moved to, unless the two share a register."""
        self.wanted_in: dict[Name, Location] = {}
        """The fixed register of a name's first such use."""
        self.destroyed: dict[Name, int] = {}
        """Mask of the registers that are overwritten while the name lives."""


def _note_constraints(ssa: Ssa, plan: Plan, instruction: Instruction, names: Names, released: Names) -> None:
    """`names` has the values that stay in registers across the instruction, and `released` those that do not."""
    shape = shape_of(instruction, plan.function, plan.machine)
    for number, location in shape.fixed_operands.items():
        if (name := released.get(instruction.operands[number])) is not None and location < INCOMING:
            ssa.wanted_in[name] = location
    for number, operand in shape.tied.items():
        if (name := released.get(instruction.operands[operand])) is not None:
            ssa.becomes[name] = instruction.results[number]
    if overwritten := shape.destroyed | shape.filled:
        for name in names.values():
            ssa.destroyed[name] = ssa.destroyed.get(name, 0) | overwritten


def rebuild_ssa(plan: Plan, loops: Loops, spilled: list[SpilledBlock]) -> Ssa:
    blocks = plan.function.blocks
    fresh = count(len(plan.function.types))
    ssa = Ssa()
    incoming: list[list[tuple[Names, Edge]]] = [[] for _ in blocks]
    for number in plan.order:
        block = blocks[number]
        names: Names = {}
        for value in spilled[number].entry:
            if value in block.parameters:
                names[value] = value
                continue
            reaching = {leaving.get(value) for leaving, _ in incoming[number]}
            # What comes round a loop is not known yet, so a header has a parameter for all of its entry set.
            only = reaching.pop() if len(reaching) == 1 and number not in loops.outer else None
            names[value] = next(fresh) if only is None else only
        ssa.entries[number] = dict(names)
        ssa.reloads[number] = reloads = []
        for position, change in enumerate(spilled[number].changes):
            instruction = block.instructions[position]
            for value in change.evicted:
                del names[value]
            for value in change.reloaded:
                names[value] = next(fresh)
                reloads.append(names[value])
            if instruction.op.plain:
                if instruction.op.family == "copy" and instruction.operands[0] in change.released:
                    ssa.becomes[names[instruction.operands[0]]] = instruction.results[0]
                for value in change.released:
                    if value in names:
                        del names[value]
            else:
                released = {value: names.pop(value) for value in change.released if value in names}
                _note_constraints(ssa, plan, instruction, names, released)
            for value in instruction.results:
                if value not in change.released:
                    names[value] = value
        for edge in block.edges:
            incoming[edge.target].append((names, edge))

    # A name that is passed to several parameters follows the one in the deepest loop.
    for number in sorted(plan.order, key=loops.depth.__getitem__):
        for leaving, edge in incoming[number]:
            arguments = {value: edge.arguments[place] for place, value in enumerate(blocks[number].parameters)}
            for value, name in ssa.entries[number].items():
                if (argument := leaving.get(arguments.get(value, value), name)) != name:
                    ssa.becomes[argument] = name
    return ssa
