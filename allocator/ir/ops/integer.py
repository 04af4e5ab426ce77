"""Integer arithmetic. It wraps; shift counts are taken modulo the width; division by zero gives zero."""

import operator

from regfuzz.allocator.ir.op import Immediate, declare
from regfuzz.allocator.ir.types import I32, I64, Type
from regfuzz.allocator.machine.constraints import EARLY

WIDTHS = ((I32, 32, "w"), (I64, 64, "x"))


def signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


def any_constant(bits: int) -> Immediate:
    return Immediate(0, 2**bits - 1)


def _declare_width(t: Type, bits: int, r: str) -> None:
    mask = 2**bits - 1

    def sdiv(a: int, b: int) -> int:
        a, b = signed(a, bits), signed(b, bits)
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) & mask if b else 0

    def registers(mnemonic: str, *numbers: int) -> str:
        return f"{mnemonic} " + ", ".join(f"{r}{{{number}}}" for number in numbers)

    shifts = {
        "shl": ("lsl", lambda a, b: a << b % bits & mask),
        "lshr": ("lsr", lambda a, b: a >> b % bits),
        "ashr": ("asr", lambda a, b: signed(a, bits) >> b % bits & mask),
        "rotr": ("ror", lambda a, b: (a | a << bits) >> b % bits & mask),
    }
    binary = {
        "add": ("add", lambda a, b: a + b & mask),
        "sub": ("sub", lambda a, b: a - b & mask),
        "mul": ("mul", lambda a, b: a * b & mask),
        "and": ("and", operator.and_),
        "or": ("orr", operator.or_),
        "xor": ("eor", operator.xor),
        "andn": ("bic", lambda a, b: a & ~b),
        "udiv": ("udiv", lambda a, b: a // b if b else 0),
        "sdiv": ("sdiv", sdiv),
        **shifts,
    }
    for name, (mnemonic, meaning) in binary.items():
        declare(f"{name}.{t}", [t, t], [t], meaning, registers(mnemonic, 0, 1, 2))
    for name, (mnemonic, meaning) in shifts.items():
        assembly = registers(mnemonic, 0, 1) + ", #{2}"
        declare(f"{name}i.{t}", [t], [t], meaning, assembly, immediates=[Immediate(0, bits - 1)])
    for name in "add", "and", "xor":
        declare(f"{name}i.{t}", [t], [t], binary[name][1], immediates=[any_constant(bits)])
    remainders = {"u": lambda a, b: a % b if b else a, "s": lambda a, b: a - sdiv(a, b) * b & mask}
    for sign, meaning in remainders.items():
        assembly = f"{registers(sign + 'div', 0, 1, 2)}; {registers('msub', 0, 0, 2, 1)}"
        declare(f"{sign}rem.{t}", [t, t], [t], meaning, assembly, defines=[EARLY], feature="early-clobber")
    declare(f"const.{t}", [], [t], lambda value: value, immediates=[any_constant(bits)])
    declare(f"copy.{t}", [t], [t], lambda a: a)
    declare(f"neg.{t}", [t], [t], lambda a: -a & mask, registers("neg", 0, 1))
    declare(f"not.{t}", [t], [t], lambda a: a ^ mask, registers("mvn", 0, 1))
    declare(f"madd.{t}", [t, t, t], [t], lambda a, b, c: a * b + c & mask, registers("madd", 0, 1, 2, 3))


for width in WIDTHS:
    _declare_width(*width)

declare("zext", [I32], [I64], lambda a: a, "mov w{0}, w{1}")
declare("sext", [I32], [I64], lambda a: signed(a, 32) % 2**64, "sxtw x{0}, w{1}")
# The upper half of an i32's register is unspecified, and this leaves junk there.
declare("trunc", [I64], [I32], lambda a: a % 2**32, "mov x{0}, x{1}")
