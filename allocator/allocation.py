"""The result of register allocation: plain data that any allocator can produce.

It mirrors the function, with one `Placement` per instruction. Nothing says where a block's parameters are: after
the edits of an edge, each parameter is wherever its argument is.
"""

from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

from regfuzz.allocator.ir.function import Function, Value
from regfuzz.allocator.ir.types import Type
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import Location


class Move(NamedTuple):
    """A copy, spill or reload of as many bytes as `type` has. At least one end is a register."""

    destination: Location
    source: Location
    type: Type


class Remake(NamedTuple):
    """Puts a constant in a register again, instead of reloading it."""

    destination: Location
    value: Value
    """The result of a `const` or `callee` op."""


Edit = Move | Remake

REMAKEABLE: Final = frozenset({"const", "callee"})
"""The op families that `Remake` can repeat."""


class Placement(NamedTuple):
    before: Sequence[Edit] = ()
    """Done in order, just before the instruction."""
    operands: Sequence[Location] = ()
    results: Sequence[Location] = ()
    temporaries: Sequence[Location] = ()
    edges: Sequence[Sequence[Edit]] = ()
    """For each edge of a terminator, what is done when it is taken. Critical edges need no splitting."""


class Slot(NamedTuple):
    """Bytes of the spill area, whose start is 16-byte aligned."""

    offset: int
    size: int


class Allocation(NamedTuple):
    blocks: Sequence[Sequence[Placement]]
    slots: Sequence[Slot] = ()
    """Location `SLOTS + n` is `slots[n]`."""

    @property
    def spill_bytes(self) -> int:
        return max([offset + size for offset, size in self.slots], default=0)


Allocator = Callable[[Function, Machine], Allocation]
