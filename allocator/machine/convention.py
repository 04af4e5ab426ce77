"""Calling conventions."""

from collections.abc import Sequence
from typing import Final, NamedTuple

from regfuzz.allocator.ir.types import REGISTER_CLASS, V128, Type
from regfuzz.allocator.machine.locations import CLASS_MASKS, FRAME_POINTER, Q0, Location, mask_of

VENEER_REGISTERS: Final = (16, 17)
"""Any call may go through a linker veneer, so no convention can keep a value in these."""


class Convention(NamedTuple):
    """How the function under test is called, and how it calls others. The defaults are AAPCS64."""

    integer_arguments: tuple[Location, ...] = tuple(range(8))
    vector_arguments: tuple[Location, ...] = tuple(range(Q0, Q0 + 8))
    integer_result: Location = 0
    vector_result: Location = Q0
    callee_saved: int = mask_of([*range(19, FRAME_POINTER + 1), *range(Q0 + 8, Q0 + 16)])
    saved_vector_bytes: int = 8
    """How much of a callee-saved vector register survives a call: 8 or 16."""
    red_zone: int = 0
    """Bytes below SP that a function may use."""

    def result_location(self, type: Type) -> Location:
        return self.vector_result if REGISTER_CLASS[type] else self.integer_result

    def argument_locations(self, types: Sequence[Type], stack: Location) -> tuple[tuple[Location, ...], int]:
        """Where arguments go, and how many bytes of stack they take. `stack` is INCOMING or OUTGOING."""
        registers = iter(self.integer_arguments), iter(self.vector_arguments)
        locations = []
        words = 0
        for type in types:
            location = next(registers[REGISTER_CLASS[type]], None)
            if location is None:
                if type is V128:
                    words += words % 2
                location = stack + words
                words += 2 if type is V128 else 1
            locations.append(location)
        return tuple(locations), 8 * (words + words % 2)

    @property
    def call_clobbers(self) -> int:
        """The registers of which nothing survives a call."""
        return (CLASS_MASKS[0] | CLASS_MASKS[1]) & ~self.callee_saved

    @property
    def call_truncates(self) -> int:
        """The vector registers of which only the low 8 bytes survive a call."""
        return self.callee_saved & CLASS_MASKS[1] if self.saved_vector_bytes == 8 else 0


AAPCS64: Final = Convention()

CONVENTIONS: Final = {
    "aapcs64": AAPCS64,
    "preserve-all": Convention(
        callee_saved=mask_of([*range(8, 16), *range(18, FRAME_POINTER + 1), *range(Q0 + 8, Q0 + 32)]),
        saved_vector_bytes=16,
    ),
    "preserve-none": Convention(callee_saved=1 << FRAME_POINTER),
}
