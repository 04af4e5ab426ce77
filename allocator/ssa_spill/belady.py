"""Belady's MIN in one block: when registers run out, the value whose next use is furthest leaves."""

from regfuzz.allocator.common.plan import Plan
from regfuzz.allocator.common.shapes import shape_of
from regfuzz.allocator.ir.function import Instruction, Value
from regfuzz.allocator.ir.types import INTEGER, V128, VECTOR
from regfuzz.allocator.machine.demands import require_fit
from regfuzz.allocator.machine.locations import CLASS_MASKS
from regfuzz.allocator.ssa_spill.next_use import NEVER, Distances
from regfuzz.allocator.ssa_spill.spilled import Change, SpilledBlock

_IN_USE = -1


class Belady:
    def __init__(self, plan: Plan, classes: list[int]) -> None:
        self._plan, self._classes = plan, classes
        self._limits = [len(order) for order in plan.machine.order]

    def run(self, number: int, entry: list[Value], after_exit: Distances) -> SpilledBlock:
        instructions = self._plan.function.blocks[number].instructions
        self._after_exit = after_exit
        self._uses: dict[Value, list[int]] = {}  # the positions still to come, last first
        for position in range(len(instructions) - 1, -1, -1):
            for value in instructions[position].operands:
                self._uses.setdefault(value, []).append(position)
        self._position = 0
        self._held: tuple[Distances, Distances] = {}, {}  # by class, the values in registers with their next uses
        for value in entry:
            self._held[self._classes[value]][value] = self._next_use(value)
        changes = []
        for instruction, dying in zip(instructions, self._plan.liveness.dying[number], strict=True):
            for value in instruction.operands:
                self._uses[value].pop()
            changes.append((self._plain if instruction.op.plain else self._constrained)(instruction, dying))
            self._position += 1
        return SpilledBlock(entry, changes, {*self._held[INTEGER], *self._held[VECTOR]})

    def _next_use(self, value: Value) -> int:
        uses = self._uses.get(value)
        position = uses[-1] if uses else self._after_exit.get(value, NEVER)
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
        """Keep the values with the nearest uses that fit beside what the instruction reads, writes and destroys."""
        function, machine, classes = self._plan.function, self._plan.machine, self._classes
        _, results, operands, _, _ = instruction
        shape = shape_of(instruction, function, machine)
        tied = [operands[operand] for operand in shape.tied.values()]
        read = {v: None for n, v in enumerate(operands) if n not in shape.fixed_operands and n not in shape.anywhere}
        evicted: list[Value] = []
        reloaded = [value for value in read if value not in self._held[classes[value]]]
        released = [value for value in dying if value in results]

        # By class, how many further values can be in registers while the operands are read, and afterwards.
        reading, writing = list(self._limits), list(self._limits)
        for register_class in shape.temporaries:
            reading[register_class] -= 1
            writing[register_class] -= 1
        for value in read:
            reading[classes[value]] -= 1
        for number, value in enumerate(results):
            reading[classes[value]] -= number in shape.early and number not in shape.tied
            writing[classes[value]] -= 1
        for register_class, held in enumerate(self._held):
            registers = machine.allocatable & CLASS_MASKS[register_class]
            spare = reading[register_class] - (registers & shape.filled).bit_count()
            if any(classes[value] == register_class for value in read) and spare < 0:
                require_fit(function, machine)
            inputs = [value for value in read if classes[value] == register_class]
            for number in shape.anywhere:
                if operands[number] in held and operands[number] not in read and spare > 0:
                    inputs.append(operands[number])
                    spare -= 1
            room = writing[register_class]
            if registers & shape.destroyed:
                intact = (registers & ~(shape.destroyed | shape.filled)).bit_count()
                room = min(room, intact - sum([value in dying for value in inputs]))
            leaving = [value for value in dying if value in held or value in inputs]
            for value in operands:
                if value in leaving:
                    held.pop(value, None)
                elif value in held or value in inputs:
                    held[value] = self._next_use(value)
            if len(held) > min(spare, room) or registers & shape.truncates:
                for value in sorted(held, key=held.__getitem__):
                    extra = value not in inputs or value in tied
                    if (
                        room > 0
                        and (spare > 0 or not extra)
                        and not (shape.truncates and function.types[value] is V128)
                    ):
                        room -= 1
                        spare -= extra
                    else:
                        del held[value]
                        leaving.append(value)
            for value in leaving:
                is_read = value in inputs or any(operands[number] == value for number in shape.fixed_operands)
                (released if is_read else evicted).append(value)
        for value in results:
            if value not in dying:
                if len(self._held[classes[value]]) < self._limits[classes[value]]:
                    self._held[classes[value]][value] = self._next_use(value)
                else:
                    released.append(value)
        return Change(evicted, reloaded, released)
