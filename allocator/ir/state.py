"""What ops can see and change besides values."""

from typing import NamedTuple

from regfuzz.allocator.ir.types import Datum, Type


class Call(NamedTuple):
    callee: int
    arguments: tuple[int, ...]
    """Their bits."""
    argument_types: tuple[Type, ...]
    result_type: Type | None


class State:
    __slots__ = ("calls", "flags", "memory")

    def __init__(self, memory: bytes) -> None:
        self.memory = bytearray(memory)
        self.flags = 0
        """N, Z, C and V, from bit 3 down."""
        self.calls: list[Call] = []


class SideExit(Exception):
    """Raised by an op that leaves the function, which then returns `value`."""

    def __init__(self, value: Datum) -> None:
        self.value = value
