"""The names by which translated programs, the loader and drivers know each other."""

import re
from typing import NamedTuple

from regfuzz.allocator.ir.types import F64, I32, I64, V128, Type
from regfuzz.allocator.ir.world import CALLEES

BUFFER = "buffer"
CALLEE_TABLE = "callees"
"""The address of each callee. It hides from the compiler that one pointer is called with several signatures."""

_LETTERS = {I32: "w", I64: "x", F64: "d", V128: "q"}
_TYPES = {letter: type for type, letter in _LETTERS.items()}
_CALLEE = re.compile(rf"ext([0-{CALLEES - 1}])_([wxdqv])([wxdq]*)")


def subject(number: int) -> str:
    """The name of a function in a batch."""
    return f"subject{number}"


class Callee(NamedTuple):
    """A callee has one symbol for each signature, since a call through the wrong type is undefined."""

    number: int
    argument_types: tuple[Type, ...]
    result_type: Type | None

    @property
    def symbol(self) -> str:
        """Such as ext3_xwd: a letter for the result (v for none), then one for each argument."""
        result = "v" if self.result_type is None else _LETTERS[self.result_type]
        return f"ext{self.number}_{result}{''.join(_LETTERS[type] for type in self.argument_types)}"

    @property
    def result_name(self) -> str:
        return "void" if self.result_type is None else str(self.result_type)

    @classmethod
    def from_symbol(cls, symbol: str) -> "Callee | None":
        match = _CALLEE.fullmatch(symbol)
        return cls(int(match[1]), tuple(_TYPES[letter] for letter in match[3]), _TYPES.get(match[2])) if match else None
