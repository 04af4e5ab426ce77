"""The macros of a call tree: their operands and their meanings. How to emit them is each emitter's business."""

import struct
from collections.abc import Callable, Mapping
from typing import NamedTuple

from regfuzz.allocator.ir.world import BUFFER_BYTES

WORD = 2**64 - 1
TABLE_MASK = 0x7F8
CHECKSUM_KEY = 0x9E3779B97F4A7C15


class Kind(NamedTuple):
    """What one operand may be."""

    sort: str
    """`integer`, `vector`, `slot`, or `number`."""
    reads: bool = True
    writes: bool = False
    lowest: int = 0
    highest: int = 0


IN, OUT, IN_OUT = Kind("integer"), Kind("integer", False, True), Kind("integer", True, True)
VECTOR_IN, VECTOR_OUT = Kind("vector"), Kind("vector", False, True)
SLOT_IN, SLOT_OUT = Kind("slot"), Kind("slot", False, True)
SPARE = Kind("integer", False, False)
"""A temporary that the caller provides. It is none of the other operands, and holds junk afterwards."""
CONSTANT = Kind("number", highest=WORD)
OFFSET = Kind("number", highest=BUFFER_BYTES - 256)
COUNT = Kind("number", lowest=1, highest=4)


class Macro(NamedTuple):
    operands: tuple[Kind, ...]
    meaning: Callable[..., int | tuple[int, ...] | None]
    """Takes the buffer and the operands that are read. Returns those that are written, which are cut to size."""


Macros = Mapping[str, Macro]

_LANES = struct.Struct("<4i")
_UNSIGNED_LANES = struct.Struct("<4I")


def _load(memory: bytearray, offset: int, size: int = 8) -> int:
    return int.from_bytes(memory[offset : offset + size], "little")


def _store(memory: bytearray, value: int, offset: int, size: int = 8) -> None:
    memory[offset : offset + size] = value.to_bytes(size, "little")


def _pair(low: int, high: int) -> int:
    return low & WORD | (high & WORD) << 64


def _descriptor(memory: bytearray, index: int, offset: int) -> int:
    return _load(memory, _load(memory, offset) + index & TABLE_MASK)


def _abs(memory: bytearray, source: int, destination: int, count: int, bias: int = 0) -> None:
    biases = _LANES.unpack(bias.to_bytes(16, "little"))
    for offset in range(0, 16 * count, 16):
        lanes = zip(_LANES.unpack_from(memory, source + offset), biases, strict=True)
        results = [abs((lane + added + 2**31) % 2**32 - 2**31) for lane, added in lanes]
        _UNSIGNED_LANES.pack_into(memory, destination + offset, *results)


def _abs_rows(memory: bytearray, bias: int, source: int, destination: int, rows: int, columns: int) -> None:
    for row in range(rows):
        _abs(memory, source + 64 * row, destination + 16 * columns * row, columns, _pair(bias, bias))


MACROS: Macros = {
    "mov": Macro((OUT, IN), lambda _, a: a),
    "set": Macro((OUT, CONSTANT), lambda _, constant: constant),
    "add": Macro((OUT, IN, IN), lambda _, a, b: a + b),
    "addi": Macro((OUT, IN, CONSTANT), lambda _, a, constant: a + constant),
    "xori": Macro((OUT, IN, CONSTANT), lambda _, a, constant: a ^ constant),
    "rem": Macro((OUT, IN, IN), lambda _, a, b: a % b if b else a),
    "muladd": Macro((OUT, IN, IN, IN), lambda _, a, b, c: a * b + c),
    "swap": Macro((IN_OUT, IN_OUT), lambda _, a, b: (b, a)),
    "difference": Macro((OUT, IN, IN), lambda _, a, b: abs(a - b) ^ a),
    "saturate": Macro((OUT, IN, IN), lambda _, a, b: a + b if a + b <= WORD else a | b),
    "popcount": Macro((OUT, IN), lambda _, a: a.bit_count()),
    "checksum": Macro((OUT, IN, SPARE), lambda _, a: (a ^ CHECKSUM_KEY) + a.bit_count()),
    "load": Macro((OUT, OFFSET), _load),
    "store": Macro((IN, OFFSET), _store),
    "storei": Macro((CONSTANT, OFFSET), _store),
    "copy": Macro((OFFSET, OFFSET), lambda memory, source, to: _store(memory, _load(memory, source), to)),
    "descriptor": Macro((OUT, IN, OFFSET), _descriptor),
    "get": Macro((OUT, SLOT_IN), lambda _, a: a),
    "put": Macro((SLOT_OUT, IN), lambda _, a: a),
    "vset": Macro((VECTOR_OUT, CONSTANT), lambda _, constant: _pair(constant, constant)),
    "vadd": Macro((VECTOR_OUT, VECTOR_IN, VECTOR_IN), lambda _, a, b: _pair(a + b, (a >> 64) + (b >> 64))),
    "vshift": Macro((VECTOR_OUT, VECTOR_IN, IN), lambda _, a, n: _pair(a << n % 64, a >> 64 << n % 64)),
    "vsum": Macro((OUT, VECTOR_IN), lambda _, a: a + (a >> 64)),
    "vload": Macro((VECTOR_OUT, OFFSET), lambda memory, offset: _load(memory, offset, 16)),
    "vstore": Macro((VECTOR_IN, OFFSET), lambda memory, a, offset: _store(memory, a, offset, 16)),
    "abs": Macro((OFFSET, OFFSET, COUNT), _abs),
    "absrows": Macro((IN, OFFSET, OFFSET, COUNT, COUNT), _abs_rows),
}
