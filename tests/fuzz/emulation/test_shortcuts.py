"""Each short cut of the assembler and the emulator against the long way."""

import os
import random
import re

import pytest

from regfuzz.allocator.aarch64.listing import branch_of
from regfuzz.allocator.aarch64.lowering import lower
from regfuzz.allocator.linear_scan import allocate
from regfuzz.allocator.machine.description import Machine
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.decoding import SP, decode
from regfuzz.fuzz.emulation.emulator import Image, thread_emulator
from regfuzz.fuzz.emulation.encoding import encode, encode_branch, keystone_words
from regfuzz.fuzz.emulation.layout import CODE
from regfuzz.fuzz.emulation.screen import screen
from regfuzz.fuzz.finding import Found
from regfuzz.strategies.programs.decoder import TAPE_BYTES, Request, decode_case

TRAPS = [
    "ldp x1, x2, [sp, #16]",
    "ldr x1, [x2, #8]!",
    "ldr x1, [x2], #8",
    "stp x1, x2, [x3, #16]!",
    "stxr w1, x2, [x3]",
    "mul v1.8h, v2.8h, v3.h[1]",
    "ld1 {v1.16b, v2.16b}, [x3]",
    "mov v1.16b, v2.16b",
    "ror w1, w2, #3",
    "mov x1, sp",
]


def test_filled_in_registers_give_what_keystone_gives():
    rng = random.Random(0)
    lines = set()
    for seed in range(60):
        case = decode_case(random.Random(seed).randbytes(TAPE_BYTES), Request(size=60), run_inputs=False)
        lines.update(lower(case.function, case.machine, allocate(case.function, case.machine)).listing)
    lines = rng.sample(sorted(line for line in lines if line[0] != "." and not branch_of(line)), 1500) + TRAPS * 40
    numbers = ["0", "1", "1", "2", "15", "16", "29", "30", "31", "32", "01"]
    lines += [re.sub(r"(?<=\b[xwqvd])\d+", lambda _: rng.choice(numbers), line) for line in lines]
    for start in range(0, len(lines), 20):
        batch = lines[start : start + 20]
        assert encode(batch) == [keystone_words([line])[0] for line in batch]


def test_a_branch_gets_its_register():
    for head in "cbz w7,", "tbnz x30, #63,", "tbz w19, #3,", "adr x12,", "b.ne", "bl", "cbz x31,", "tbz w1, #32,":
        assert [encode_branch(head)] == keystone_words([f"{head} #0"])


def test_the_screen_lets_no_breach_through():
    rng = random.Random(0)
    breaches = 0
    for _ in range(6000):
        word = rng.getrandbits(32)
        for shift in rng.sample([0, 5, 10, 16], 2):
            word = word & ~(31 << shift) | rng.choice([18, 31]) << shift
        # The emulated processor has neither SVE nor SME.
        if word >> 25 & 15 < 4 or (instruction := decode(word)) is None:
            continue
        suspicions = screen(word.to_bytes(4, "little"), 1 << 18)
        assert bool(suspicions.reserved_writers) == (18 in instruction.writes), instruction.text
        if SP in instruction.mentions and not suspicions.stack:
            if SP in instruction.writes:
                assert instruction.step % 16 == 0, instruction.text
            else:
                assert instruction.base == SP, instruction.text
                assert instruction.displacement is not None or "uxtw" in instruction.text, instruction.text
                assert (instruction.displacement or 0) >= 0, instruction.text
        breaches += suspicions.stack
    assert breaches > 100


def test_the_screen_sees_past_padding():
    assert screen(assemble(["nop", ".skip 20000", "mov x18, x1", ".skip 9000"]), 1 << 18).reserved_writers


def run(*lines):
    with thread_emulator().loaded(Image(assemble(list(lines))), Machine()) as emulator:
        return emulator.run({}, limit=5000).register(0)


def test_neither_engine_runs_old_code():
    hooked = "mov x1, sp"
    for number, first in enumerate(["nop", hooked, hooked, "nop", "nop", hooked]):
        assert run(first, *["nop"] * (2000 * (number % 2)), f"mov x0, #{number}", "ret") == number


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_has_its_own_memory_and_watchdog():
    with thread_emulator().loaded(Image(assemble(["mov x0, #7", "ret"])), Machine()) as emulator:
        emulator.run({}, limit=1000)
        if (child := os.fork()) == 0:
            try:
                run(".again:", "b .again")
            except Found as found:
                os._exit(found.finding.kind != "endless-loop")
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0
        assert emulator.read_memory(CODE, 4) == keystone_words(["mov x0, #7"])[0]
