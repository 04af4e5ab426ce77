"""What it takes to declare an op. The declarations are in `ops/`."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from regfuzz.allocator.ir.types import Type
from regfuzz.allocator.machine.constraints import REGISTER, Constraint, Constraints


class Immediate(NamedTuple):
    """The range of a constant operand. One with `names` is written as a name, before the values."""

    lowest: int
    highest: int
    names: tuple[str, ...] = ()


class Flags(IntEnum):
    """The condition flags are no value: a reader sees the one compare that reaches it on every path."""

    UNTOUCHED = 0
    READS = 1
    SETS = 2
    DESTROYS = 3


@dataclass(slots=True, eq=False, repr=False)
class Op:
    name: str
    """A family, then a type where the family has several: `add.i64`."""
    operands: tuple[Type, ...]
    results: tuple[Type, ...]
    meaning: Callable[..., Any]
    """Takes the operands, then the immediates. A terminator's returns the number of the edge to take."""
    assembly: str
    """Lines, formatted with the register numbers of the results, operands and temporaries, then the immediates.
    Empty if the lowering has to choose."""
    feature: str
    immediates: tuple[Immediate, ...]
    constraints: Constraints
    stateful: bool
    """Whether `meaning` takes the interpreter's state first."""
    flags: Flags
    edges: range | None
    """How many edges a terminator may have; None for other ops."""
    variadic: bool
    """Whether it takes further operands, placed by the calling convention."""
    family: str = field(init=False)
    plain: bool = field(init=False)
    """Whether all it asks for is any register for each operand, and for at most one result."""
    arity: int = field(init=False)
    """How many operands it has, if it computes one result from them alone; otherwise -1."""
    _hash: int = field(init=False)

    def __post_init__(self) -> None:
        self.family = self.name.partition(".")[0]
        unconstrained = Constraints((REGISTER,) * len(self.operands), (REGISTER,) * min(len(self.results), 1))
        self.plain = self.constraints == unconstrained and not self.variadic
        pure = len(self.results) == 1 and not (self.immediates or self.stateful or self.variadic)
        self.arity = len(self.operands) if pure else -1
        self._hash = zlib.crc32(self.name.encode())

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Callable[[str], "Op"], tuple[str]]:
        return _declared, (self.name,)


DECLARED: dict[str, Op] = {}


def _declared(name: str) -> Op:
    from regfuzz.allocator.ir.ops import OPS  # a fresh process may not have declared them yet

    return OPS[name]


def declare(
    name: str,
    operands: Sequence[Type],
    results: Sequence[Type],
    meaning: Callable[..., Any],
    assembly: str = "",
    *,
    feature: str = "",
    immediates: Sequence[Immediate] = (),
    uses: Sequence[Constraint] = (),
    defines: Sequence[Constraint] = (),
    temporaries: Sequence[int] = (),
    clobbers: int = 0,
    stateful: bool = False,
    flags: Flags = Flags.UNTOUCHED,
    edges: range | None = None,
    variadic: bool = False,
) -> None:
    """Add an op. `uses` and `defines` constrain its operands and results; by default each takes any register."""
    constraints = Constraints(
        tuple(uses or [REGISTER] * len(operands)),
        tuple(defines or [REGISTER] * len(results)),
        tuple(temporaries),
        clobbers,
    )
    DECLARED[name] = Op(
        name, tuple(operands), tuple(results), meaning, assembly.replace("; ", "\n"), feature, tuple(immediates),
        constraints, stateful or flags in (Flags.READS, Flags.SETS), flags, edges, variadic,
    )  # fmt: skip
