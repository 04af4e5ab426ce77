"""A quick look at machine code that says how closely its run must be watched.

Watching each stack access from Python costs more than all the rest of a case. Code needs no such watch if
it moves SP only by multiples of 16, accesses the stack only at non-negative offsets from SP, and never copies SP.
"""

from functools import lru_cache
from typing import NamedTuple

from regfuzz.allocator.machine.locations import CLASS_MASKS, members
from regfuzz.fuzz.emulation.decoding import SP, Decoded, decode

_HARMLESS_LIMIT = 200_000


class Suspicions(NamedTuple):
    stack: bool
    """Whether the code might access memory below SP, or through a misaligned SP."""
    reserved_writers: frozenset[int]
    """The instruction words that write a reserved register."""


@lru_cache(maxsize=16)
def _known_harmless(reserved: int) -> set[int]:
    return set()


def _keeps_stack_discipline(instruction: Decoded) -> bool:
    if SP not in instruction.mentions:
        return True
    if SP in instruction.writes:
        return instruction.step is not None and instruction.step % 16 == 0
    return instruction.base == SP and instruction.displacement is not None and instruction.displacement >= 0


def screen(words: set[int], reserved: int) -> Suspicions:
    harmless = _known_harmless(reserved)
    if len(harmless) > _HARMLESS_LIMIT:
        harmless.clear()
    watched = {SP, *members(reserved)}
    stack = False
    writers = set()
    for word in words - harmless:
        # Capstone is slow, so it sees only the words that have a watched number in a register field.
        suspect = word & 31 in watched or word >> 5 & 31 in watched or reserved & CLASS_MASKS[1]
        if word & 0x3A00_0000 in (0x2800_0000, 0x0800_0000):  # pairs and exclusives have more such fields
            suspect = suspect or word >> 10 & 31 in watched or word >> 16 & 31 in watched
        instruction = decode(word) if suspect else None
        if instruction is None:
            harmless.add(word)
        elif any(reserved >> register & 1 for register in instruction.writes):
            writers.add(word)
            stack = stack or not _keeps_stack_discipline(instruction)
        elif _keeps_stack_discipline(instruction):
            harmless.add(word)
        else:
            stack = True
    return Suspicions(stack, frozenset(writers))
