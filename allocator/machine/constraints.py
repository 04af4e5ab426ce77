"""What an instruction asks of the allocator.

An instruction reads its operands, then destroys its clobbers, then writes its results. Temporaries and early
results are written before the operands have been read, so they share a register with no operand.
"""

from enum import IntEnum
from typing import Final, NamedTuple


class Rule(IntEnum):
    REGISTER = 0
    """Any allocatable register of the value's class."""
    ANYWHERE = 1
    """An operand in such a register, a spill slot or an incoming stack argument."""
    FIXED = 2
    """The location `argument`, allocatable or not."""
    TIED = 3
    """A result in the register of operand number `argument`."""
    EARLY = 4
    """A result in an allocatable register that no operand is in."""
    FOLLOWS = 5
    """The allocatable register after that of the previous operand or result: part of a tuple."""


class Constraint(NamedTuple):
    rule: Rule
    argument: int = 0


REGISTER: Final = Constraint(Rule.REGISTER)
ANYWHERE: Final = Constraint(Rule.ANYWHERE)
EARLY: Final = Constraint(Rule.EARLY)
FOLLOWS: Final = Constraint(Rule.FOLLOWS)


def fixed(location: int) -> Constraint:
    return Constraint(Rule.FIXED, location)


def tied(operand: int) -> Constraint:
    return Constraint(Rule.TIED, operand)


class Constraints(NamedTuple):
    operands: tuple[Constraint, ...]
    results: tuple[Constraint, ...]
    temporaries: tuple[int, ...] = ()
    """The register class of each. They share a register with no operand and no result."""
    clobbers: int = 0
    """Mask of the registers that are destroyed."""
    truncates: int = 0
    """Mask of the vector registers of which only the low 8 bytes survive."""
