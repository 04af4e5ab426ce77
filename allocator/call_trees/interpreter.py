"""What a call tree means: it runs with a register for every temporary, so scopes, loans and saves do nothing."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

from regfuzz.allocator.call_trees.macros import MACROS, WORD, Macros
from regfuzz.allocator.call_trees.tree import STATE, CallTree, Input, Step, Steps, fails, is_vector
from regfuzz.allocator.ir.world import INITIAL_BUFFER

Values = dict[str | int, int]

_JUNK: Values = {
    name: int.from_bytes(hashlib.shake_128(name.encode()).digest(16 if is_vector(name) else 8)) for name in STATE
}


class Outcome(NamedTuple):
    values: Values
    memory: bytearray
    executed: int


def initial_values(given: Input) -> Values:
    return {**_JUNK, **dict(given)}


def interpret(
    tree: CallTree, given: Input, macros: Macros = MACROS, watch: Callable[[Step, Values], None] | None = None
) -> Outcome:
    """Run a valid tree. `watch` sees each macro before it runs."""
    values = initial_values(given)
    memory = bytearray(INITIAL_BUFFER)
    executed = 0

    def call(step: Step) -> None:
        if watch:
            watch(step, values)
        macro = macros[step.op]
        operands = list(zip(macro.operands, step.operands, strict=True))
        result = macro.meaning(memory, *[values.get(operand, operand) for kind, operand in operands if kind.reads])
        results = () if result is None else (result,) if isinstance(result, int) else result
        for name, value in zip([operand for kind, operand in operands if kind.writes], results, strict=True):
            values[name] = value & (2**128 - 1 if is_vector(name) else WORD)

    def taken(step: Step) -> bool:
        return bool(values[step.operands[0]] >> int(step.operands[1]) & 1)

    def leaves(steps: Steps) -> bool:
        """Run the steps, and say whether a `leave` cut them short."""
        nonlocal executed
        for step in steps:
            executed += 1
            left = False
            if step.op in macros:
                call(step)
            elif step.op in ("if", "slow"):
                left = leaves(step.body if taken(step) else step.otherwise)
            elif step.op == "leave":
                left = taken(step)
            elif step.op == "block":
                leaves(step.body)
            elif step.op == "attempt":
                left = leaves(step.otherwise if fails(step.body) else step.body)
            elif step.op == "loop":
                for remaining in range(int(step.operands[1]), 0, -1):
                    executed += 1
                    values[step.operands[0]] = remaining
                    if leaves(step.body):
                        return True
            else:
                left = leaves(step.body)
            if left:
                return True
        return False

    leaves(tree.steps)
    return Outcome(values, memory, executed)
