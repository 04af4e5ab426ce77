"""A quick look at machine code that says how closely its run must be watched.

Watching each stack access from Python costs more than all the rest of a case. Code needs no such watch if
it moves SP only by multiples of 16, accesses the stack only at non-negative offsets from SP, and never copies SP.
"""

from functools import lru_cache
from typing import Final, NamedTuple

from regfuzz.allocator.machine.locations import CLASS_MASKS, members
from regfuzz.fuzz.emulation.decoding import SP, Decoded, decode

_HARMLESS_LIMIT: Final = 100_000
_PAGE_OF_PADDING: Final = bytes(4096)

_TAME_CLASSES: Final = (
    (0x3B00_0000, 0x3900_0000),  # loads and stores with an unsigned offset
    (0x1F00_0000, 0x0A00_0000),  # logical, shifted register
    (0x1F20_0000, 0x0B00_0000),  # add and subtract, shifted register
    (0x1F00_0000, 0x1B00_0000),  # multiply
    (0x1FE0_0000, 0x1A80_0000),  # conditional select
    (0x1F80_0000, 0x1280_0000),  # move wide
    (0x1F00_0000, 0x1300_0000),  # bit field and extract
    (0x0E00_0000, 0x0E00_0000),  # floating point and vector arithmetic
)
_IS_TAME: Final = [any(top << 21 & mask == bits for mask, bits in _TAME_CLASSES) for top in range(1 << 11)]
"""By a word's top 11 bits: it keeps stack discipline, and writes no register but the one in its low five bits."""
_BRANCH_MASK, _BRANCH = 0x1C00_0000, 0x1400_0000
_ZERO_EXTENDED_INDEX: Final = 0x3820_4800
"""A load or store at `[base, wN, uxtw]`, which cannot reach below its base."""
_SYSTEM: Final = 0xD400_0000
_FLAG_SETTING_ADD: Final = 0x3100_0000


class Suspicions(NamedTuple):
    stack: bool
    """Whether the code might access memory below SP, or through a misaligned SP."""
    reserved_writers: frozenset[int]
    """The instruction words that write a reserved register."""


@lru_cache(maxsize=16)
def _known_harmless(reserved: int) -> set[int]:
    return set()


def _keeps_stack_discipline(word: int, instruction: Decoded) -> bool:
    if SP not in instruction.mentions or word & 0x3B20_EC00 == _ZERO_EXTENDED_INDEX:
        return True
    if SP in instruction.writes:
        return instruction.step is not None and instruction.step % 16 == 0
    return instruction.base == SP and instruction.displacement is not None and instruction.displacement >= 0


def _words(code: bytes) -> list[int]:
    """All but those in pages of padding."""
    size = len(_PAGE_OF_PADDING)
    pages = [page for start in range(0, len(code), size) if (page := code[start : start + size]) != _PAGE_OF_PADDING]
    kept = b"".join(pages)
    return memoryview(kept)[: len(kept) & ~3].cast("I").tolist()


def _is_suspect(word: int, watched: set[int], reserved: int) -> bool:
    """Capstone is slow, so it sees only the words that have a watched number in a register field."""
    if word & _BRANCH_MASK == _BRANCH and word & 0xFC00_0000 != _SYSTEM:
        return False
    if word & 0x3A00_0000 in (0x2800_0000, 0x0800_0000) and watched & {word >> 10 & 31, word >> 16 & 31}:
        return True  # pairs and exclusives have more such fields
    if word & 0x3F80_0000 == _FLAG_SETTING_ADD and word >> 5 & 31 != SP:  # destination 31 is the zero register
        return word & 31 != SP and word & 31 in watched
    # A list of vector registers names only its first.
    return word & 31 in watched or word >> 5 & 31 in watched or reserved & CLASS_MASKS[1] != 0


def screen(code: bytes, reserved: int) -> Suspicions:
    harmless = _known_harmless(reserved)
    if len(harmless) > _HARMLESS_LIMIT:
        harmless.clear()
    numbers = {register % 32 for register in members(reserved)}
    watched = {SP, *numbers}
    new = {word for word in _words(code) if not _IS_TAME[word >> 21] or word & 31 in numbers} - harmless
    stack, writers = set(), set()
    for word in new:
        if _is_suspect(word, watched, reserved) and (instruction := decode(word)):
            if any(reserved >> register & 1 for register in instruction.writes):
                writers.add(word)
            if not _keeps_stack_discipline(word, instruction):
                stack.add(word)
    harmless |= new - stack - writers
    return Suspicions(bool(stack), frozenset(writers))
