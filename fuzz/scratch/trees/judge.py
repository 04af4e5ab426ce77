"""The verdict on one call tree, for any emitter that turns it into machine code."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from regfuzz.allocator.call_trees.interpreter import Values, interpret
from regfuzz.allocator.call_trees.macros import MACROS, Macros
from regfuzz.allocator.call_trees.tree import (
    INTEGERS,
    SCRATCH_INTEGERS,
    SCRATCH_VECTORS,
    VECTORS,
    CallTree,
    Step,
    Steps,
    fails,
    is_vector,
    walk,
)
from regfuzz.allocator.scratch.needs import Needs
from regfuzz.allocator.source import InputError
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.scratch.trees.code import Code, Emission
from regfuzz.fuzz.scratch.trees.emulation import check_by_emulation
from regfuzz.fuzz.scratch.trees.exhaustion import first_shortage, peaks
from regfuzz.fuzz.scratch.trees.lifetimes import check_lifetimes

_MOST_MACROS_TRIED_ALONE = 200
_SYMPTOMS_OF_A_WRONG_VALUE = ("wrong-result", "fault", "endless-loop", "caller-frame-access")
"""One slip can end in any of these, so they are one kind."""


class Refusal(Exception):
    """An emitter has no register for a step. That is right if the tree asks for more than there are."""

    def __init__(self, message: str, step: int | None = None, helper: str = "") -> None:
        super().__init__(message)
        self.step = step
        self.helper = helper
        """The function that asked, if the emitter says. Several macros may share it."""


def _pools_of_steps(tree: CallTree, emission: Emission) -> dict[Step, list[tuple[str, ...]]]:
    """For each step, the scratch registers that it borrowed, each time that it was emitted."""
    code = Code(tree, emission, strict=False)
    borrowed: dict[int, dict[str, None]] = {}
    for owner in code.owners.values():
        if owner.step in code.steps and owner.register in code.scratch:
            borrowed.setdefault(owner.step, {})[owner.borrowed.register] = None
    pools: dict[Step, list[tuple[str, ...]]] = {}
    for number, registers in borrowed.items():
        pools.setdefault(code.steps[number], []).append(tuple(registers))
    return pools


class Judge(NamedTuple):
    emit: Callable[[CallTree], Emission]
    """It raises `Refusal` when out of registers, and `Found` for any other failure."""
    needs: Needs | None = None
    """What each macro borrows, if the emitter declares it. Otherwise any refusal is accepted."""
    macros: Macros = MACROS

    def check(self, tree: CallTree, *, emulate: bool = True) -> None:
        """Raise `Found` if the emitter gets the tree wrong."""
        for name, operands in tree.declared:
            if name not in self.macros or self.macros[name].operands != operands:
                raise InputError(f"the target has no macro {name} with the operands that the tree declares")
        emission = self._emit_unless_exhausted(tree)
        if emission is None:
            return
        if emission.events:
            code = Code(tree, emission)
            check_lifetimes(code)
            self._try_doubtful_needs(tree, emission, code.steps)
        if emulate:
            self._emulate(tree, emission)

    def _emit_unless_exhausted(self, tree: CallTree) -> Emission | None:
        """None if the emitter rightly refuses."""
        shortage = first_shortage(tree, self.needs) if self.needs else None
        try:
            emission = self.emit(tree)
        except Refusal as refusal:
            if self.needs and (shortage is None or (refusal.step or shortage.number) < shortage.number):
                step = dict(enumerate(walk(tree.steps), start=1)).get(refusal.step or 0)
                message = f"`{step or 'the tree'}` has the registers that it declares, but {refusal}"
                raise Found("needless-exhaustion", message, refusal.helper or (step.op if step else "")) from None
            if shortage is None or refusal.step in (None, shortage.number):
                return None
        else:
            if shortage is None:
                return emission
            if emission.events:  # where the register came from tells more than that there was one
                check_lifetimes(Code(tree, emission))
        message = f"step {shortage.number}, `{shortage.step}`, is not refused, though {shortage.reason}"
        raise Found("missing-exhaustion", message, "forbid" if "forbidden" in shortage.reason else shortage.step.op)

    def _try_doubtful_needs(self, tree: CallTree, emission: Emission, steps: dict[int, Step]) -> None:
        """A macro that borrowed more or less than it declares gets a pool of just the size that tells."""
        for number, seen in peaks(emission.events).items():
            step = steps.get(number)
            if not self.needs or step is None or step.op not in self.macros:
                continue
            declared = self.needs(step, tree)
            if tuple(seen) != declared:
                integers, vectors = map(min, seen, declared)
                scratch = SCRATCH_INTEGERS[:integers] + SCRATCH_VECTORS[:vectors]
                try:
                    self._emit_unless_exhausted(self._alone(step, {}, tree)._replace(scratch=scratch))
                except Found as found:
                    kind, message, cause, details = found.finding
                    alone = f"with step {number} alone and a pool of {' '.join(scratch) or 'nothing'}: {message}"
                    raise Found(kind, alone, cause, details) from None

    def _emulate(self, tree: CallTree, emission: Emission) -> None:
        try:
            check_by_emulation(tree, emission, self.macros)
        except Found as found:
            kind, message, cause, details = found.finding
            if kind not in _SYMPTOMS_OF_A_WRONG_VALUE:
                raise
            if emission.events:
                check_lifetimes(Code(tree, emission), self.macros)
            if step := self._macro_that_fails_alone(tree, emission):
                message, cause = f"{message}; `{step}` goes wrong even alone", step.op
            elif cause := next((op for op in ("save", "attempt") if self._is_right_without(op, tree)), ""):
                message += f"; the same steps are right without {cause}"
            raise Found("wrong-result", message, cause, details) from None

    def _is_right(self, tree: CallTree) -> bool | None:
        """None if the emitter refuses it."""
        try:
            check_by_emulation(tree, self.emit(tree), self.macros)
        except Found:
            return False
        except Refusal:
            return None
        return True

    def _is_right_without(self, op: str, tree: CallTree) -> bool:
        def inlined(steps: Steps) -> Iterator[Step]:
            for step in steps:
                if step.op == op:
                    yield from inlined(step.otherwise if op == "attempt" and fails(step.body) else step.body)
                    continue
                if step.op == "claim" and op == "save":  # its register may have been free only through a save
                    step = Step("borrow", step.operands[:1], step.body)
                yield step._replace(body=tuple(inlined(step.body)), otherwise=tuple(inlined(step.otherwise)))

        if all(step.op != op for step in walk(tree.steps)):
            return False
        without = tree._replace(steps=tuple(inlined(tree.steps)))
        if (right := self._is_right(without)) is not None:  # other registers might hide a bug that op has no part in
            return right
        plenty = tuple(dict.fromkeys(tree.scratch + SCRATCH_INTEGERS + SCRATCH_VECTORS))
        return bool(self._is_right(without._replace(scratch=plenty)))

    def _macro_that_fails_alone(self, tree: CallTree, emission: Emission) -> Step | None:
        """Try each macro that ran in a tree of its own, with the values and the scratch registers that it was given."""
        trials: dict[CallTree, Step] = {}
        pools = _pools_of_steps(tree, emission)

        def isolate(step: Step, values: Values) -> None:
            if len(trials) < _MOST_MACROS_TRIED_ALONE:
                for scratch in tree.scratch, *pools.get(step, ()):
                    trials.setdefault(self._alone(step, values, tree)._replace(scratch=scratch), step)

        for given in tree.inputs:
            interpret(tree, given, self.macros, isolate)
        return next((step for trial, step in trials.items() if self._is_right(trial) is False), None)

    def _alone(self, step: Step, values: Values, tree: CallTree) -> CallTree:
        unused = iter(INTEGERS), iter(VECTORS)
        renamed: dict[str | int, str] = {}
        for kind, operand in zip(self.macros[step.op].operands, step.operands, strict=True):
            if kind.sort != "number" and operand not in renamed:
                renamed[operand] = str(operand) if kind.sort == "slot" else next(unused[is_vector(operand)], "x0")
        given = tuple((name, values[operand]) for operand, name in renamed.items() if operand in values)
        alone = Step(step.op, tuple(renamed.get(operand, operand) for operand in step.operands))
        return tree._replace(steps=(alone,), inputs=(given,))
