"""A bottom-up merge sort of 64 unsigned words, back and forth between two halves of the buffer."""

import struct

from regfuzz.allocator.ir.builder import Builder
from regfuzz.allocator.ir.interpreter import Input
from regfuzz.allocator.ir.types import I64
from regfuzz.allocator.ir.world import INITIAL_BUFFER
from regfuzz.fuzz.kernels.kernel import Kernel

_COUNT = 64
"""A power of four, so that the runs are even and the last pass ends in the first half."""


def merge_sort() -> Kernel:
    build = Builder(I64)
    (size,) = build.parameters  # like all positions here, in bytes
    each_pass, each_run, merge = build.block(I64, I64, I64), build.block(I64), build.block(I64, I64, I64)
    has_left, has_both, take_left, take_right = (build.block() for _ in range(4))
    put, next_run, next_pass, done = build.block(I64, I64, I64), build.block(), build.block(), build.block()
    build.jump(each_pass(build.const(8), build.const(0), size))

    width, source, destination = build.enter(each_pass)
    build.jump(each_run(build.const(0)))

    (start,) = build.enter(each_run)
    first = source + start
    middle = first + width
    end = middle + width
    following = start + (width << 1)
    limit = destination + following
    build.jump(merge(first, middle, destination + start))

    left, right, out = build.enter(merge)
    build.branch(left, "lo", middle, has_left(), take_right())
    build.enter(has_left)
    build.branch(right, "lo", end, has_both(), take_left())
    build.enter(has_both)
    build.branch(build.load(I64, 0, left), "ls", build.load(I64, 0, right), take_left(), take_right())
    build.enter(take_left)
    build.jump(put(build.load(I64, 0, left), left + 8, right))
    build.enter(take_right)
    build.jump(put(build.load(I64, 0, right), left, right + 8))

    word, left, right = build.enter(put)
    build.store(word, 0, out)
    out += 8
    build.branch(out, "lo", limit, merge(left, right, out), next_run())

    build.enter(next_run)
    build.branch(following, "lo", size, each_run(following), next_pass())
    build.enter(next_pass)
    width <<= 1
    build.branch(width, "lo", size, each_pass(width, destination, source), done())
    build.enter(done)
    build.ret()

    words = struct.Struct(f"<{_COUNT}Q")
    return Kernel(build.finish(), Input((words.size,)), 0, words.pack(*sorted(words.unpack_from(INITIAL_BUFFER))))
