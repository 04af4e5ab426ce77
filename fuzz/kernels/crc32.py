"""CRC-32, bit by bit in two nested loops. The answer is the standard check value, that of "123456789"."""

from regfuzz.allocator.ir.builder import Builder
from regfuzz.allocator.ir.interpreter import Input
from regfuzz.allocator.ir.types import I32, I64
from regfuzz.fuzz.kernels.kernel import Kernel

_MESSAGE = 4


def crc32() -> Kernel:
    build = Builder(I64)
    (length,) = build.parameters
    each_byte, each_bit, next_byte, done = build.block(I64, I32), build.block(I32, I32), build.block(), build.block()
    polynomial = build.const(0xEDB88320, I32)
    build.jump(each_byte(build.const(0), build.const(-1, I32)))

    index, crc = build.enter(each_byte)
    build.jump(each_bit(crc ^ build.load(I32, _MESSAGE, index) & 0xFF, build.const(8, I32)))

    crc, bits = build.enter(each_bit)
    crc = crc >> 1 ^ -(crc & 1) & polynomial
    bits -= 1
    build.emit("cbz", bits, next_byte(), each_bit(crc, bits))

    build.enter(next_byte)
    index += 1
    build.branch(index, "lo", length, each_byte(index, crc), done())

    build.enter(done)
    build.store(~crc, 0)
    build.ret()
    return Kernel(build.finish(), Input((9,), ((_MESSAGE, b"123456789"),)), 0, (0xCBF43926).to_bytes(4, "little"))
