"""Tells spills from a compiler's other stack accesses, by its machine code alone."""

from collections.abc import Iterable

from regfuzz.allocator.machine.convention import AAPCS64
from regfuzz.allocator.machine.locations import FRAME_POINTER, LINK_REGISTER, mask_of
from regfuzz.fuzz.emulation.decoding import SP, decode

_ACCESS_BITS, _ACCESS = 0x0A00_0000, 0x0800_0000
_REGISTER_BYTES = {"w": 4, "s": 4, "q": 16}


def has_spills(words: Iterable[int]) -> bool:
    """Whether some place in the frame is both stored and loaded, other than to save a register.

    That leaves out stack arguments and locals. It misses the slots that are reached through a computed address.
    """
    stored: set[tuple[int, int]] = set()
    loaded: set[tuple[int, int]] = set()
    unsaved = AAPCS64.callee_saved | 1 << LINK_REGISTER
    for word in words:
        if word & _ACCESS_BITS != _ACCESS or word >> 5 & 31 not in (SP, FRAME_POINTER):
            continue
        access = decode(word)
        if access is None or access.base is None or access.displacement is None:
            continue
        is_store = access.mnemonic.startswith("st")
        # The first store of a callee-saved register saves it.
        if is_store and (saved := unsaved & mask_of(access.mentions - {access.base})):
            unsaved &= ~saved
        elif access.step is None:
            size = _REGISTER_BYTES.get(access.text.split()[1][0], 8)
            count = 2 if access.mnemonic in ("stp", "ldp") else 1
            slots = {(access.base, access.displacement + size * n) for n in range(count)}
            if slots & (loaded if is_store else stored):
                return True
            (stored if is_store else loaded).update(slots)
    return False
