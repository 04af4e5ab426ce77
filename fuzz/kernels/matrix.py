"""The product of two 8 by 8 matrices of doubles, in three nested loops around a 2 by 4 tile of sums."""

import struct

from regfuzz.allocator.ir.builder import Builder
from regfuzz.allocator.ir.interpreter import Input
from regfuzz.allocator.ir.types import F64, I64
from regfuzz.fuzz.kernels.kernel import Kernel

_N = 8
_ROWS, _COLUMNS = 2, 4
_ROW_BYTES = 8 * _N
_LEFT, _RIGHT, _PRODUCT = (number * _N * _ROW_BYTES for number in range(3))


def matrix_multiply() -> Kernel:
    build = Builder(I64, I64)
    row_bytes, matrix_bytes = build.parameters
    tile = [(row, column) for row in range(_ROWS) for column in range(_COLUMNS)]
    each_row, each_tile, each_term = build.block(I64), build.block(I64), build.block(I64, I64, *[F64] * len(tile))
    next_tile, next_row, done = build.block(), build.block(), build.block()
    build.jump(each_row(build.const(0)))

    (top,) = build.enter(each_row)
    build.jump(each_tile(build.const(0)))

    (side,) = build.enter(each_tile)
    build.jump(each_term(top, side, *[build.const(0, F64)] * len(tile)))

    across, down, *sums = build.enter(each_term)
    right = [build.load(F64, _RIGHT + 8 * column, down) for column in range(_COLUMNS)]
    for row in range(_ROWS):
        left = build.load(F64, _LEFT + _ROW_BYTES * row, across)
        for column in range(_COLUMNS):
            sums[row * _COLUMNS + column] += left * right[column]
    down += row_bytes
    build.branch(down, "lo", matrix_bytes, each_term(across + 8, down, *sums), next_tile())

    build.enter(next_tile)
    corner = top + side
    for (row, column), total in zip(tile, sums, strict=True):
        build.store(total, _PRODUCT + _ROW_BYTES * row + 8 * column, corner)
    side += 8 * _COLUMNS
    build.branch(side, "lo", row_bytes, each_tile(side), next_row())

    build.enter(next_row)
    top += _ROWS * _ROW_BYTES
    build.branch(top, "lo", matrix_bytes, each_row(top), done())

    build.enter(done)
    build.ret()

    # Small whole numbers, so that the sums are exact in any order.
    a, b = ([(factor * n * n + 3) % 19 - 9 for n in range(_N * _N)] for factor in (5, 7))
    product = [sum(a[_N * i + k] * b[_N * k + j] for k in range(_N)) for i in range(_N) for j in range(_N)]
    given = Input((_ROW_BYTES, _N * _ROW_BYTES), ((_LEFT, struct.pack(f"<{2 * _N * _N}d", *a, *b)),))
    return Kernel(build.finish(), given, _PRODUCT, struct.pack(f"<{_N * _N}d", *product))
