"""Compares, and the ops that read their flags. Conditions mean what they do on AArch64, also after a float compare."""

from regfuzz.allocator.ir.op import Flags, Immediate, declare
from regfuzz.allocator.ir.ops.integer import WIDTHS, any_constant
from regfuzz.allocator.ir.state import State
from regfuzz.allocator.ir.types import F64, I32, I64, INTEGER, PTR, V128, Datum, Type
from regfuzz.allocator.machine.constraints import EARLY

CONDITIONS = ("eq", "ne", "hs", "lo", "hi", "ls", "ge", "lt", "gt", "le")
"""Condition `c ^ 1` is the opposite of `c`."""
CONDITION = Immediate(0, len(CONDITIONS) - 1, CONDITIONS)


def _truths(n: bool, z: bool, c: bool, v: bool) -> tuple[bool, ...]:
    return tuple(truth != negated for truth in (z, c, c and not z, n == v, n == v and not z) for negated in (0, 1))


HOLDS = tuple(_truths(*(bool(flags & bit) for bit in (8, 4, 2, 1))) for flags in range(16))
"""By flags, then by condition."""


def _declare_compares(t: Type, bits: int, r: str) -> None:
    top = bits - 1

    def compare(state: State, a: int, b: int) -> None:
        difference = (a - b) % (1 << bits)
        state.flags = difference >> top << 3 | (a == b) << 2 | (a >= b) << 1 | ((a ^ b) & (a ^ difference)) >> top

    declare(f"cmp.{t}", [t, t], [], compare, f"cmp {r}{{0}}, {r}{{1}}", flags=Flags.SETS, feature="flags")
    declare(f"cmpi.{t}", [t], [], compare, immediates=[any_constant(bits)], flags=Flags.SETS, feature="flags")


def _compare_floats(state: State, a: float, b: float) -> None:
    state.flags = 0b0110 if a == b else 0b1000 if a < b else 0b0010 if a > b else 0b0011


def _select(state: State, a: Datum, b: Datum, condition: int) -> Datum:
    return a if HOLDS[state.flags][condition] else b


for width in WIDTHS:
    _declare_compares(*width)
declare("cmp.f64", [F64, F64], [], _compare_floats, "fcmp d{0}, d{1}", flags=Flags.SETS, feature="flags")

for t, mnemonic, r in (I32, "csel", "w"), (I64, "csel", "x"), (PTR, "csel", "x"), (F64, "fcsel", "d"):
    declare(
        f"select.{t}", [t, t], [t], _select, f"{mnemonic} {r}{{0}}, {r}{{1}}, {r}{{2}}, {{3}}",
        immediates=[CONDITION], flags=Flags.READS, feature="flags",
    )  # fmt: skip
declare(
    "select.v128", [V128, V128], [V128], _select,
    "csetm x{3}, {4}; dup v{0}.2d, x{3}; bsl v{0}.16b, v{1}.16b, v{2}.16b",
    immediates=[CONDITION], defines=[EARLY], temporaries=[INTEGER], flags=Flags.READS, feature="flags",
)  # fmt: skip
declare(
    "cset", [], [I64], lambda state, condition: int(HOLDS[state.flags][condition]), "cset x{0}, {1}",
    immediates=[CONDITION], flags=Flags.READS, feature="flags",
)  # fmt: skip
