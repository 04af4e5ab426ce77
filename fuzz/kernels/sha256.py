"""One SHA-256 compression (FIPS 180-4), fully unrolled. The buffer holds the state, then the block, as words."""

import hashlib
import struct
from bisect import bisect_right

from regfuzz.allocator.ir.builder import Builder
from regfuzz.allocator.ir.interpreter import Input
from regfuzz.allocator.ir.types import I32
from regfuzz.fuzz.kernels.kernel import Kernel

_BLOCK = 32


def _fractions_of_roots(degree: int, count: int) -> list[int]:
    """The first 32 bits after the point of the roots of the first primes."""
    primes = [n for n in range(2, 312) if all(n % divisor for divisor in range(2, n))][:count]
    return [(bisect_right(range(2**37), p << 32 * degree, key=lambda n: n**degree) - 1) % 2**32 for p in primes]


def sha256(message: bytes = b"abc") -> Kernel:
    """Hashes a message of at most 55 bytes."""
    build = Builder()
    state = [build.load(I32, 4 * number) for number in range(8)]
    a, b, c, d, e, f, g, h = state
    words = []
    for number, constant in enumerate(_fractions_of_roots(3, 64)):
        if number < 16:
            words.append(build.load(I32, _BLOCK + 4 * number))
        else:
            old, recent = words[number - 15], words[number - 2]
            word = words[number - 16] + (old.rotr(7) ^ old.rotr(18) ^ old >> 3) + words[number - 7]
            words.append(word + (recent.rotr(17) ^ recent.rotr(19) ^ recent >> 10))
        mixed = words[number] + build.const(constant, I32) + h + (e.rotr(6) ^ e.rotr(11) ^ e.rotr(25))
        mixed += e & f ^ build.op("andn", g, e)
        first = mixed + (a.rotr(2) ^ a.rotr(13) ^ a.rotr(22)) + (a & (b | c) | b & c)
        a, b, c, d, e, f, g, h = first, a, b, c, d + mixed, e, f, g
    for number, (before, after) in enumerate(zip(state, (a, b, c, d, e, f, g, h), strict=True)):
        build.store(before + after, 4 * number)
    build.ret()

    block = (message + b"\x80").ljust(56, b"\0") + (8 * len(message)).to_bytes(8, "big")
    memory = struct.pack("<24I", *_fractions_of_roots(2, 8), *struct.unpack(">16I", block))
    digest = struct.pack("<8I", *struct.unpack(">8I", hashlib.sha256(message).digest()))
    return Kernel(build.finish(), Input((), ((0, memory),)), 0, digest)
