"""Constants and inputs: on both sides of each encoding limit, at the edges of each type, and arbitrary."""

import struct
from collections.abc import Callable

from regfuzz.allocator.ir.op import Immediate
from regfuzz.allocator.ir.types import BYTES, F64, V128, Type

Draw = Callable[[], int]
"""The next byte of a tape."""

_LIMITS = (0, 1 << 8, 1 << 12, 1 << 16, 1 << 24, 4095 << 12, 1 << 31, 1 << 32, 1 << 48, 1 << 63)
_MASKS = (0xFF, 0xFF00, 0x5555555555555555, 0x00FF00FF00FF00FF, 0xFFFF0000FFFF, 0x3C3C3C3C3C3C3C3C, 0xFFFFFFFF << 8)
EDGE_INTEGERS = tuple(
    dict.fromkeys(
        sign * (limit + step) % 2**64 for sign in (1, -1) for limit in (*_LIMITS, *_MASKS) for step in (0, 1, -1)
    )
)
EDGE_FLOATS = tuple(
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
_OFFSETS = (0, 8, 16, 248, 255, 256, 257, 260, 264, 272, 504, 512)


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


def constant(choice: int, type: Type) -> int:
    """The bits of a constant, from a number of any size."""
    rare = 8 if type is F64 else 2
    return edge_value(choice // rare, type) if choice % rare == 0 else scramble(choice, type)


def immediate(choice: int, kind: Immediate, type: Type) -> int:
    lowest, highest, _ = kind
    if highest >> 31:
        return constant(choice, type)
    if 1000 < highest < 0xFFFF:  # an offset in the buffer
        return _OFFSETS[choice // 4 % len(_OFFSETS)] if choice % 4 == 0 else choice * 4 % (highest + 1)
    return lowest + choice % (highest - lowest + 1)
