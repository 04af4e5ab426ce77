"""Rewrites machine code so that a register turns to junk as soon as it is returned.

The instruction before each return becomes a jump to a copy of itself, after the code, that the poison follows.
Nothing else moves, and a path that joins at the same address from elsewhere is not poisoned.
"""

import struct
from functools import cache

from regfuzz.allocator.aarch64.listing import OFFSET_BITS, reaches
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.decoding import decode
from regfuzz.fuzz.scratch.trees.code import Emission

_WORD = struct.Struct("<I")


@cache
def _poison(register: str) -> bytes:
    vector = register[0] == "q"
    return assemble([f"movi v{register[1:]}.16b, #0xde" if vector else f"movn {register}, #0x2152, lsl #48"])


def _jump(distance: int) -> bytes:
    return _WORD.pack(0x1400_0000 | distance // 4 % 2**26)


def _moved(word: int, by: int) -> int | None:
    """The instruction as it must be `by` bytes further on. None if it cannot move, or never falls through."""
    decoded = decode(word)
    if decoded is None or decoded.mnemonic in ("b", "bl", "br", "ret", "adr", "adrp"):
        return None
    if decoded.target is None:
        from_literal = decoded.mnemonic.startswith("ld") and decoded.base is None
        return None if from_literal else word
    bits = OFFSET_BITS.get(decoded.mnemonic, OFFSET_BITS["b."])
    if not reaches(bits, decoded.target - by):
        return None
    field = (1 << bits) - 1 << 5
    return word & ~field | (decoded.target - by) // 4 << 5 & field


def poisoned(emission: Emission) -> bytes:
    poisons: dict[int, bytes] = {}
    for event in emission.events:
        if event.action == "return" and event.offset:
            poisons[event.offset - 4] = poisons.get(event.offset - 4, b"") + _poison(event.register)
    code = bytearray(emission.code + bytes(4))  # running off the end must still fault
    for offset, poison in poisons.items():
        word = _moved(_WORD.unpack_from(code, offset)[0], len(code) - offset)
        if word is not None:
            code[offset : offset + 4] = _jump(len(code) - offset)
            code += _WORD.pack(word) + poison
            code += _jump(offset + 4 - len(code))
    return bytes(code)
