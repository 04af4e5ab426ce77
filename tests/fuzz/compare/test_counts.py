import pytest

from regfuzz.allocator.ir.builder import Builder
from regfuzz.allocator.ir.interpreter import Input
from regfuzz.allocator.ir.types import I64
from regfuzz.allocator.machine.description import Machine
from regfuzz.fuzz.compare.counts import Counts, Meter
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.emulator import Image
from regfuzz.fuzz.emulation.layout import CALLEE_SYMBOLS
from regfuzz.fuzz.finding import Found
from regfuzz.strategies.programs.case import Case


def measured(lines, *, calls=False, inputs=1):
    """The code must return its argument."""
    build = Builder(I64, result=I64)
    if calls:
        build.emit("call", 0)
    build.ret(*build.parameters)
    case = Case(build.finish(), Machine(), (Input((7,)),) * inputs)
    return Meter().measure(Image(assemble(lines, CALLEE_SYMBOLS)), case)


def test_a_loop_counts_each_round_and_each_input():
    rounds = [".again:", "str x0, [sp, #8]", "ldr x2, [sp, #8]", "mov x0, x2", "sub x1, x1, #1", "cbnz x1, .again"]
    lines = ["sub sp, sp, #32", "mov x1, #3", *rounds, "add sp, sp, #32", "ret"]
    assert measured(lines, inputs=2) == Counts(reloads=6, spills=6, moves=6, instructions=38, frame_bytes=32)


def test_saves_and_the_callee_are_not_spill_code():
    lines = ["stp x19, x30, [sp, #-32]!", "mov x19, x0", "str x19, [sp, #16]", "bl ext0", "ldr x0, [sp, #16]"]
    lines += "ldp x19, x30, [sp], #32", "ret"
    assert measured(lines, calls=True) == Counts(reloads=1, spills=1, moves=1, saves=2, instructions=7, frame_bytes=32)


def test_pairs_and_far_slots_count_but_the_buffer_does_not():
    lines = ["sub sp, sp, #4096", "add x16, sp, #2048", "stp x0, x1, [x16]", "ldp x2, x3, [x16]"]
    lines += "mov x4, #0x10000000", "ldr x4, [x4]", "add sp, sp, #4096", "ret"
    assert measured(lines) == Counts(reloads=2, spills=2, instructions=8, frame_bytes=4096)


def test_only_copies_between_two_registers_of_one_class_are_moves():
    moves = ["mov w1, w0", "mov x1, x10", "fmov d1, d2", "mov v1.16b, v2.16b"]
    others = ["mov x1, x1", "mov x1, #5", "fmov d1, x0", "mov x1, v2.d[1]", "mov v1.d[1], v2.d[0]"]
    assert measured([*moves, *others, "ret"]).moves == len(moves)


def test_wrong_code_gets_no_figures():
    with pytest.raises(Found, match="wrong-result"):
        measured(["add x0, x0, #1", "ret"])
