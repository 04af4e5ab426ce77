"""Gives each name a register, in dominance order, where a register is always free. Preferences remove the copies."""

from typing import Final

from regfuzz.allocator.common.plan import Plan, Residents
from regfuzz.allocator.common.register_file import RegisterFile
from regfuzz.allocator.ir.cfg import Loops
from regfuzz.allocator.ir.function import Value
from regfuzz.allocator.ir.types import REGISTER_CLASS
from regfuzz.allocator.machine.demands import parameter_locations
from regfuzz.allocator.machine.locations import CLASS_MASKS, Location, mask_of
from regfuzz.allocator.ssa_spill.renaming import Name, Names, Ssa
from regfuzz.allocator.ssa_spill.spilled import SpilledBlock

_LOOK_AHEAD: Final = 6
"""How many moves ahead a name looks for a preference."""


class _Assignment:
    def __init__(self, plan: Plan, loops: Loops, ssa: Ssa) -> None:
        self._plan, self._loops, self._ssa = plan, loops, ssa
        self._registers = RegisterFile(plan, self._victim, self._wishes)
        self._names: Names = {}
        self._chosen: dict[Name, Location] = dict(ssa.wanted_in)
        self._loop_registers: dict[int, int] = {-1: 0}
        """By header, the registers of its entry set, which are wanted again at the end of each round."""
        self._loop = -1
        self._released: tuple[Value, ...] = ()
        self._unsaved = plan.machine.allocatable & ~plan.machine.convention.callee_saved

    def run(self, spilled: list[SpilledBlock]) -> None:
        plan, blocks, registers = self._plan, self._plan.function.blocks, self._registers
        offers = {0: dict(zip(blocks[0].parameters, parameter_locations(plan.function, plan.machine), strict=True))}
        for number in plan.order:
            self._names = names = dict(self._ssa.entries[number])
            plan.entries[number] = self._enter(number, offers.pop(number))
            reloads = iter(self._ssa.reloads[number])
            steps, instructions = plan.steps[number], blocks[number].instructions
            for position, change in enumerate(spilled[number].changes):
                for value in change.evicted:
                    if value in registers.residents:
                        registers.evict(value)
                for value in change.reloaded:
                    names[value] = next(reloads)
                self._released = change.released
                steps.append(registers.place(instructions[position], change.released))
            plan.exits[number] = leaving = registers.residents
            for target, arguments in blocks[number].edges:
                pairs = zip(blocks[target].parameters, arguments, strict=True)
                offer = leaving | {parameter: leaving[value] for parameter, value in pairs if value in leaving}
                offers[target] = offer | offers.get(target, {})
                for value, name in self._ssa.entries[target].items():
                    if value in offer:
                        self._chosen.setdefault(name, offer[value])
        registers.close()

    def _enter(self, number: int, offer: Residents) -> Residents:
        """The entry set stays where a predecessor has it. Before a loop, a value leaves an unsafe register."""
        registers, usable, types = self._registers, self._plan.machine.allocatable, self._plan.function.types
        is_header = number in self._loops.outer
        self._loop = -1 if is_header else self._loops.innermost[number]
        registers.start({})
        waiting = []
        for value, name in self._names.items():
            safe = usable & ~self._outlook(name)[1] if is_header else usable
            if value in offer and (safe & ~registers.occupied) >> offer[value] & 1:
                registers.settle(value, offer[value])
            else:
                waiting.append(value)
        for value in waiting:
            free = usable & CLASS_MASKS[REGISTER_CLASS[types[value]]] & ~registers.occupied
            free = free & ~self._outlook(self._names[value])[1] or free
            stays = value in offer and free >> offer[value] & 1
            registers.settle(value, offer[value] if stays else registers.pick(value, free))
        if is_header:
            self._loop = number
            self._loop_registers[number] = mask_of(registers.residents.values())
            self._chosen.update({self._names[value]: register for value, register in registers.residents.items()})
        return dict(registers.residents)

    def _outlook(self, name: Name) -> tuple[int, int]:
        """Masks: the register that the name is bound for, if that is known, and those destroyed on the way there."""
        becomes, destroyed, chosen = self._ssa.becomes, self._ssa.destroyed, self._chosen
        avoid = 0
        for _ in range(_LOOK_AHEAD):
            avoid |= destroyed.get(name, 0)
            if name in chosen:
                return 1 << chosen[name], avoid
            if name not in becomes:
                break
            name = becomes[name]
        return 0, avoid

    def _wishes(self, value: Value) -> tuple[int, ...]:
        goal, avoid = self._outlook(self._names.get(value, value))
        safe, unsaved = ~avoid, self._unsaved
        unwanted = safe & ~self._loop_registers[self._loop]
        return goal & safe, unwanted & unsaved, unwanted, safe & unsaved, safe, goal, unsaved

    def _victim(self, values: list[Value]) -> Value:
        """Asked only around fixed registers, where an operand that is read from one can give up its own."""
        return min(values, key=lambda value: value not in self._released)


def assign(plan: Plan, loops: Loops, spilled: list[SpilledBlock], ssa: Ssa) -> None:
    """Fill in the plan."""
    _Assignment(plan, loops, ssa).run(spilled)
