"""The AArch64 relocations of static, position-independent and large-model code."""

from enum import Enum, auto
from typing import NamedTuple

from regfuzz.allocator.source import InputError


class Base(Enum):
    """What is subtracted from the address."""

    NOTHING = auto()
    PLACE = auto()
    PAGE = auto()  # the page of the place, from the page of the address
    GOT_PAGE = auto()


class Relocation(NamedTuple):
    base: Base
    lowest: int
    """The bits of the value that are stored: `width` of them, from this one up."""
    width: int
    position: int | None
    """Where they go in the word; None for the two fields of adr and adrp."""
    checked: bool = True
    """Whether the value must fit."""
    through_got: bool = False

    def applied(self, word: int, address: int, place: int, got: int) -> int:
        """Raises `InputError` if the word cannot refer to the address."""
        bases = {Base.PLACE: place, Base.PAGE: place & ~0xFFF, Base.GOT_PAGE: got & ~0xFFF}
        value = (address & ~0xFFF if self.base is Base.PAGE else address) - bases.get(self.base, 0)
        field = value >> self.lowest
        half = 1 << self.width - 1
        allowed = range(-half, half) if self.base in (Base.PLACE, Base.PAGE) else range(2 * half)
        if self.checked and field not in allowed:
            raise InputError("is out of range")
        if self.lowest <= 4 and value % (1 << self.lowest):
            raise InputError("is misaligned")
        mask = 2 * half - 1
        if self.position is None:
            return word & 0x9F00_001F | (field & 3) << 29 | (field & mask) >> 2 << 5
        return word & ~(mask << self.position) | (field & mask) << self.position


RELOCATIONS = {
    257: Relocation(Base.NOTHING, 0, 64, 0, checked=False),  # ABS64
    258: Relocation(Base.NOTHING, 0, 32, 0),  # ABS32
    260: Relocation(Base.PLACE, 0, 64, 0),  # PREL64
    261: Relocation(Base.PLACE, 0, 32, 0),  # PREL32
    # MOVW_UABS_G0, G0_NC, G1, G1_NC, G2, G2_NC and G3
    **{263 + n: Relocation(Base.NOTHING, n // 2 * 16, 16, 5, checked=n % 2 == 0) for n in range(7)},
    273: Relocation(Base.PLACE, 2, 19, 5),  # LD_PREL_LO19
    274: Relocation(Base.PLACE, 0, 21, None),  # ADR_PREL_LO21
    275: Relocation(Base.PAGE, 12, 21, None),  # ADR_PREL_PG_HI21
    276: Relocation(Base.PAGE, 12, 21, None, checked=False),  # ADR_PREL_PG_HI21_NC
    # ADD_ABS_LO12_NC, then LDST8, 16, 32, 64 and 128_ABS_LO12_NC
    **{
        number: Relocation(Base.NOTHING, scale, 12 - scale, 10, checked=False)
        for number, scale in ((277, 0), (278, 0), (284, 1), (285, 2), (286, 3), (299, 4))
    },
    279: Relocation(Base.PLACE, 2, 14, 5),  # TSTBR14
    280: Relocation(Base.PLACE, 2, 19, 5),  # CONDBR19
    282: Relocation(Base.PLACE, 2, 26, 0),  # JUMP26
    283: Relocation(Base.PLACE, 2, 26, 0),  # CALL26
    309: Relocation(Base.PLACE, 2, 19, 5, through_got=True),  # GOT_LD_PREL19
    311: Relocation(Base.PAGE, 12, 21, None, through_got=True),  # ADR_GOT_PAGE
    312: Relocation(Base.NOTHING, 3, 9, 10, checked=False, through_got=True),  # LD64_GOT_LO12_NC
    313: Relocation(Base.GOT_PAGE, 3, 12, 10, through_got=True),  # LD64_GOTPAGE_LO15
    314: Relocation(Base.PLACE, 0, 32, 0),  # PLT32
}
"""By number in the ELF ABI."""
