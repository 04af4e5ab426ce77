"""What a program sees outside itself: one buffer and a few callees."""

import hashlib
import struct
from functools import lru_cache
from typing import Final

from regfuzz.allocator.ir.types import BYTES, F64, Datum, Type

BUFFER_ADDRESS: Final = 0x1000_0000
BUFFER_BYTES: Final = 4096
INDEX_MASK: Final = 0x7FF
"""An indexed access goes to `(index & INDEX_MASK) + offset`, so that no index is out of bounds."""
MAX_OFFSET: Final = BUFFER_BYTES - INDEX_MASK - 1 - 16

INITIAL_BUFFER: Final = hashlib.shake_128(b"regfuzz buffer").digest(BUFFER_BYTES)

CALLEES: Final = 8
CALLEE_ADDRESSES: Final = tuple(0x1_0000 + 16 * callee for callee in range(CALLEES))

CANONICAL_NAN: Final = 2**64 - 1

_DOUBLE: Final = struct.Struct("<d")


def float_from_bits(bits: int) -> float:
    value: float = _DOUBLE.unpack(bits.to_bytes(8, "little"))[0]
    return value


def bits_of(datum: Datum) -> int:
    """The bit pattern of a value. All NaNs have the same one."""
    if isinstance(datum, int):
        return datum
    return int.from_bytes(_DOUBLE.pack(datum), "little") if datum == datum else CANONICAL_NAN


def datum_from_bits(bits: int, type: Type) -> Datum:
    """The value of the given type in the low bits of a register."""
    bits &= (1 << 8 * BYTES[type]) - 1
    return float_from_bits(bits) if type is F64 else bits


@lru_cache(maxsize=1024)
def call_result(ordinal: int, type: Type) -> Datum:
    """What the `ordinal`-th call of a run returns, counting from 0, whatever its callee and arguments."""
    low = (ordinal + 1) * 0x9E3779B97F4A7C15 % 2**64
    if type is F64:
        return float(low >> 44) / 8
    return datum_from_bits((low * 0xD1342543DE82EF95 % 2**64) << 64 | low, type)
