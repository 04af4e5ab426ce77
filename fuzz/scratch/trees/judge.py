"""The verdict on one call tree, for any emitter that turns it into machine code."""

from collections.abc import Callable
from typing import NamedTuple

from regfuzz.allocator.call_trees.interpreter import Values, interpret
from regfuzz.allocator.call_trees.macros import MACROS, Macros
from regfuzz.allocator.call_trees.tree import INTEGERS, VECTORS, CallTree, Step, is_vector, walk
from regfuzz.allocator.scratch.needs import Needs
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.scratch.trees.code import Code, Emission
from regfuzz.fuzz.scratch.trees.emulation import check_by_emulation
from regfuzz.fuzz.scratch.trees.exhaustion import first_shortage
from regfuzz.fuzz.scratch.trees.lifetimes import check_lifetimes

_MOST_MACROS_TRIED_ALONE = 200


class Refusal(Exception):
    """An emitter has no register for a step. That is right if the tree asks for more than there are."""

    def __init__(self, message: str, step: int | None = None) -> None:
        super().__init__(message)
        self.step = step


class Judge(NamedTuple):
    emit: Callable[[CallTree], Emission]
    """It raises `Refusal` when out of registers, and `Found` for any other failure."""
    needs: Needs | None = None
    """What each macro borrows, if the emitter declares it. Otherwise any refusal is accepted."""
    macros: Macros = MACROS

    def check(self, tree: CallTree, *, emulate: bool = True) -> None:
        """Raise `Found` if the emitter gets the tree wrong."""
        shortage = first_shortage(tree, self.needs) if self.needs else None
        try:
            emission = self.emit(tree)
        except Refusal as refusal:
            if self.needs and (shortage is None or (refusal.step or shortage.number) < shortage.number):
                step = dict(enumerate(walk(tree.steps), start=1)).get(refusal.step or 0)
                message = f"`{step or 'the tree'}` has the registers that it declares, but {refusal}"
                raise Found("needless-exhaustion", message, step.op if step else "") from None
            if shortage is None or refusal.step in (None, shortage.number):
                return
        else:
            if emission.events:
                check_lifetimes(Code(tree, emission))
            if emulate:
                self._emulate(tree, emission)
        if shortage:
            message = f"step {shortage.number}, `{shortage.step}`, is not refused, though {shortage.reason}"
            raise Found("missing-exhaustion", message, "forbid" if "forbidden" in shortage.reason else shortage.step.op)

    def _emulate(self, tree: CallTree, emission: Emission) -> None:
        try:
            check_by_emulation(tree, emission, self.macros)
        except Found as found:
            # One slip can end in a wrong value, a fault or a loop, so these share a kind, and the cause is the macro.
            kind, message, _, details = found.finding
            step = self._macro_that_fails_alone(tree)
            message += f"; `{step}` goes wrong even alone" if step else ""
            kind = "wrong-result" if kind in ("fault", "endless-loop", "caller-frame-access") else kind
            raise Found(kind, message, step.op if step else "", details) from None

    def _macro_that_fails_alone(self, tree: CallTree) -> Step | None:
        """Try each macro that ran with the values that it was given, in a tree of its own."""
        trials: dict[CallTree, Step] = {}

        def isolate(step: Step, values: Values) -> None:
            if len(trials) < _MOST_MACROS_TRIED_ALONE:
                trials.setdefault(self._alone(step, values, tree), step)

        for given in tree.inputs:
            interpret(tree, given, self.macros, isolate)
        for trial, step in trials.items():
            try:
                check_by_emulation(trial, self.emit(trial), self.macros)
            except Found:
                return step
            except Refusal:
                continue
        return None

    def _alone(self, step: Step, values: Values, tree: CallTree) -> CallTree:
        unused = iter(INTEGERS), iter(VECTORS)
        renamed: dict[str | int, str] = {}
        for kind, operand in zip(self.macros[step.op].operands, step.operands, strict=True):
            if kind.sort != "number" and operand not in renamed:
                renamed[operand] = str(operand) if kind.sort == "slot" else next(unused[is_vector(operand)], "x0")
        given = tuple((name, values[operand]) for operand, name in renamed.items() if operand in values)
        alone = Step(step.op, tuple(renamed.get(operand, operand) for operand in step.operands))
        return tree._replace(steps=(alone,), inputs=(given,))
