"""The simplest allocator for every feature: regfuzz run --allocator examples/allocators/in_memory.py:allocate

Value n lives in slot n, and is in a register only for the instruction that reads or writes it.
"""

from collections.abc import Collection, Sequence

from regfuzz.fuzz.api import (
    INCOMING,
    REGISTER_CLASS,
    SLOTS,
    Allocation,
    Constraint,
    Edge,
    Function,
    Instruction,
    Location,
    Machine,
    Move,
    Placement,
    Rule,
    Slot,
    Value,
    constraints_of,
    following,
    members,
    parameter_locations,
)


class InMemory:
    def __init__(self, function: Function, machine: Machine) -> None:
        self.function, self.machine = function, machine
        self.slots = len(function.types)

    def free(self, register_class: int, taken: Collection[Location]) -> Location:
        return next(register for register in self.machine.order[register_class] if register not in taken)

    def copy(self, destination: Location, source: Location, value: Value) -> list[Move]:
        """From memory to memory it goes through a register, so do that while none is in use."""
        type = self.function.types[value]
        if min(destination, source) < INCOMING:
            return [Move(destination, source, type)]
        register = self.free(REGISTER_CLASS[type], ())
        return [Move(register, source, type), Move(destination, register, type)]

    def store(self, values: Sequence[Value], locations: Sequence[Location]) -> list[Move]:
        registers_first = sorted(zip(locations, values, strict=True))
        return [move for location, value in registers_first for move in self.copy(SLOTS + value, location, value)]

    def load(self, values: Sequence[Value], locations: Sequence[Location]) -> list[Move]:
        memory_first = sorted(set(zip(locations, values, strict=True)), reverse=True)
        return [move for at, value in memory_first if at < SLOTS for move in self.copy(at, SLOTS + value, value)]

    def along(self, edge: Edge) -> list[Move]:
        """An argument may also be a parameter, so all go to spare slots before any parameter is written."""
        first, second = [], []
        pairs = zip(edge.arguments, self.function.blocks[edge.target].parameters, strict=True)
        for spare, (argument, parameter) in enumerate(pairs, start=len(self.function.types)):
            first += self.copy(SLOTS + spare, SLOTS + argument, argument)
            second += self.copy(SLOTS + parameter, SLOTS + spare, argument)
            self.slots = max(self.slots, spare + 1)
        return first + second

    def settled(self, constraints: Sequence[Constraint]) -> dict[int, Location]:
        """By position, the operands or results that have little choice: fixed ones, and a tuple."""
        placed = {n: argument for n, (rule, argument) in enumerate(constraints) if rule is Rule.FIXED}
        if rest := [n for n, (rule, _) in enumerate(constraints) if rule is Rule.FOLLOWS]:
            first = self.machine.runs(len(rest) + 1)[0]
            placed |= {rest[0] - 1 + step: following(first, step) for step in range(len(rest) + 1)}
        return placed

    def place(self, instruction: Instruction, stores: list[Move]) -> Placement:
        uses, defines, temporary_classes, clobbers, _ = constraints_of(instruction, self.function, self.machine)
        types = self.function.types
        reads, writes = self.settled(uses), self.settled(defines)
        loaded: dict[Value, Location] = {}
        for n, value in enumerate(instruction.operands):
            if uses[n].rule is Rule.ANYWHERE:
                reads[n] = SLOTS + value
            elif n not in reads:
                if value not in loaded:
                    loaded[value] = self.free(REGISTER_CLASS[types[value]], reads.values())
                reads[n] = loaded[value]
        operands = [reads[n] for n in range(len(uses))]
        temporaries: list[Location] = []
        for register_class in temporary_classes:
            temporaries.append(self.free(register_class, [*operands, *writes.values(), *temporaries]))
        for n, (rule, argument) in enumerate(defines):
            if rule is Rule.TIED:
                writes[n] = operands[argument]
            elif n not in writes:
                taken = [*writes.values(), *temporaries, *([*operands, *members(clobbers)] * (rule is Rule.EARLY))]
                writes[n] = self.free(REGISTER_CLASS[types[instruction.results[n]]], taken)
        return Placement(
            before=stores + self.load(instruction.operands, operands),
            operands=operands,
            results=[writes[n] for n in range(len(defines))],
            temporaries=temporaries,
            edges=[self.along(edge) for edge in instruction.edges],
        )


def allocate(function: Function, machine: Machine) -> Allocation:
    allocator = InMemory(function, machine)
    stores = allocator.store(function.parameters, parameter_locations(function, machine))
    blocks: list[list[Placement]] = []
    for block in function.blocks:
        blocks.append([])
        for instruction in block.instructions:
            blocks[-1].append(allocator.place(instruction, stores))
            stores = allocator.store(instruction.results, blocks[-1][-1].results)
    return Allocation(blocks, [Slot(offset=16 * n, size=16) for n in range(allocator.slots)])
