"""IEEE doubles. The bits of a NaN are never seen: whatever exposes bits turns each NaN into all ones."""

import math
import operator

from regfuzz.allocator.ir.op import declare
from regfuzz.allocator.ir.ops.integer import any_constant, signed
from regfuzz.allocator.ir.types import F64, I64, VECTOR
from regfuzz.allocator.ir.world import bits_of, float_from_bits


def canonical(source: str, temporary: str) -> str:
    """Assembly that copies d`source` to d`temporary`, with any NaN made canonical and the flags untouched."""
    return f"fcmeq d{temporary}, d{source}, d{source}; orn v{temporary}.8b, v{source}.8b, v{temporary}.8b"


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _to_integer(a: float) -> int:
    return 0 if a != a else min(int(max(min(a, 2.0**63), -(2.0**63))), 2**63 - 1) % 2**64


for name, meaning in {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": _divide}.items():
    declare(f"{name}.f64", [F64, F64], [F64], meaning, f"f{name} d{{0}}, d{{1}}, d{{2}}")
declare("neg.f64", [F64], [F64], operator.neg, "fneg d{0}, d{1}")
declare("abs.f64", [F64], [F64], abs, "fabs d{0}, d{1}")
declare("copy.f64", [F64], [F64], lambda a: a)
declare("const.f64", [], [F64], float_from_bits, immediates=[any_constant(64)])
declare("itof", [I64], [F64], lambda a: float(signed(a, 64)), "scvtf d{0}, x{1}")
declare("ftoi", [F64], [I64], _to_integer, "fcvtzs x{0}, d{1}")
declare("bitcast.f64", [I64], [F64], float_from_bits, "fmov d{0}, x{1}")
declare("bitcast.i64", [F64], [I64], bits_of, canonical("{1}", "{2}") + "; fmov x{0}, d{2}", temporaries=[VECTOR])
