"""The data of a call tree. It holds only strings, numbers and tuples, so that any language can take it.

A tree is one function. Its state is x0 to x3, q0 to q3, four stack arguments and the buffer. Temporaries
(t0, t1, ... and the vectors u0, u1, ...) live in whichever scratch registers the emitter gives them.
"""

from collections.abc import Iterator
from typing import NamedTuple

from regfuzz.allocator.call_trees.macros import Kind

INTEGERS = ("x0", "x1", "x2", "x3")
VECTORS = ("q0", "q1", "q2", "q3")
SLOTS = ("in0", "in1", "in2", "in3")
"""The words at SP, SP + 8 and so on, as SP is on entry."""
STATE = INTEGERS + VECTORS + SLOTS

BASE = "x28"
"""The global base. The buffer starts `distance` bytes past it."""

SCRATCH_INTEGERS = tuple(f"x{number}" for number in (16, 17, *range(9, 16), *range(4, 9), *range(19, 28)))
SCRATCH_VECTORS = tuple(f"q{number}" for number in range(31, 3, -1))

FEATURES = ("multiply-add", "vector-count")
"""CPU features. They change how a macro may be expanded, never what it means."""

MAX_DEPTH = 48
MAX_STEPS = 5000
MAX_EXECUTED = 200_000
MAX_DISTANCE = 2**40

Operands = tuple[str | int, ...]
Input = tuple[tuple[str, int], ...]
"""Initial values by name. The rest of the state starts as fixed junk."""


class Step(NamedTuple):
    """A macro, or one of `CONTROLS`."""

    op: str
    operands: Operands = ()
    body: tuple["Step", ...] = ()
    otherwise: tuple["Step", ...] = ()

    def __str__(self) -> str:
        words = (f"{word:#x}" if isinstance(word, int) and word > 99 else str(word) for word in self.operands)
        return f"{self.op} {', '.join(words)}".rstrip()


Steps = tuple[Step, ...]


class CallTree(NamedTuple):
    steps: Steps
    scratch: tuple[str, ...] = ("x16", "x17", "q31")
    features: tuple[str, ...] = ()
    distance: int = 0
    inputs: tuple[Input, ...] = ((),)
    declared: tuple[tuple[str, tuple[Kind, ...]], ...] = ()
    """The names and operands of the user's own macros. Their meanings are the target's to give."""


CONTROLS = {
    "borrow": 1,
    "claim": 1,
    "release": 0,
    "lend": 1,
    "save": 1,
    "forbid": 1,
    "if": 2,
    "slow": 1,
    "loop": 1,
    "block": 1,
    "leave": 0,
    "attempt": 2,
    "fail": 0,
}
"""The steps that are not macros, and how many bodies each has. docs/scratch-fuzzing.md defines them."""


def is_temporary(operand: str | int) -> bool:
    return isinstance(operand, str) and operand[0] in "tu"


def is_vector(operand: str | int) -> bool:
    return isinstance(operand, str) and operand[0] in "qu"


def walk(steps: Steps) -> Iterator[Step]:
    """Every step in the order written. Messages and events number them so, from 1."""
    pending = list(reversed(steps))
    while pending:
        step = pending.pop()
        yield step
        if step.body or step.otherwise:
            pending += reversed(step.body + step.otherwise)


def count_steps(steps: Steps) -> int:
    return sum(1 for _ in walk(steps))


def fails(steps: Steps) -> bool:
    """Whether emitting these steps raises an exception that no `attempt` among them catches."""
    return any(
        step.op == "fail" or fails(step.otherwise) or (step.op != "attempt" and fails(step.body)) for step in steps
    )
