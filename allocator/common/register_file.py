"""The registers at one point of a walk through a block, and how they change to suit each instruction."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Final

from regfuzz.allocator.common.plan import HOME, Plan, Residents, Step, Transfer
from regfuzz.allocator.common.shapes import pin_tuple
from regfuzz.allocator.ir.function import Instruction, Value
from regfuzz.allocator.ir.op import Op
from regfuzz.allocator.ir.types import REGISTER_CLASS, V128
from regfuzz.allocator.machine.constraints import EARLY, REGISTER, Constraint, Rule
from regfuzz.allocator.machine.demands import constraints_of, require_fit
from regfuzz.allocator.machine.locations import CLASS_MASKS, INCOMING, Location, following, mask_of

_ANYWHERE: Final = Rule.ANYWHERE  # an enum's attributes are slow to read
_FIXED: Final = Rule.FIXED
_TIED: Final = Rule.TIED
_EARLY: Final = Rule.EARLY


@cache
def _names_no_register(op: Op) -> bool:
    """Whether any registers will do, as long as temporaries and an early result have their own."""
    uses, defines, _, clobbers, _ = op.constraints
    return set(uses) <= {REGISTER} and defines in ((), (REGISTER,), (EARLY,)) and not clobbers and not op.variadic


class RegisterFile:
    """The allocator supplies the policy: which value to evict, and which registers a value would like.

    `victim` picks among values. `wishes` gives masks of registers, best first.
    """

    __deletable__ = ("_victim", "_wishes")  # for mypyc

    def __init__(
        self, plan: Plan, victim: Callable[[list[Value]], Value], wishes: Callable[[Value], Iterable[int]]
    ) -> None:
        self._plan, self._machine, self._types = plan, plan.machine, plan.function.types
        self._victim, self._wishes = victim, wishes
        self._classes = [plan.machine.allocatable & mask for mask in CLASS_MASKS]
        self._by_type = [self._classes[register_class] for register_class in REGISTER_CLASS]
        self.residents: Residents = {}
        self.occupied = 0

    def close(self) -> None:
        """Let go of the allocator. Its memory is then freed at once, which is far cheaper than collecting a cycle."""
        del self._victim, self._wishes

    def start(self, residents: Residents) -> None:
        self.residents = dict(residents)
        self.occupied = mask_of(residents.values())

    def pick(self, value: Value | None, free: int) -> Location:
        """The best of some registers of one class."""
        if free & free - 1:
            for wish in () if value is None else self._wishes(value):
                if free & wish:
                    free &= wish
                    break
            for register in self._machine.order[free > CLASS_MASKS[0]]:
                if free >> register & 1:
                    return register
        return free.bit_length() - 1

    def evict(self, value: Value) -> Location:
        register = self.residents.pop(value)
        self.occupied &= ~(1 << register)
        return register

    def _vacant(self, value: Value | None, allowed: int) -> Location:
        """An empty one of the allowed registers; if there is none, its value is evicted."""
        if free := allowed & ~self.occupied:
            return self.pick(value, free) if free & free - 1 else free.bit_length() - 1
        candidates = [resident for resident, register in self.residents.items() if allowed >> register & 1]
        if not candidates:
            require_fit(self._plan.function, self._machine)
            raise AssertionError("no register is left, though the machine is large enough")
        return self.evict(self._victim(candidates) if len(candidates) > 1 else candidates[0])

    def settle(self, value: Value, register: Location) -> None:
        self.residents[value] = register
        self.occupied |= 1 << register

    def _reload(self, value: Value) -> Location:
        if value not in self._plan.constants:
            self._plan.spilled.add(value)
        return HOME

    def place(self, instruction: Instruction, dying: tuple[Value, ...]) -> Step:
        """Bring the operands to where the instruction wants them, and find registers for what it writes."""
        op, defined, used, _, _ = instruction
        if not op.plain and not _names_no_register(op):
            return self._place_constrained(instruction, dying)
        residents, by_type, types = self.residents, self._by_type, self._types
        before: list[Transfer] = []
        operands = []
        in_use = 0
        for value in used:
            if value in residents:
                in_use |= 1 << residents[value]
        for value in used:
            register = residents.get(value)
            if register is None:
                residents[value] = register = self._vacant(value, by_type[types[value]] & ~in_use)
                self.occupied |= 1 << register
                in_use |= 1 << register
                before.append((register, self._reload(value), value))
            operands.append(register)
        results: list[Location] = []
        temporaries = []
        taken = 0
        if not op.plain:
            for register_class in op.constraints.temporaries:
                temporaries.append(self._vacant(None, self._classes[register_class] & ~(in_use | taken)))
                taken |= 1 << temporaries[-1]
            if op.constraints.results == (EARLY,):
                taken |= in_use
        keep = self.occupied
        for value in dying:
            if value in residents:
                self.occupied ^= 1 << residents.pop(value)
        for value in defined:
            if op.family == "copy" and not self.occupied >> operands[0] & 1:
                register = operands[0]
            else:
                register = self._vacant(value, by_type[types[value]] & ~taken)
            results.append(register)
            if value not in dying:
                residents[value] = register
                self.occupied |= 1 << register
        return Step(before, keep, operands, results, temporaries, [])

    def _pin_tuple(self, constraints: tuple[Constraint, ...], values: tuple[Value, ...]) -> tuple[Constraint, ...]:
        """Choose the registers of a tuple, so that it can be treated as fixed registers."""
        followers = [number for number, (rule, _) in enumerate(constraints) if rule is Rule.FOLLOWS]
        if not followers:
            return constraints
        start, length = followers[0] - 1, len(followers) + 1

        def disturbance(first: Location) -> int:
            places = [(following(first, n), self.residents.get(values[start + n])) for n in range(length)]
            return sum(-1 if register == now else self.occupied >> register & 1 for register, now in places)

        if not (runs := self._machine.runs(length)):
            require_fit(self._plan.function, self._machine)
        return pin_tuple(constraints, min(runs, key=disturbance))

    def _place_constrained(self, instruction: Instruction, dying: tuple[Value, ...]) -> Step:
        uses, defines, temporary_classes, clobbers, truncates = constraints_of(
            instruction, self._plan.function, self._machine
        )
        if instruction.op.feature == "tuples":
            uses, defines = self._pin_tuple(uses, instruction.operands), self._pin_tuple(defines, instruction.results)
        used, defined = instruction.operands, instruction.results
        residents, by_type, types = self.residents, self._by_type, self._types
        origins = dict(residents)
        filled: dict[Location, Value] = {}  # what each location must hold when the instruction starts
        claimed = 0  # the registers among those, with the temporaries and early results
        operands = [HOME] * len(uses)
        flexible, anywhere = [], []
        for number, (rule, location) in enumerate(uses):
            if rule is _FIXED:
                operands[number], filled[location] = location, used[number]
                claimed |= 1 << location if location < INCOMING else 0
            elif rule is _ANYWHERE:
                anywhere.append(number)
            else:
                flexible.append(number)
        # Values in the way of a fixed operand leave their register; they may find another below.
        displaced = [value for value, register in origins.items() if filled.get(register, value) != value]
        for value in displaced:
            self.evict(value)
        for number in flexible:
            if used[number] in residents:
                claimed |= 1 << residents[used[number]]
        for number in flexible:
            value = used[number]
            if value not in residents:
                self.settle(value, self._vacant(value, by_type[types[value]] & ~claimed))
            operands[number] = register = residents[value]
            filled[register] = value
            claimed |= 1 << register

        results = [HOME] * len(defines)
        written = 0
        for number, (rule, argument) in enumerate(defines):
            if rule is _FIXED or rule is _TIED:
                results[number] = argument if rule is _FIXED else operands[argument]
                written |= 1 << results[number]
            elif rule is _EARLY:
                value = defined[number]
                results[number] = self._vacant(value, by_type[types[value]] & ~(claimed | written | clobbers))
                claimed |= 1 << results[number]
                written |= 1 << results[number]
        temporaries = []
        for register_class in temporary_classes:
            temporaries.append(self._vacant(None, self._classes[register_class] & ~(claimed | written)))
            claimed |= 1 << temporaries[-1]
            written |= 1 << temporaries[-1]
        for number in anywhere:
            if used[number] in residents:
                operands[number] = register = residents[used[number]]
                filled[register] = used[number]
                claimed |= 1 << register
            else:
                self._plan.spilled.add(used[number])

        destroyed = written | clobbers
        for value, register in list(residents.items()):
            lost = destroyed | truncates if types[value] is V128 else destroyed
            if lost >> register & 1 or value in dying:
                self.evict(value)
                displaced.append(value)
        survivors = [value for value in dict.fromkeys(displaced) if value not in dying and value not in residents]
        if survivors:
            self._shelter(survivors, claimed | destroyed, truncates, filled)
        before = [
            (location, origins[value] if value in origins else self._reload(value), value)
            for location, value in filled.items()
            if origins.get(value) != location
        ]
        keep = self.occupied | claimed

        strays = []  # results in fixed registers that are not allocatable
        for number, value in enumerate(defined):
            if results[number] == HOME:
                results[number] = self._vacant(value, by_type[types[value]] & ~written)
                written |= 1 << results[number]
            if value not in dying and self._machine.allocatable >> results[number] & 1:
                self.settle(value, results[number])
            elif value not in dying:
                strays.append((value, results[number]))
        after: list[Transfer] = []
        for value, register in strays:
            self.settle(value, self._vacant(value, by_type[types[value]]))
            after.append((residents[value], register, value))
        return Step(before, keep, operands, results, temporaries, after)

    def _shelter(self, values: list[Value], unsafe: int, truncates: int, filled: dict[Location, Value]) -> None:
        """Move values that live on to registers that the instruction leaves intact. Those that find none go home."""

        def refuges(value: Value) -> int:
            type = self._types[value]
            return self._by_type[type] & ~(unsafe | self.occupied | (truncates if type is V128 else 0))

        waiting = [value for value in values if refuges(value)]
        least_urgent = []
        while len(waiting) > 1:
            least_urgent.append(self._victim(waiting))
            waiting.remove(least_urgent[-1])
        for value in (*waiting, *reversed(least_urgent)):
            if free := refuges(value):
                self.settle(value, self.pick(value, free))
                filled[self.residents[value]] = value
