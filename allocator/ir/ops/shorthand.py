"""Short ways to write a lot: many live values, and long stretches of code."""

from regfuzz.allocator.ir.op import Immediate, declare
from regfuzz.allocator.ir.ops.control import by_the_interpreter
from regfuzz.allocator.ir.types import I64, I64_GROUP, V128, V128_GROUP

MAX_PADDING_BYTES = 16 << 20

# `repetition.expand` replaces these by ordinary instructions.
for t, group in (I64, I64_GROUP), (V128, V128_GROUP):
    declare(f"spread.{t}", [t], [group], by_the_interpreter, immediates=[Immediate(1, 50_000)])
    declare(f"gather.{t}", [group], [t], by_the_interpreter)

# That many instruction words which are never executed, like a literal pool.
declare("pad", [], [], lambda words: None, immediates=[Immediate(1, MAX_PADDING_BYTES // 4)], feature="padding")
