"""Constants and inputs: on both sides of each encoding limit, at the edges of each type, and arbitrary."""

import struct
from collections.abc import Callable
from functools import cache
from typing import Final

from regfuzz.allocator.ir.op import Immediate
from regfuzz.allocator.ir.types import BYTES, F64, I32, V128, Type

Draw = Callable[[], int]
"""The next byte of a tape."""

_LIMITS: Final = (0, 1 << 8, 1 << 12, 1 << 16, 1 << 24, 4095 << 12, 1 << 31, 1 << 32, 1 << 48, 1 << 63)
_MASKS: Final = (
    0xFF,
    0xFF00,
    0x5555555555555555,
    0x00FF00FF00FF00FF,
    0xFFFF0000FFFF,
    0x3C3C3C3C3C3C3C3C,
    0xFFFFFFFF << 8,
)
EDGE_INTEGERS: Final = tuple(
    dict.fromkeys(
        sign * (limit + step) % 2**64 for sign in (1, -1) for limit in (*_LIMITS, *_MASKS) for step in (0, 1, -1)
    )
)
EDGE_FLOATS: Final = tuple(
    int.from_bytes(struct.pack("<d", float(text)), "little")
    for text in (
        "0",
        "1",
        "-1",
        "-0",
        "0.5",
        "31",
        "1e-310",
        "1e308",
        "9223372036854775808",
        "-1e19",
        "inf",
        "-inf",
        "nan",
    )
)
_OFFSETS: Final = (0, 8, 16, 248, 255, 256, 257, 260, 264, 272, 504, 512)
_ARBITRARY: Final = 61
"""How many other values of each kind there are. With few, the assembler has seen most lines before."""


def scramble(seed: int, type: Type) -> int:
    """Arbitrary bits, from a few. An f64 is of moderate size, so that arithmetic on it loses little."""
    bits = (seed + 1) * 0xD1342543DE82EF95_9E3779B97F4A7C15 % 2**128
    bits ^= bits >> 59
    if type is F64:
        return bits % 2**64 & ~(0x7F8 << 52) | 0x400 << 52
    return bits % (1 << 8 * BYTES[type])


def edge_value(choice: int, type: Type) -> int:
    if type is F64:
        return EDGE_FLOATS[choice % len(EDGE_FLOATS)]
    bits = EDGE_INTEGERS[choice % len(EDGE_INTEGERS)]
    if type is V128:
        return bits | EDGE_INTEGERS[choice // 3 % len(EDGE_INTEGERS)] << 64
    return bits % (1 << 8 * BYTES[type])


@cache
def _constants(type: Type) -> tuple[int, ...]:
    """A third are edge values, a third take one instruction, and a third have bits all over."""
    edges = len(EDGE_INTEGERS)
    if type is F64:  # few edge values, since a NaN or an infinity hides whatever it meets
        wide = [scramble(n % _ARBITRARY, F64) for n in range(edges)]
        return tuple(
            edge_value(n // 8, F64) if n % 8 == 0 else bits & ~(n % 2 * (2**48 - 1)) for n, bits in enumerate(wide)
        )
    wide = [scramble(n % _ARBITRARY, type) for n in range(edges)]
    return tuple(bits for n in range(edges) for bits in (edge_value(n, type), wide[n] & 0xFFF, wide[n]))


def constant(choice: int, type: Type) -> int:
    """The bits of a constant, from a number of any size."""
    constants = _constants(type)
    return constants[choice % len(constants)]


def immediate(choice: int, kind: Immediate, type: Type) -> int:
    lowest, highest, _ = kind
    if highest >> 31:
        return constant(choice, type)
    if highest < 1000:
        return lowest + choice % (highest - lowest + 1)
    if highest == 0xFFFF:
        return constant(choice, I32) & 0xFFFF
    # An offset in the buffer. With few of them, loads meet earlier stores.
    if choice % 4 == 0:
        return _OFFSETS[choice // 4 % len(_OFFSETS)]
    return highest - choice // 4 % 8 * 4 if choice % 16 == 1 else choice // 4 % _ARBITRARY * 68 % (highest + 1)
