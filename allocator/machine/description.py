"""The machine that an allocator is given."""

from dataclasses import dataclass
from functools import cached_property

from regfuzz.allocator.machine.convention import AAPCS64, VENEER_REGISTERS, Convention
from regfuzz.allocator.machine.locations import (
    CLASS_MASKS,
    LINK_REGISTER,
    Q0,
    Location,
    location_name,
    mask_of,
    members,
)

ALL_INTEGERS = (*range(16), *range(19, 29))
ALL_VECTORS = (*range(Q0, Q0 + 8), *range(Q0 + 16, Q0 + 32), *range(Q0 + 8, Q0 + 16))


@dataclass(frozen=True)
class Machine:
    """Registers and calling convention. The default is all of AArch64 but x18, x29, x30 and two scratch registers."""

    integers: tuple[Location, ...] = ALL_INTEGERS
    """Allocatable, in order of preference."""
    vectors: tuple[Location, ...] = ALL_VECTORS
    scratch: tuple[Location, ...] = VENEER_REGISTERS
    """For moves and for the lowering. They keep nothing across an instruction."""
    reserved: int = 1 << 18
    """Mask of the registers that nothing may write."""
    convention: Convention = AAPCS64

    def __post_init__(self) -> None:
        convention = self.convention
        listed = [*self.integers, *self.vectors, *self.scratch, *members(self.reserved)]
        passing = self.passing_registers
        for registers, fault in (
            (mask_of(self.integers) & ~CLASS_MASKS[0], "is not an integer register"),
            (mask_of(self.vectors) & ~CLASS_MASKS[1], "is not a vector register"),
            (mask_of(r for r in set(listed) if listed.count(r) > 1) if len(set(listed)) < len(listed) else 0,
             "is listed twice among the allocatable, scratch and reserved registers"),
            (passing & (self.reserved | self.scratch_mask), "passes arguments, so it cannot be scratch or reserved"),
            (passing & convention.callee_saved, "passes arguments, so it cannot be callee-saved"),
            (mask_of([*VENEER_REGISTERS, LINK_REGISTER]) & (self.reserved | convention.callee_saved | passing),
             "is overwritten by every call, so it cannot be reserved, callee-saved or pass arguments"),
        ):  # fmt: skip
            if registers:
                raise ValueError(f"{location_name(next(members(registers)))} {fault}")

    @classmethod
    def with_registers(cls, count: int) -> "Machine":
        """The default machine with at most `count` allocatable registers per class, half of them callee-saved."""
        if count >= len(ALL_VECTORS):
            return cls()
        saved = min(count // 2, 10)
        integers = (*ALL_INTEGERS[: min(count - saved, 16)], *ALL_INTEGERS[16 : 16 + saved])
        first_vector = max(0, 8 - (count + 1) // 2)
        return cls(integers, tuple(range(Q0 + first_vector, Q0 + first_vector + count)))

    @cached_property
    def order(self) -> tuple[tuple[Location, ...], tuple[Location, ...]]:
        """The allocatable registers by class."""
        return self.integers, self.vectors

    @cached_property
    def allocatable(self) -> int:
        return mask_of(self.integers + self.vectors)

    @cached_property
    def scratch_mask(self) -> int:
        return mask_of(self.scratch)

    @cached_property
    def passing_registers(self) -> int:
        """The registers of arguments and results. They are usable at calls even when not allocatable."""
        c = self.convention
        return mask_of([*c.integer_arguments, *c.vector_arguments, c.integer_result, c.vector_result])

    def runs(self, length: int) -> list[Location]:
        """The vector registers that start a tuple of `length` allocatable ones."""
        starts = vectors = self.allocatable >> Q0
        for steps in range(1, length):
            starts &= (vectors | vectors << 32) >> steps
        return [first for first in self.vectors if starts >> first - Q0 & 1]
