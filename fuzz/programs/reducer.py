"""Reduces a program with its machine and inputs. Every case that it offers is valid and ends."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace

from regfuzz.allocator.ir.cfg import reverse_postorder
from regfuzz.allocator.ir.function import Edge
from regfuzz.allocator.ir.interpreter import interpret
from regfuzz.allocator.ir.repetition import expand, expanded_size
from regfuzz.allocator.ir.validator import validate
from regfuzz.allocator.machine.demands import require_fit
from regfuzz.allocator.machine.description import ALL_INTEGERS, ALL_VECTORS, Machine
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.programs import candidates, surgery
from regfuzz.fuzz.programs.candidates import Pass
from regfuzz.strategies.programs.case import Case

_SHORT = 8
"""A program this short is not worth shaking."""
_SHAKING_WORK = 12_000
"""How many instructions may be judged without progress while a program is shaken."""

_PLAINEST = ("const", "copy", "add", "return", "jump", "cbz", "call")


def _cost(case: Case) -> tuple[int, ...]:
    """Every accepted candidate lowers it, so that reduction ends."""
    function, machine, default = case.written, case.machine, Machine()
    instructions = list(function.instructions())
    plain = [candidates.plain_argument(type, n) for n, type in enumerate(function.parameter_types)]
    return (
        len(instructions),
        sum(i.immediates[0] for i in instructions if i.op.family == "spread"),
        sum(len(block.parameters) + len(block.edges) for block in function.blocks),
        sum(len(i.operands) + len(i.results) for i in instructions if i.op.variadic),
        len(machine.integers) + len(machine.vectors),
        sum(_PLAINEST.index(i.op.family) if i.op.family in _PLAINEST else len(_PLAINEST) for i in instructions),
        len(case.settings) + sum(1 + len(given.patches) for given in case.inputs),
        sum(getattr(machine, field) != getattr(default, field) for field in ("convention", "reserved", "scratch")),
        _oddness(machine.integers, ALL_INTEGERS) + _oddness(machine.vectors, ALL_VECTORS),
        function.locals + sum(sum(i.immediates) for i in instructions),
        sum(
            0 if bits == usual else 1 + bool(bits) for bits, usual in zip(case.inputs[0].arguments, plain, strict=True)
        ),
    )


def _oddness(registers: tuple[int, ...], usual: tuple[int, ...]) -> int:
    return 0 if registers == usual[: len(registers)] else 1 + (list(registers) != sorted(registers))


class _Reducer:
    def __init__(self, case: Case, still_fails: Callable[[Case], bool]) -> None:
        self.case, self._still_fails = case, still_fails
        self._cost = _cost(case)
        self._tried = {case}
        self._max_steps = 2 * max(outcome.steps for outcome in case.outcomes) + 200

    def attempt(self, candidate: Case, *, sideways: bool = False) -> bool:
        """`sideways` lets it be less simple, as long as it is no longer."""
        cost = _cost(candidate)
        if (cost[:2] > self._cost[:2] if sideways else cost >= self._cost) or candidate in self._tried:
            return False
        self._tried.add(candidate)
        try:
            validate(candidate.written)
            function = expand(candidate.written)
            require_fit(function, candidate.machine)
            outcomes = [interpret(function, given, max_steps=self._max_steps) for given in candidate.inputs]
        except InputError:
            return False
        if not self._still_fails(replace(candidate).with_outcomes(function, outcomes)):
            return False
        self.case, self._cost = candidate, cost
        return True

    def apply(self, reduction: Pass) -> None:
        place = 0
        groups = reduction(self.case)
        while place < len(groups):
            if any(map(self.attempt, groups[place]())):
                groups = reduction(self.case)
            else:
                place += 1

    def _structural_passes(self) -> Iterator[Pass]:
        yield from (candidates.fewer_inputs, candidates.smaller_machine, candidates.simpler_branches)
        share = 1
        while share < 2 * self.case.written.size:
            yield candidates.fewer_instructions(share)
            share *= 2
        yield from (candidates.simpler_result, candidates.fewer_parameters, candidates.simpler_instructions)
        yield candidates.smaller_bulk

    def settle(self) -> None:
        """Apply the passes until none helps."""
        before = None
        while before != self._cost:
            before = self._cost
            for reduction in self._structural_passes():
                self.apply(reduction)

    def shake(self) -> None:
        """A bug of allocation often needs just this pressure, so that no single deletion keeps it.

        Rewiring operands at random finds other programs of the same length that fail, from which deletion can go on.
        """
        chance = random.Random(0)
        work = 0
        while work < _SHAKING_WORK and self.case.written.size > _SHORT:
            size = self.case.written.size
            shaken = _rewired(self.case, chance)
            body = [(n, i) for n, i in surgery.positions(shaken.written) if i + 1 < len(shaken.written.blocks[n][1])]
            doomed = {chance.choice(body)} if body else set()
            if self.attempt(surgery.without_instructions(shaken, doomed, chance.choice([None, {}]))):
                self.settle()
            else:
                self.attempt(shaken, sideways=True)
            work = 0 if self.case.written.size < size else work + 2 * expanded_size(self.case.written)


def _rewired(case: Case, chance: random.Random) -> Case:
    """With one operand or argument changed to another value of its type, or now and then with another machine."""
    if chance.random() < 0.15:
        return chance.choice(list(candidates.machine_variants(case)))
    function = case.written
    position = chance.choice(surgery.positions(function))
    old = function.blocks[position[0]].instructions[position[1]]
    nearby = list(surgery.available(function, position))

    def changed(values: tuple[int, ...]) -> tuple[int, ...]:
        if not values:
            return values
        n = chance.randrange(len(values))
        other = chance.choice([value for value in nearby if function.types[value] is function.types[values[n]]])
        return (*values[:n], other, *values[n + 1 :])

    new = old._replace(operands=changed(old.operands), edges=tuple(Edge(t, changed(a)) for t, a in old.edges))
    return replace(case, written=surgery.with_instruction(function, position, new))


def reduce_program(case: Case, still_fails: Callable[[Case], bool]) -> None:
    reducer = _Reducer(case, still_fails)
    reducer.settle()
    reducer.shake()
    reducer.settle()
    reducer.apply(candidates.smaller_constants)
    reducer.apply(candidates.simpler_arguments)
    function = reducer.case.written
    in_order = function.with_blocks(reverse_postorder(function.successors()))
    reducer.attempt(replace(reducer.case, written=in_order), sideways=True)
    reducer.attempt(replace(reducer.case, written=surgery.renumbered(reducer.case.written)), sideways=True)
    reducer.apply(candidates.smaller_machine)
