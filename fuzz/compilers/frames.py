"""Tells spills and reloads from a compiler's other stack accesses, by its machine code alone."""

from collections.abc import Sequence
from typing import NamedTuple

from regfuzz.allocator.machine.convention import AAPCS64
from regfuzz.allocator.machine.locations import FRAME_POINTER, LINK_REGISTER
from regfuzz.fuzz.emulation.decoding import SP, decode

_SAVED = AAPCS64.callee_saved | 1 << LINK_REGISTER
_ACCESS_BITS, _ACCESS = 0x0A00_0000, 0x0800_0000
_REGISTER_BYTES = {"b": 1, "h": 2, "w": 4, "s": 4, "x": 8, "d": 8, "q": 16}

Slot = tuple[int, int]
"""A base register and an offset."""


class SlotTraffic(NamedTuple):
    """By the index of an instruction, how many registers it moves."""

    spills: dict[int, int]
    reloads: dict[int, int]


def slot_traffic(words: Sequence[int]) -> SlotTraffic:
    """A spill slot is a place in the frame that is both stored and loaded, other than to save a register.

    That leaves out stack arguments and locals. It misses the slots that are reached through a computed address.
    """
    stores: dict[int, list[Slot]] = {}
    loads: dict[int, list[Slot]] = {}
    unsaved = _SAVED
    for index, word in enumerate(words):
        if word & _ACCESS_BITS != _ACCESS or word >> 5 & 31 not in (SP, FRAME_POINTER):
            continue
        access = decode(word)
        if access is None or access.base is None or access.displacement is None:
            continue
        is_store = access.mnemonic.startswith("st")
        # The first store of a callee-saved register saves it.
        if is_store and (saved := [r for r in access.mentions - {access.base} if unsaved >> r & 1]):
            unsaved &= ~sum(1 << register for register in saved)
        elif access.step is None:
            size = _REGISTER_BYTES.get(access.text.split()[1][0], 8)
            count = 2 if access.mnemonic in ("stp", "ldp") else 1
            slots = [(access.base, access.displacement + size * n) for n in range(count)]
            (stores if is_store else loads)[index] = slots
    both = set().union(*stores.values()) & set().union(*loads.values())
    counts = ({i: n for i, slots in side.items() if (n := len(both.intersection(slots)))} for side in (stores, loads))
    return SlotTraffic(*counts)
