"""The registers at one point of a walk through a block, and how they change to suit each instruction."""

from collections.abc import Callable, Iterable

from regfuzz.allocator.common.plan import HOME, Plan, Residents, Step, Transfer
from regfuzz.allocator.ir.function import Instruction, Value
from regfuzz.allocator.ir.types import REGISTER_CLASS, V128
from regfuzz.allocator.machine.constraints import Constraint, Rule, fixed
from regfuzz.allocator.machine.demands import MachineTooSmall, constraints_of, require_fit
from regfuzz.allocator.machine.locations import CLASS_MASKS, INCOMING, Location, following, mask_of


class RegisterFile:
    """The allocator supplies the policy: which value to evict, and which registers a value would like.

    `victim` picks among values. `wishes` gives masks of registers, best first.
    """

    def __init__(
        self, plan: Plan, victim: Callable[[list[Value]], Value], wishes: Callable[[Value], Iterable[int]]
    ) -> None:
        self._plan, self._machine, self._types = plan, plan.machine, plan.function.types
        self._victim, self._wishes = victim, wishes
        self._classes = [plan.machine.allocatable & mask for mask in CLASS_MASKS]
        self.residents: Residents = {}
        self.occupied = 0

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

    def _evict(self, value: Value) -> Location:
        register = self.residents.pop(value)
        self.occupied &= ~(1 << register)
        return register

    def _vacant(self, value: Value | None, allowed: int) -> Location:
        """An empty one of the allowed registers; if there is none, its value is evicted."""
        if free := allowed & ~self.occupied:
            return self.pick(value, free)
        candidates = [resident for resident, register in self.residents.items() if allowed >> register & 1]
        if not candidates:
            require_fit(self._plan.function, self._machine)
            raise AssertionError("no register is left, though the machine is large enough")
        return self._evict(self._victim(candidates))

    def settle(self, value: Value, register: Location) -> None:
        self.residents[value] = register
        self.occupied |= 1 << register

    def _reload(self, value: Value) -> Location:
        if value not in self._plan.constants:
            self._plan.spilled.add(value)
        return HOME

    def place(self, instruction: Instruction, dying: tuple[Value, ...]) -> Step:
        """Bring the operands to where the instruction wants them, and find registers for what it writes."""
        if not instruction.op.plain:
            return self._place_constrained(instruction, dying)
        residents = self.residents
        before: list[Transfer] = []
        for value in instruction.operands:
            if value not in residents:
                in_use = mask_of([residents[other] for other in instruction.operands if other in residents])
                register = self._vacant(value, self._classes[REGISTER_CLASS[self._types[value]]] & ~in_use)
                self.settle(value, register)
                before.append((register, self._reload(value), value))
        operands = [residents[value] for value in instruction.operands]
        keep = self.occupied
        for value in dying:
            if value in residents:
                self.occupied &= ~(1 << residents.pop(value))
        results = []
        for value in instruction.results:
            if instruction.op.family == "copy" and not self.occupied >> operands[0] & 1:
                register = operands[0]
            else:
                register = self._vacant(value, self._classes[REGISTER_CLASS[self._types[value]]])
            results.append(register)
            if value not in dying:
                self.settle(value, register)
        return Step(before, keep, operands, results, [], [])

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
            raise MachineTooSmall(f"the machine has no {length} consecutive vector registers")
        first = min(runs, key=disturbance)
        return (
            *constraints[:start],
            *(fixed(following(first, n)) for n in range(length)),
            *constraints[start + length :],
        )

    def _place_constrained(self, instruction: Instruction, dying: tuple[Value, ...]) -> Step:
        uses, defines, temporary_classes, clobbers, truncates = constraints_of(
            instruction, self._plan.function, self._machine
        )
        if instruction.op.feature == "tuples":
            uses, defines = self._pin_tuple(uses, instruction.operands), self._pin_tuple(defines, instruction.results)
        residents, types = self.residents, self._types
        origins = dict(residents)
        written = mask_of([argument for rule, argument in defines if rule is Rule.FIXED])
        filled: dict[Location, Value] = {}  # what each location must hold when the instruction starts
        claimed = 0  # the registers among those, with the temporaries and early results
        operands = [HOME] * len(uses)

        def allowed(value: Value) -> int:
            return self._classes[REGISTER_CLASS[types[value]]]

        def claim(number: int, location: Location) -> None:
            nonlocal claimed
            operands[number] = location
            filled[location] = instruction.operands[number]
            if location < INCOMING:
                claimed |= 1 << location

        for number, (rule, argument) in enumerate(uses):
            if rule is Rule.FIXED:
                claim(number, argument)
        # Values in the way of a fixed operand leave their register; they may find another below.
        displaced = [value for value, register in origins.items() if filled.get(register, value) != value]
        for value in displaced:
            self._evict(value)
        flexible = [number for number, (rule, _) in enumerate(uses) if rule is Rule.REGISTER]
        for number in sorted(flexible, key=lambda number: instruction.operands[number] not in residents):
            value = instruction.operands[number]
            if value not in residents:
                self.settle(value, self._vacant(value, allowed(value) & ~claimed))
            claim(number, residents[value])

        results = [HOME] * len(defines)
        for number, (rule, argument) in enumerate(defines):
            value = instruction.results[number]
            if rule is Rule.FIXED:
                results[number] = argument
            elif rule is Rule.TIED:
                results[number] = operands[argument]
                written |= 1 << operands[argument]
            elif rule is Rule.EARLY:
                results[number] = self._vacant(value, allowed(value) & ~(claimed | written | clobbers))
                claimed |= 1 << results[number]
                written |= 1 << results[number]
        temporaries = []
        for register_class in temporary_classes:
            temporaries.append(self._vacant(None, self._classes[register_class] & ~(claimed | written)))
            claimed |= 1 << temporaries[-1]
            written |= 1 << temporaries[-1]

        for number, (rule, _) in enumerate(uses):
            if rule is Rule.ANYWHERE:
                value = instruction.operands[number]
                if value in residents:
                    claim(number, residents[value])
                else:
                    self._plan.spilled.add(value)

        # What lives on needs a register that the instruction leaves intact, or else goes home.
        def intact(value: Value) -> int:
            return ~(written | clobbers | (truncates if types[value] is V128 else 0))

        for value, register in list(residents.items()):
            if value in dying or not intact(value) >> register & 1:
                self._evict(value)
                displaced.append(value)
        survivors = [value for value in dict.fromkeys(displaced) if value not in dying and value not in residents]
        urgent_last = []
        while len(survivors) > 1 and any(allowed(v) & intact(v) & ~(claimed | self.occupied) for v in survivors):
            urgent_last.append(self._victim(survivors))
            survivors.remove(urgent_last[-1])
        for value in (*survivors, *reversed(urgent_last)):
            if refuges := allowed(value) & intact(value) & ~(claimed | self.occupied):
                self.settle(value, self.pick(value, refuges))
                filled[residents[value]] = value
        before = [
            (location, origins[value] if value in origins else self._reload(value), value)
            for location, value in filled.items()
            if origins.get(value) != location
        ]
        keep = self.occupied | claimed

        for number, value in enumerate(instruction.results):
            if results[number] == HOME:
                results[number] = self._vacant(value, allowed(value) & ~written)
                written |= 1 << results[number]
        after: list[Transfer] = []
        for value, register in zip(instruction.results, results, strict=True):
            if value not in dying and allowed(value) >> register & 1:
                self.settle(value, register)
        for value, register in zip(instruction.results, results, strict=True):
            if value not in dying and not allowed(value) >> register & 1:
                self.settle(value, self._vacant(value, allowed(value)))
                after.append((residents[value], register, value))
        return Step(before, keep, operands, results, temporaries, after)
