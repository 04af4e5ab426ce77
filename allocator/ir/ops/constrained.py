"""Integer ops that are here for what they ask of the allocator."""

from regfuzz.allocator.ir.op import Flags, Immediate, declare
from regfuzz.allocator.ir.ops.integer import WIDTHS, signed
from regfuzz.allocator.ir.types import I64, INTEGER
from regfuzz.allocator.machine.constraints import ANYWHERE, EARLY, REGISTER, fixed, tied
from regfuzz.allocator.machine.locations import Q0, mask_of

_MASK = 2**64 - 1


def _insert(a: int, field: int, lowest: int, width: int) -> int:
    mask = (1 << width) - 1 << lowest
    return a & ~mask | field << lowest & mask


for t, bits, r in WIDTHS:
    declare(
        f"movk.{t}", [t], [t], lambda a, half, number: _insert(a, half, 16 * number, 16),
        immediates=[Immediate(0, 0xFFFF), Immediate(0, bits // 16 - 1)], defines=[tied(0)], feature="tied",
    )  # fmt: skip
    declare(
        f"bfi.{t}", [t, t], [t], _insert, f"bfi {r}{{0}}, {r}{{2}}, #{{3}}, #{{4}}",
        immediates=[Immediate(0, bits // 2), Immediate(1, bits // 2)], defines=[tied(0)], feature="tied",
    )  # fmt: skip

declare(
    "abs.i64", [I64], [I64], lambda a: abs(signed(a, 64)),
    "asr x{2}, x{1}, #63; eor x{0}, x{1}, x{2}; sub x{0}, x{0}, x{2}", temporaries=[INTEGER],
)  # fmt: skip
declare(
    "umax", [I64, I64], [I64], max, "cmp x{1}, x{2}; csel x{0}, x{1}, x{2}, hi", flags=Flags.DESTROYS,
)  # fmt: skip
declare(
    "add_any", [I64, I64], [I64], lambda a, b: a + b & _MASK,
    uses=[REGISTER, ANYWHERE], defines=[EARLY], feature="slot-operands",
)  # fmt: skip
declare(
    "mulwide", [I64, I64], [I64, I64], lambda a, b: (a * b & _MASK, a * b >> 64), "mul x0, x2, x1; umulh x1, x2, x1",
    uses=[fixed(2), fixed(1)], defines=[fixed(0), fixed(1)], feature="fixed",
)  # fmt: skip
declare(
    "rotr_fixed", [I64, I64], [I64], lambda a, b: (a | a << 64) >> b % 64 & _MASK, "ror x{0}, x{1}, x3",
    uses=[REGISTER, fixed(3)], feature="fixed",
)  # fmt: skip
declare(
    "popcount", [I64], [I64], int.bit_count, "fmov d0, x{1}; cnt v9.8b, v0.8b; addv b0, v9.8b; fmov x{0}, d0",
    clobbers=mask_of([Q0, Q0 + 9]), feature="clobbers",
)  # fmt: skip
declare(
    "bswap", [I64], [I64], lambda a: int.from_bytes(a.to_bytes(8, "little"), "big"),
    "rev32 x1, x{1}; mvn x20, x1, ror #32; mvn x{0}, x20", clobbers=mask_of([1, 20]), feature="clobbers",
)  # fmt: skip
