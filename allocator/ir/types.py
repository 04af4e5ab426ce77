"""The types of values."""

from enum import IntEnum


class Type(IntEnum):
    I32 = 0
    I64 = 1
    PTR = 2  # the address of a callee
    F64 = 3
    V128 = 4
    # Groups stand for many values at once. They are expanded before an allocator sees them.
    I64_GROUP = 5
    V128_GROUP = 6

    def __str__(self) -> str:
        return _NAMES[self]

    def __format__(self, specification: str) -> str:
        return format(_NAMES[self], specification)


_NAMES = [type.name.lower().replace("_group", "[]") for type in Type]

I32, I64, PTR, F64, V128, I64_GROUP, V128_GROUP = Type

DATA_TYPES = (I32, I64, F64, V128)
"""What functions and callees take and return, and what the buffer holds."""

BYTES = (4, 8, 8, 8, 16)
"""Size by type."""

INTEGER, VECTOR = 0, 1
REGISTER_CLASS = (INTEGER, INTEGER, INTEGER, VECTOR, VECTOR)
"""Register class by type."""

Datum = int | float
"""A value at run time: a float for f64, otherwise an unsigned integer."""
