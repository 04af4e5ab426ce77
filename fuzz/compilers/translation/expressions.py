"""What each op computes, in a few primitives that every language has.

No primitive is ever given an operand for which some language leaves it undefined: divisors are not 0 or -1,
shift counts are below the width, and floats are in range before they become integers.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from regfuzz.allocator.ir.ops.conditions import CONDITIONS
from regfuzz.allocator.ir.world import CANONICAL_NAN, INDEX_MASK, bits_of

BITS = {"i32": 32, "i64": 64, "i128": 128, "f64": 64, "v128": 128}


class Expression(NamedTuple):
    primitive: str
    type: str
    """A type of the IR, or bool, i128, or a vector seen as two `halves` or sixteen `bytes`."""
    operands: tuple["Expression", ...] = ()
    number: int = 0
    """Of a value, a lane or a callee; or the bits of a constant."""

    def values(self) -> Iterator["Expression"]:
        if self.primitive == "value":
            yield self
        for operand in self.operands:
            yield from operand.values()


def constant(type: str, bits: int) -> Expression:
    return Expression("constant", type, (), bits % (1 << BITS[type]))


def _like(model: Expression, operand: Expression | int) -> Expression:
    return constant(model.type, operand) if isinstance(operand, int) else operand


def apply(primitive: str, first: Expression, *others: Expression | int) -> Expression:
    return Expression(primitive, first.type, (first, *(_like(first, other) for other in others)))


def compare(relation: str, a: Expression, b: Expression | int) -> Expression:
    return Expression(relation, "bool", (a, _like(a, b)))


def select(condition: Expression, a: Expression | int, b: Expression) -> Expression:
    return Expression("select", b.type, (condition, _like(b, a), b))


def convert(primitive: str, type: str, a: Expression) -> Expression:
    return Expression(primitive, type, (a,))


_INTEGER_RELATIONS = ("eq", "ne", "uge", "ult", "ugt", "ule", "sge", "slt", "sgt", "sle")
_FLOAT_RELATIONS = {"eq": "feq", "lo": "flt", "ls": "fle", "ge": "fge", "gt": "fgt"}
"""The conditions that are false for a NaN. The others are their opposites."""


def holds(condition: int, a: Expression, b: Expression | int) -> Expression:
    """Whether a condition holds after comparing `a` with `b`."""
    if a.type != "f64":
        return compare(_INTEGER_RELATIONS[condition], a, b)
    if CONDITIONS[condition] in _FLOAT_RELATIONS:
        return compare(_FLOAT_RELATIONS[CONDITIONS[condition]], a, b)
    return apply("not", holds(condition ^ 1, a, b))


def exposed(a: Expression) -> Expression:
    """A value as it may be stored: a float becomes its bits, with all NaNs alike."""
    if a.type != "f64":
        return a
    return select(compare("feq", a, a), convert("bitcast", "i64", a), constant("i64", CANONICAL_NAN))


def buffer_offset(offset: int, index: Expression | None = None) -> Expression:
    return constant("i64", offset) if index is None else apply("add", apply("and", index, INDEX_MASK), offset)


def _arithmetic(primitive: str, a: Expression, b: Expression | int) -> Expression:
    # Any of the four may become a multiplication (x + x, x / 2), which could then be fused with an addition.
    return apply("fence", apply(f"f{primitive}", a, b)) if a.type == "f64" else apply(primitive, a, b)


def _negate(a: Expression) -> Expression:
    return apply("fneg", a) if a.type == "f64" else apply("sub", constant(a.type, 0), a)


def _absolute(a: Expression) -> Expression:
    return apply("fabs", a) if a.type == "f64" else select(compare("slt", a, 0), _negate(a), a)


def _shift(primitive: str, a: Expression, count: Expression | int) -> Expression:
    last = BITS[a.type] - 1
    return apply(primitive, a, count & last if isinstance(count, int) else apply("and", count, last))


def _rotate(a: Expression, count: Expression | int) -> Expression:
    back = -count if isinstance(count, int) else _negate(count)
    return apply("or", _shift("lshr", a, count), _shift("shl", a, back))


def _divide(primitive: str, a: Expression, b: Expression) -> Expression:
    zero = compare("eq", b, 0)
    unsafe = zero if primitive[0] == "u" else compare("ule", apply("add", b, 1), 1)
    result = apply(primitive, a, select(unsafe, 1, b))
    if primitive == "sdiv":
        result = select(compare("eq", b, -1), _negate(a), result)
    return select(zero, a if primitive.endswith("rem") else 0, result)


def _to_integer(a: Expression) -> Expression:
    fits = compare("flt", apply("fabs", a), bits_of(2.0**63))
    limit = select(compare("fgt", a, 0), 2**63 - 1, select(compare("flt", a, 0), 2**63, constant("i64", 0)))
    return select(fits, convert("ftoi", "i64", select(fits, a, constant("f64", 0))), limit)


def _insert_field(a: Expression, field: Expression | int, lowest: int, width: int) -> Expression:
    mask = (1 << width) - 1 << lowest
    placed = field << lowest if isinstance(field, int) else apply("and", apply("shl", field, lowest), mask)
    return apply("or", apply("and", a, ~mask), placed)


def _multiply_wide(a: Expression, b: Expression) -> tuple[Expression, Expression]:
    product = apply("mul", convert("zext", "i128", a), convert("zext", "i128", b))
    return apply("mul", a, b), convert("trunc", "i64", apply("lshr", product, 64))


def _lane(a: Expression, number: int) -> Expression:
    return Expression("lane", "i64", (convert("bitcast", "halves", a),), number)


def _pair(low: Expression, high: Expression) -> Expression:
    return convert("bitcast", "v128", Expression("pair", "halves", (low, high)))


def _look_up(*vectors: Expression) -> Expression:
    *tables, indices = vectors
    wrapped = apply("and", indices, int.from_bytes(bytes([16 * len(tables) - 1] * 16)))
    operands = [convert("bitcast", "bytes", vector) for vector in (*tables, wrapped)]
    return convert("bitcast", "v128", apply(f"tbl{len(tables)}", *operands))


Meaning = Callable[..., Expression | tuple[Expression, ...]]

FROM_OPERANDS: dict[str, Meaning] = {
    **{name: partial(_arithmetic, name) for name in ("add", "sub", "mul", "div")},
    **{name: partial(apply, name) for name in ("and", "or", "xor", "popcount", "bswap")},
    **{f"{name}i": partial(apply, name) for name in ("add", "and", "xor")},
    **{name + suffix: partial(_shift, name) for name in ("shl", "lshr", "ashr") for suffix in ("", "i")},
    **{name: partial(_divide, name) for name in ("udiv", "sdiv", "urem", "srem")},
    **dict.fromkeys(("rotr", "rotri", "rotr_fixed"), _rotate),
    **dict.fromkeys(("tbl2", "tbl4"), _look_up),
    "add_any": partial(apply, "add"),
    "copy": lambda a: a,
    "neg": _negate,
    "abs": _absolute,
    "not": lambda a: apply("xor", a, -1),
    "andn": lambda a, b: apply("and", a, apply("xor", b, -1)),
    "madd": lambda a, b, c: apply("add", apply("mul", a, b), c),
    "mla": lambda a, b, c: apply("add", a, apply("mul", b, c)),
    "umax": lambda a, b: select(compare("ugt", a, b), a, b),
    "mulwide": _multiply_wide,
    "movk": lambda a, half, number: _insert_field(a, half, 16 * number, 16),
    "bfi": _insert_field,
    "zext": partial(convert, "zext", "i64"),
    "sext": partial(convert, "sext", "i64"),
    "trunc": partial(convert, "trunc", "i32"),
    "itof": partial(convert, "itof", "f64"),
    "ftoi": _to_integer,
    "bitcast": lambda a: exposed(a) if a.type == "f64" else convert("bitcast", "f64", a),
    "lane": _lane,
    "splat": lambda a: _pair(a, a),
    "swap": lambda a: _pair(_lane(a, 1), _lane(a, 0)),
    "insert": lambda a, b, number: _pair(_lane(a, 0), b) if number else _pair(b, _lane(a, 1)),
    "low": lambda a: convert("bitcast", "f64", _lane(a, 0)),
    "widen": lambda a: _pair(exposed(a), constant("i64", 0)),
    "callee": lambda number: Expression("callee", "ptr", (), number),
    "load_pair": lambda at: tuple(convert("load", "v128", buffer_offset(at + step)) for step in (0, 16)),
}
"""By family of op. Each takes the operands, then the immediates."""

FROM_RESULT_TYPE: dict[str, Callable[..., Expression]] = {
    "const": constant,
    "load": lambda type, at: convert("load", type, buffer_offset(at)),
    "loadx": lambda type, index, at: convert("load", type, buffer_offset(at, index)),
}
"""These take the type of the result first."""
