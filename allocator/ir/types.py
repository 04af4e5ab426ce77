"""The types of values."""

from enum import IntEnum
from typing import Final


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


_NAMES: Final = [type.name.lower().replace("_group", "[]") for type in Type]

I32: Final = Type.I32
I64: Final = Type.I64
PTR: Final = Type.PTR
F64: Final = Type.F64
V128: Final = Type.V128
I64_GROUP: Final = Type.I64_GROUP
V128_GROUP: Final = Type.V128_GROUP

DATA_TYPES: Final = (I32, I64, F64, V128)
"""What functions and callees take and return, and what the buffer holds."""

BYTES: Final = (4, 8, 8, 8, 16)
"""Size by type."""

INTEGER: Final = 0
VECTOR: Final = 1
REGISTER_CLASS: Final = (INTEGER, INTEGER, INTEGER, VECTOR, VECTOR)
"""Register class by type."""

Datum = int | float
"""A value at run time: a float for f64, otherwise an unsigned integer."""
