"""What we say that an instruction can hold, against what Keystone accepts."""

import random

import pytest

from regfuzz.allocator.aarch64.immediates import (
    add_offset,
    fits_add,
    fits_logical,
    fits_offset,
    move_immediate,
)
from regfuzz.allocator.ir.types import I64
from regfuzz.allocator.machine.description import Machine
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.emulator import Image, thread_emulator
from regfuzz.fuzz.emulation.encoding import keystone_words
from regfuzz.strategies.programs.constants import EDGE_INTEGERS


def accepted(line):
    return keystone_words([line]) != [None]


def run(lines, x0=0):
    with thread_emulator().loaded(Image(assemble([*lines, "ret"]), 0, 0), Machine()) as emulator:
        return emulator.run({0: (I64, x0)}, limit=100).register(0)


def test_add():
    for value in {value % 2**31 for value in EDGE_INTEGERS}:
        assert fits_add(value) == accepted(f"add x0, x1, #{value:#x}"), value


@pytest.mark.parametrize(("register", "bits"), [("w", 32), ("x", 64)])
def test_logical(register, bits):
    rng = random.Random(0)
    values = {value % 2**bits for value in EDGE_INTEGERS}
    for _ in range(500):
        period = rng.choice([2, 4, 8, 16, 32, bits])
        ones = (1 << rng.randrange(period)) - 1 << rng.randrange(period)
        pattern = (ones | ones >> period) % 2**period * ((2**bits - 1) // (2**period - 1))
        values |= {pattern, pattern ^ 1 << rng.randrange(bits)}
    for value in values:
        assert fits_logical(value, bits) == accepted(f"and {register}0, {register}1, #{value:#x}"), hex(value)


@pytest.mark.parametrize(("register", "size"), [("w", 4), ("x", 8), ("q", 16)])
def test_offsets(register, size):
    for limit in -64 * size, -256, 0, 256, 64 * size, 4096 * size:
        for offset in range(limit - size, limit + size + 1):
            assert fits_offset(offset, size) == accepted(f"ldr {register}0, [sp, #{offset}]"), offset


@pytest.mark.parametrize(("register", "bits"), [("w0", 32), ("x0", 64)])
def test_a_constant_is_built(register, bits):
    for value in {value % 2**bits for value in (*EDGE_INTEGERS, 0x123456789ABCDEF0)}:
        assert run(move_immediate(register, value), 0x5A5A5A5A5A5A5A5A) == value


@pytest.mark.parametrize("offset", [0, 1, 4095, 4096, 4097, 2**24 - 1])
def test_an_offset_is_added(offset):
    assert run(add_offset("x0", "x0", offset), 2**30) == 2**30 + offset
    assert run([*add_offset("x1", "x0", -offset), "mov x0, x1"], 2**30) == 2**30 - offset
