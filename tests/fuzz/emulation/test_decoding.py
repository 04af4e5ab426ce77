import os
import random

import pytest
import unicorn
from unicorn import arm64_const

from regfuzz.allocator.machine.locations import Q0, parse_location
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.decoding import SP, decode

CODE, DATA, DATA_BYTES = 0x10_0000, 0, 0x8000
REGISTERS = [
    *(getattr(arm64_const, f"UC_ARM64_REG_X{number}") for number in range(31)),
    arm64_const.UC_ARM64_REG_SP,
    *(getattr(arm64_const, f"UC_ARM64_REG_Q{number}") for number in range(32)),
]
ALIASES = {
    "cmp x1, x2": ("x1 x2", ""),
    "cmn w1, #3": ("x1", ""),
    "tst x1, #1": ("x1", ""),
    "ccmp x1, x2, #0, eq": ("x1 x2", ""),
    "lsl x1, x2, #3": ("x2", "x1"),
    "ubfx x1, x2, #3, #4": ("x2", "x1"),
    "sxtw x1, w2": ("x2", "x1"),
    "neg x1, x2": ("x2", "x1"),
    "cset x1, eq": ("", "x1"),
    "movz x1, #5": ("", "x1"),
    "movk x1, #5": ("x1", "x1"),
    "bfi x1, x2, #3, #4": ("x1 x2", "x1"),
    "mov v1.d[1], x2": ("q1 x2", "q1"),
    "mov x1, v2.d[1]": ("q2", "x1"),
    "mla v1.4s, v2.4s, v3.4s": ("q1 q2 q3", "q1"),
    "orr v1.4s, #1": ("q1", "q1"),
    "ldp x1, x2, [x3], #16": ("x3", "x1 x2 x3"),
    "str q1, [x2, x3]": ("q1 x2 x3", ""),
    "ld1 {v1.s}[1], [x2]": ("q1 x2", "q1"),
}


def word_of(line):
    return int.from_bytes(assemble([line]), "little")


@pytest.mark.parametrize("line", ALIASES)
def test_aliases_have_the_right_sets(line):
    reads, writes = ({parse_location(name) for name in names.split()} for names in ALIASES[line])
    decoded = decode(word_of(line))
    assert (decoded.reads, decoded.writes) == (reads, writes)


def test_branches_give_their_distance():
    code = assemble([".back:", "cbz x1, .on", "tbnz x2, #40, .back", "b.ne .back", "b .on", ".on:", "ret"])
    assert [decode(word).target for word in memoryview(code).cast("I")] == [16, -4, -8, 4, None]


def test_steps_of_the_stack_pointer():
    lines = ["str x1, [sp, #-16]!", "ldr x1, [sp], #-32", "sub sp, sp, #1, lsl #12", "ldr x1, [sp, #8]", "mov sp, x1"]
    assert [decode(word_of(line)).step for line in lines] == [-16, -32, -4096, None, None]


class Executor:
    def __init__(self):
        self.engine = unicorn.Uc(unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM)
        self.engine.mem_map(CODE, 0x1000)
        self.engine.mem_map(DATA, DATA_BYTES)
        self.memory = random.Random(0).randbytes(DATA_BYTES)

    def load(self, word):
        # Without clrex, an earlier exclusive load would let just one of two runs store.
        self.engine.mem_write(CODE, assemble(["clrex"]) + word.to_bytes(4, "little"))
        self.engine.ctl_remove_cache(CODE, CODE + 12)

    def run(self, before, watched):
        self.engine.mem_write(DATA, self.memory)
        self.engine.reg_write(arm64_const.UC_ARM64_REG_NZCV, 0x6000_0000)
        for register in watched:
            self.engine.reg_write(REGISTERS[register], before[register])
        self.engine.emu_start(CODE, CODE + 8)
        after = {register: self.engine.reg_read(REGISTERS[register]) for register in watched}
        return after, self.engine.reg_read(arm64_const.UC_ARM64_REG_NZCV), self.engine.mem_read(DATA, DATA_BYTES)


def test_the_sets_agree_with_unicorn():
    """Nothing outside `writes` changes, and nothing outside `reads` matters, for random words of every group."""
    chance, executor = random.Random(1), Executor()
    wanted = int(os.environ.get("REGFUZZ_DECODED_WORDS", "1500"))
    words = [word_of(line) for line in ALIASES]
    mnemonics = set()
    checked = 0
    while checked < wanted:
        group = chance.choice([0b1000, 0b1001, 0b0101, 0b1101, 0b0111, 0b0111, 0b1111, 0b0100, 0b0110, 0b1100, 0b1110])
        word = words.pop() if words else chance.getrandbits(32) & ~(15 << 25) | group << 25
        decoded = decode(word)
        if decoded is None:
            continue
        fields = {word >> shift & 31 for shift in (0, 5, 10, 16)}
        watched = decoded.mentions | fields | {Q0 + (field + n) % 32 for field in fields for n in range(4)}

        def value(register, in_memory=decoded.base is not None):
            if register <= SP and in_memory:
                return 0x400 + 16 * chance.randrange(32)
            return chance.getrandbits(64 if register <= SP else 128)

        first = {register: value(register) for register in watched}
        second = {register: first[register] if register in decoded.reads else value(register) for register in watched}
        executor.load(word)
        try:
            (one, *effects), (other, *other_effects) = executor.run(first, watched), executor.run(second, watched)
        except unicorn.UcError:  # an extension that it lacks, or an address outside the data
            continue
        assert {register for register in watched if one[register] != first[register]} <= decoded.writes, decoded
        assert all(one[register] == other[register] for register in decoded.writes), decoded
        assert effects == other_effects, decoded
        mnemonics.add(decoded.mnemonic)
        checked += 1
    assert len(mnemonics) > 150
