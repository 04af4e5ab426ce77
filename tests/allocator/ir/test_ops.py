"""Each op's meaning against its machine code, on values at the edges of its types."""

import itertools
import random

import pytest

from regfuzz.allocator.ir.builder import Builder
from regfuzz.allocator.ir.interpreter import Input
from regfuzz.allocator.ir.op import Flags
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.ops.conditions import CONDITIONS
from regfuzz.allocator.ir.types import BYTES, F64, I32, I64, PTR, V128
from regfuzz.allocator.linear_scan import allocate
from regfuzz.allocator.machine.description import Machine
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.allocator import AllocatorTarget
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.constants import EDGE_FLOATS, EDGE_INTEGERS, edge_value

TARGET = AllocatorTarget("linear-scan", allocate)


def corners(type):
    if type is F64:
        return [*EDGE_FLOATS, 0x7FF0000000000001, 0xFFF8000000000123]
    bits = 8 * BYTES[type]
    return [0, 1, 2, 31, 32, 63, 64, 2 ** (bits - 1) - 1, 2 ** (bits - 1), 2**bits - 2, 2**bits - 1]


def check(build, rng):
    function = build.finish()
    types = function.parameter_types
    rows = list(itertools.product(*map(corners, types)))
    rows = rows if len(rows) < 250 else rng.sample(rows, 100)
    rows += [tuple(edge_value(rng.randrange(1000), type) for type in types) for _ in range(10 * bool(types))]
    rows += [tuple(rng.getrandbits(8 * BYTES[type]) for type in types) for _ in range(5 * bool(types))]
    TARGET.check(Case(function, Machine(), tuple(map(Input, rows))), Options())


def immediates(op, rng):
    def values(lowest, highest, names):
        if names:
            return range(len(names))
        if op.name == "const.f64":
            return corners(F64)
        if highest >> 31:
            return [*rng.sample([value & highest for value in EDGE_INTEGERS], 24), 0, highest, rng.randint(0, highest)]
        return {value for value in (lowest, lowest + 1, 255, 256, 257, 504, highest - 1, highest) if value <= highest}

    return list(itertools.product(*(values(*kind) for kind in op.immediates)))


BODY_OPS = [op for op in OPS.values() if op.edges is None and op.family not in ("spread", "gather", "pad")]


@pytest.mark.parametrize("op", BODY_OPS, ids=str)
def test_an_op_in_a_block(op):
    rng = random.Random(op.name)
    leaves = op.feature == "side-exits"
    tests_flags = op.flags is Flags.READS
    build = Builder(
        *[t for t in op.operands if t is not PTR], *[I64] * tests_flags, result=op.operands[-1] if leaves else None
    )
    parameters = iter(build.parameters)
    operands = [build.op("callee", n) if type is PTR else next(parameters) for n, type in enumerate(op.operands)]
    offsets = itertools.count(2560, 16)
    for constants in immediates(op, rng):
        if tests_flags:
            build.emit("cmpi", build.parameters[-1], 2)
        results = build.emit(op.name, *operands, *constants)
        if op.flags is Flags.SETS:
            results = [build.op("cset", condition) for condition in CONDITIONS]
        for result in results:
            if result.type is PTR:
                build.emit("call_indirect", result)
            elif op.flags is Flags.SETS:
                build.emit("store", result, next(offsets) // 4 % 4088)
            else:
                build.store(result, next(offsets))
        if op.family.startswith("store"):  # the next store may cover this one
            build.emit("call", 0, *[build.load(V128, min(constants[0], 4080))])
    build.ret(*([build.const(0, op.operands[-1])] if leaves else []))
    check(build, rng)


@pytest.mark.parametrize("op", [op for op in OPS.values() if op.edges and op.edges[0]], ids=str)
def test_a_branch(op):
    rng = random.Random(op.name)
    for constants, count in itertools.product(immediates(op, rng), op.edges[:4]):
        build = Builder(*op.operands or [I32], result=I64)
        targets = [build.block() for _ in range(count)]
        if op.flags is Flags.READS:
            build.emit("cmpi", *build.parameters, 2)
        build.emit(op.name, *build.parameters[: len(op.operands)], *constants, *[target() for target in targets])
        for number, target in enumerate(targets):
            build.enter(target)
            build.ret(build.const(number))
        check(build, rng)


@pytest.mark.parametrize("type", [I64, V128])
def test_a_group(type):
    build = Builder(type, result=type)
    build.emit("pad", 3)
    build.ret(build.op(f"gather.{type}", build.op("spread", *build.parameters, 40)))
    check(build, random.Random(0))
