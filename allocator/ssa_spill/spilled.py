"""What spilling decides. An edge reloads whatever its target's entry set has and its source's exit set lacks."""

from typing import NamedTuple

from regfuzz.allocator.ir.function import Value


class Change:
    """How one instruction changes the set of values in registers. Its results always enter the set."""

    def __init__(self, evicted: list[Value], reloaded: list[Value], released: tuple[Value, ...]) -> None:
        self.evicted = evicted
        """They leave before the instruction."""
        self.reloaded = reloaded
        """Then these enter. An operand in a fixed place is loaded straight there, and does not."""
        self.released = released
        """Operands that leave once they are read, and results that leave once they are written."""


class SpilledBlock(NamedTuple):
    entry: list[Value]
    """A parameter that is live but not listed lives in memory."""
    changes: list[Change]
    exit: set[Value]
