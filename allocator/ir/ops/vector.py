"""128-bit vectors. Arithmetic works on four i32 lanes, and `lane`, `insert` and `splat` on two i64 halves."""

import operator

from regfuzz.allocator.ir.op import Immediate, declare
from regfuzz.allocator.ir.ops.floating import canonical
from regfuzz.allocator.ir.ops.integer import any_constant
from regfuzz.allocator.ir.types import F64, I64, V128
from regfuzz.allocator.ir.world import bits_of, float_from_bits
from regfuzz.allocator.machine.constraints import EARLY, FOLLOWS, REGISTER, tied

_LANE, _HALF = 2**32 - 1, 2**64 - 1
_EVEN = _LANE | _LANE << 64
_ODD = _EVEN << 32
_HALF_NUMBER = Immediate(0, 1)


def _add(a: int, b: int) -> int:
    return (a & _EVEN) + (b & _EVEN) & _EVEN | (a & _ODD) + (b & _ODD) & _ODD


def _subtract(a: int, b: int) -> int:
    return _add(a ^ (_EVEN | _ODD), b) ^ (_EVEN | _ODD)


def _multiply(a: int, b: int) -> int:
    return sum([((a >> shift & _LANE) * (b >> shift & _LANE) & _LANE) << shift for shift in (0, 32, 64, 96)])


def _look_up(*vectors: int) -> int:
    *tables, indices = (vector.to_bytes(16, "little") for vector in vectors)
    table = b"".join(tables)
    return int.from_bytes(indices.translate(table * (256 // len(table))), "little")


for name, mnemonic, lanes, meaning in (
    ("add", "add", "4s", _add),
    ("sub", "sub", "4s", _subtract),
    ("mul", "mul", "4s", _multiply),
    ("and", "and", "16b", operator.and_),
    ("xor", "eor", "16b", operator.xor),
):
    assembly = f"{mnemonic} v{{0}}.{lanes}, v{{1}}.{lanes}, v{{2}}.{lanes}"
    declare(f"{name}.v128", [V128, V128], [V128], meaning, assembly)
declare("const.v128", [], [V128], lambda value: value, immediates=[any_constant(128)])
declare("copy.v128", [V128], [V128], lambda a: a)
declare("swap", [V128], [V128], lambda a: a >> 64 | (a & _HALF) << 64, "ext v{0}.16b, v{1}.16b, v{1}.16b, #8")
declare("splat", [I64], [V128], lambda a: a << 64 | a, "dup v{0}.2d, x{1}")
declare("lane", [V128], [I64], lambda a, n: a >> 64 * n & _HALF, "mov x{0}, v{1}.d[{2}]", immediates=[_HALF_NUMBER])
declare("low", [V128], [F64], lambda a: float_from_bits(a & _HALF), "mov v{0}.16b, v{1}.16b")
declare("widen", [F64], [V128], bits_of, canonical("{1}", "{0}"), defines=[EARLY], feature="early-clobber")
declare(
    "insert", [V128, I64], [V128], lambda a, b, n: a & _HALF << 64 - 64 * n | b << 64 * n, "mov v{0}.d[{3}], x{2}",
    immediates=[_HALF_NUMBER], defines=[tied(0)], feature="tied",
)  # fmt: skip
declare(
    "mla", [V128] * 3, [V128], lambda a, b, c: _add(a, _multiply(b, c)), "mla v{0}.4s, v{2}.4s, v{3}.4s",
    defines=[tied(0)], feature="tied",
)  # fmt: skip
for count in 2, 4:
    # The last operand holds byte indices into the others, taken modulo the size of the table.
    table = ", ".join(f"v{{{1 + number}}}.16b" for number in range(count))
    wrap = f"movi v{{0}}.16b, #{16 * count - 1}; and v{{0}}.16b, v{{0}}.16b, v{{{count + 1}}}.16b"
    declare(
        f"tbl{count}", [V128] * (count + 1), [V128], _look_up, f"{wrap}; tbl v{{0}}.16b, {{{{{table}}}}}, v{{0}}.16b",
        uses=[REGISTER, *[FOLLOWS] * (count - 1), REGISTER], defines=[EARLY], feature="tuples",
    )  # fmt: skip
