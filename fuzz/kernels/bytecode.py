"""The dispatch loop of a small accumulator machine, whose registers are parameters of the loop.

Its program follows the Collatz sequence from 27, which takes 111 steps and climbs to 9232.
"""

import struct
from collections.abc import Callable

from regfuzz.allocator.ir.builder import Builder, Ref
from regfuzz.allocator.ir.interpreter import Input
from regfuzz.allocator.ir.types import I64
from regfuzz.fuzz.kernels.kernel import Kernel

_VARIABLES = ("n", "steps", "peak")
_CODE = 8 * len(_VARIABLES)
_ARITHMETIC: dict[str, Callable[[Ref, Ref], Ref]] = {
    "set": lambda accumulator, operand: operand,
    "add": Ref.__add__,
    "mul": Ref.__mul__,
    "and": Ref.__and__,
    "xor": Ref.__xor__,
    "shr": Ref.__rshift__,
}
_OPCODES = (
    *_ARITHMETIC,
    *(f"{verb}_{variable}" for variable in _VARIABLES for verb in ("get", "put")),
    *("raise_peak", "jump", "jump_zero", "print", "halt"),
)
_PROGRAM = """
    set 27, put_n
    loop: get_n, xor 1, jump_zero end, get_steps, add 1, put_steps, get_n, and 1, jump_zero even
    get_n, mul 3, add 1, put_n, raise_peak, jump loop
    even: get_n, shr 1, put_n, jump loop
    end: get_steps, print, halt
"""


def _assemble(program: str) -> bytes:
    """An instruction is a word, with the opcode in its low byte and the operand above."""
    labels: dict[str, int] = {}
    instructions: list[list[str]] = []
    for line in program.strip().splitlines():
        label, _, statements = line.strip().rpartition(":")
        labels[label] = 8 * len(instructions)
        instructions += [[*statement.split(), "0"] for statement in statements.split(",")]
    words = [int(labels.get(operand, operand)) << 8 | _OPCODES.index(name) for name, operand, *_ in instructions]
    return struct.pack(f"<{len(words)}Q", *words)


def bytecode() -> Kernel:
    build = Builder()
    dispatch = build.block(*[I64] * (2 + len(_VARIABLES)))
    handlers = {name: build.block() for name in _OPCODES}
    build.jump(dispatch(*[build.const(0)] * len(dispatch.parameters)))

    counter, accumulator, *values = build.enter(dispatch)
    variables = dict(zip(_VARIABLES, values, strict=True))
    word = build.load(I64, _CODE, counter)
    operand = word >> 8
    counter += 8
    build.emit("switch", build.op("trunc", word & 0xFF), *(handler() for handler in handlers.values()))

    def resume(at: Ref, result: Ref, **changed: Ref) -> None:
        build.jump(dispatch(at, result, *(variables | changed).values()))

    for name, compute in _ARITHMETIC.items():
        build.enter(handlers[name])
        resume(counter, compute(accumulator, operand))
    for name, value in variables.items():
        build.enter(handlers[f"get_{name}"])
        resume(counter, value)
        build.enter(handlers[f"put_{name}"])
        resume(counter, accumulator, **{name: accumulator})
    build.enter(handlers["raise_peak"])
    resume(counter, accumulator, peak=build.op("umax", variables["peak"], accumulator))
    build.enter(handlers["jump"])
    resume(operand, accumulator)
    build.enter(handlers["jump_zero"])
    build.emit("cbz", accumulator, *(dispatch(at, accumulator, *values) for at in (operand, counter)))
    build.enter(handlers["print"])
    build.emit("call", "ext0", accumulator)
    resume(counter, accumulator)
    build.enter(handlers["halt"])
    for number, value in enumerate(values):
        build.store(value, 8 * number)
    build.ret()
    return Kernel(build.finish(), Input((), ((_CODE, _assemble(_PROGRAM)),)), 0, struct.pack("<3Q", 1, 111, 9232))
