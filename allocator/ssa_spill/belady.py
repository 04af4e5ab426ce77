"""Belady's MIN in one block: when registers run out, the value whose next use is furthest leaves."""

from typing import Final

from regfuzz.allocator.common.plan import Plan
from regfuzz.allocator.common.shapes import Shape, shape_of
from regfuzz.allocator.ir.function import Instruction, Value
from regfuzz.allocator.ir.types import INTEGER, V128, VECTOR
from regfuzz.allocator.machine.demands import require_fit
from regfuzz.allocator.machine.locations import CLASS_MASKS
from regfuzz.allocator.ssa_spill.next_use import NEVER, Distances
from regfuzz.allocator.ssa_spill.spilled import Change, SpilledBlock

_IN_USE: Final = -1
_NOT_IN_BLOCK: Final = -1


class Belady:
    def __init__(self, plan: Plan, classes: list[int]) -> None:
        self._plan, self._classes = plan, classes
        self._limits = [len(order) for order in plan.machine.order]
        self._registers = [plan.machine.allocatable & mask for mask in CLASS_MASKS]
        self._upcoming = [_NOT_IN_BLOCK] * len(classes)
        """By value, the position of its next use in the current block."""

    def run(self, number: int, entry: list[Value], after_exit: Distances) -> SpilledBlock:
        instructions, upcoming = self._plan.function.blocks[number].instructions, self._upcoming
        self._after_exit = after_exit
        following = []  # for each operand, last first, the value's next use after that one
        for position in range(len(instructions) - 1, -1, -1):
            for value in reversed(instructions[position].operands):
                following.append(upcoming[value])
                upcoming[value] = position
        self._position = 0
        self._held: list[Distances] = [{}, {}]  # by class, the values in registers with their next uses
        for value in entry:
            self._held[self._classes[value]][value] = self._next_use(value)
        changes = []
        for dying in self._plan.liveness.dying[number]:
            instruction = instructions[self._position]
            for value in instruction.operands:
                upcoming[value] = following.pop()
            if instruction.op.plain:
                changes.append(self._plain(instruction, dying))
            else:
                changes.append(self._constrained(instruction, dying))
            self._position += 1
        return SpilledBlock(entry, changes, {*self._held[INTEGER], *self._held[VECTOR]})

    def _next_use(self, value: Value) -> int:
        if (position := self._upcoming[value]) == _NOT_IN_BLOCK:
            position = self._after_exit.get(value, NEVER)
        # A constant is cheaper to remake than any other value is to reload.
        return position + 4 * (position - self._position + 2) if value in self._plan.constants else position

    def _plain(self, instruction: Instruction, dying: tuple[Value, ...]) -> Change:
        classes, limits, operands = self._classes, self._limits, instruction.operands
        evicted, reloaded, released = [], [], dying
        for value in operands:
            held = self._held[classes[value]]
            if value not in held:
                reloaded.append(value)
            held[value] = _IN_USE
        for value in reloaded:
            held = self._held[classes[value]]
            if len(held) > limits[classes[value]]:
                victim = max(held, key=held.__getitem__)
                if held.pop(victim) == _IN_USE:
                    require_fit(self._plan.function, self._plan.machine)
                evicted.append(victim)
        for value in operands:
            if value in dying:
                self._held[classes[value]].pop(value, None)
            else:
                self._held[classes[value]][value] = self._next_use(value)
        for value in instruction.results:
            held = self._held[classes[value]]
            if len(held) >= limits[classes[value]]:
                if not held:
                    require_fit(self._plan.function, self._plan.machine)
                victim = max(held, key=held.__getitem__)
                del held[victim]
                if victim in operands:
                    released += (victim,)
                else:
                    evicted.append(victim)
            if value not in dying:
                held[value] = self._next_use(value)
        return Change(evicted, reloaded, released)

    def _constrained(self, instruction: Instruction, dying: tuple[Value, ...]) -> Change:
        results, operands = instruction.results, instruction.operands
        classes = self._classes
        shape = shape_of(instruction, self._plan.function, self._plan.machine)
        in_fixed_places = [operands[number] for number in shape.fixed_operands]
        evicted: list[Value] = []
        reloaded: list[Value] = []
        released = [value for value in dying if value in results]
        involved = [classes[value] for value in operands + results]
        for register_class, held in enumerate(self._held):
            is_spared = not self._registers[register_class] & (shape.filled | shape.destroyed | shape.truncates)
            if is_spared and register_class not in involved and register_class not in shape.temporaries:
                continue
            inputs, spare = self._inputs(instruction, shape, register_class)
            reloaded += [value for value in inputs if value not in held]
            leaving = [value for value in dying if value in held or value in inputs]
            for value in operands:
                if value in leaving:
                    held.pop(value, None)
                elif value in held or value in inputs:
                    held[value] = self._next_use(value)
            if held:
                leaving += self._make_room(instruction, shape, register_class, inputs, spare)
            for value in leaving:
                (released if value in inputs or value in in_fixed_places else evicted).append(value)
        for value in results:
            if value not in dying:
                if len(self._held[classes[value]]) < self._limits[classes[value]]:
                    self._held[classes[value]][value] = self._next_use(value)
                else:
                    released.append(value)
        return Change(evicted, reloaded, tuple(released))

    def _inputs(self, instruction: Instruction, shape: Shape, register_class: int) -> tuple[list[Value], int]:
        """The operands of a class that are read from their own registers, and how many registers are spare then."""
        classes = self._classes
        inputs: list[Value] = []
        optional = []
        for number, value in enumerate(instruction.operands):
            if classes[value] == register_class and number not in shape.fixed_operands and value not in inputs:
                if number not in shape.anywhere:
                    inputs.append(value)
                elif value in self._held[register_class]:
                    optional.append(value)
        spare = (self._registers[register_class] & ~shape.filled).bit_count()
        spare -= len(inputs) + shape.temporaries.count(register_class)
        for number in shape.early:
            spare -= number not in shape.tied and classes[instruction.results[number]] == register_class
        if spare < 0:
            require_fit(self._plan.function, self._plan.machine)
        optional = optional[:spare]
        return inputs + optional, spare - len(optional)

    def _make_room(
        self, instruction: Instruction, shape: Shape, register_class: int, inputs: list[Value], spare: int
    ) -> list[Value]:
        """Keep the nearest values that fit beside what the instruction reads, writes and destroys. Returns the rest."""
        held, registers = self._held[register_class], self._registers[register_class]
        room = self._limits[register_class] - shape.temporaries.count(register_class)
        for value in instruction.results:
            room -= self._classes[value] == register_class
        if registers & shape.destroyed:
            intact = (registers & ~(shape.destroyed | shape.filled)).bit_count()
            room = min(room, intact - sum([value not in held for value in inputs]))
        if len(held) <= min(spare, room) and not registers & shape.truncates:
            return []
        tied = [instruction.operands[operand] for operand in shape.tied.values()]
        leaving = []
        types = self._plan.function.types
        for value in sorted(held, key=held.__getitem__):
            takes_spare = value not in inputs or value in tied
            truncated = shape.truncates and types[value] is V128
            if room > 0 and spare >= takes_spare and not truncated:
                room -= 1
                spare -= takes_spare
            else:
                del held[value]
                leaving.append(value)
        return leaving
