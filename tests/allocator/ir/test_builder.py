import pytest

from regfuzz.allocator.ir.builder import Builder
from regfuzz.allocator.ir.interpreter import Input, interpret
from regfuzz.allocator.ir.types import F64, I32, I64
from regfuzz.allocator.ir.world import bits_of
from regfuzz.allocator.source import InputError


def result(build, *arguments):
    return interpret(build.finish(), Input(arguments)).result


@pytest.mark.parametrize(("type", "bits"), [(I32, 32), (I64, 64)])
@pytest.mark.parametrize(
    "formula",
    [
        lambda x, y: (x + y) * (x - y),
        lambda x, y: (x + 5000 - 7) * 3,
        lambda x, y: (x & y) ^ (x | y) ^ (x & -16) ^ (y | 64) ^ 9,
        lambda x, y: (x << y) + (x >> y) + (x << 2) + (x >> 1),
        lambda x, y: -x + ~y,
    ],
)
def test_operators_mean_what_they_do_in_python(formula, type, bits):
    build = Builder(type, type, result=type)
    build.ret(formula(*build.parameters))
    assert result(build, 0x12345678, 5) == formula(0x12345678, 5) % 2**bits


def test_floats_and_memory():
    build = Builder(F64, I64, result=F64)
    value, index = build.parameters
    build.store(value * 2.5 - 1, 16, index)
    build.ret(build.load(F64, 24) + build.const(0.25, F64))
    assert result(build, bits_of(4.0), 8) == bits_of(9.25)


def test_a_loop():
    build = Builder(I64, result=I64)
    loop, done = build.block(I64, I64), build.block()
    build.jump(loop(*build.parameters, build.const(1)))
    count, product = build.enter(loop)
    product *= count
    build.branch(count, "gt", 1, loop(count - 1, product), done())
    build.enter(done)
    build.ret(product)
    assert result(build, 10) == 3628800


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda build, x, f: build.emit("frobnicate", x), "no op 'frobnicate'"),
        (lambda build, x, f: build.emit("cset", "less"), "does not take 'less': expected one of eq"),
        (lambda build, x, f: x + f, r"block0, instruction 0: add.i64 takes \(i64, i64\), not \(i64, f64\)"),
        (lambda build, x, f: x << 64, "64 is out of range"),
        (lambda build, x, f: build.block(), "block1: the block must end"),
    ],
)
def test_a_mistake_is_explained(mistake, words):
    build = Builder(I64, F64)
    with pytest.raises(InputError, match=words):
        mistake(build, *build.parameters)
        build.ret()
        build.finish()
