"""The Keccak-f[1600] permutation (FIPS 202) as a loop of 24 rounds, which makes the SHA3-256 of a short message."""

import hashlib
import struct
from functools import reduce
from operator import xor

from regfuzz.allocator.ir.builder import Builder, Ref
from regfuzz.allocator.ir.interpreter import Input
from regfuzz.allocator.ir.types import I64
from regfuzz.fuzz.kernels.kernel import Kernel

_ROUNDS = 24
_RATE = 136
_CONSTANTS = 200


def _round_constants() -> list[int]:
    constants = [0] * _ROUNDS
    shift_register = 1
    for step in range(7 * _ROUNDS):
        constants[step // 7] |= (shift_register & 1) << 2 ** (step % 7) - 1
        shift_register = shift_register << 1 ^ (shift_register >> 7) * 0x171
    return constants


def _round(build: Builder, lanes: list[Ref]) -> list[Ref]:
    """Theta, rho, pi and chi. Lane (x, y) is number x + 5y."""
    parities = [reduce(xor, lanes[x::5]) for x in range(5)]
    effects = [parities[x - 1] ^ parities[(x + 1) % 5].rotr(63) for x in range(5)]
    origins = {0: (0, 0)}  # by lane: the lane that moves there, and how far it turns to the right
    x, y = 1, 0
    for step in range(1, 25):
        origins[y + 5 * ((2 * x + 3 * y) % 5)] = x + 5 * y, -step * (step + 1) // 2 % 64
        x, y = y, (2 * x + 3 * y) % 5
    mixed = []
    for first in range(0, 25, 5):
        row = []
        for origin, turn in [origins[first + x] for x in range(5)]:
            lane = lanes[origin] ^ effects[origin % 5]
            row.append(lane.rotr(turn) if turn else lane)
        mixed += [row[x] ^ build.op("andn", row[(x + 2) % 5], row[(x + 1) % 5]) for x in range(5)]
    return mixed


def keccak(message: bytes = b"abc") -> Kernel:
    """Hashes a message of at most 134 bytes."""
    build = Builder()
    rounds, done = build.block(*[I64] * 26), build.block()
    build.jump(rounds(build.const(0), *[build.load(I64, 8 * number) for number in range(25)]))

    offset, *lanes = build.enter(rounds)
    lanes = _round(build, lanes)
    lanes[0] ^= build.load(I64, _CONSTANTS, offset)
    offset += 8
    build.branch(offset, "lo", 8 * _ROUNDS, rounds(offset, *lanes), done())

    build.enter(done)
    for number, lane in enumerate(lanes):
        build.store(lane, 8 * number)
    build.ret()

    state = ((message + b"\x06").ljust(_RATE - 1, b"\0") + b"\x80").ljust(_CONSTANTS, b"\0")
    memory = state + struct.pack(f"<{_ROUNDS}Q", *_round_constants())
    return Kernel(build.finish(), Input((), ((0, memory),)), 0, hashlib.sha3_256(message).digest())
