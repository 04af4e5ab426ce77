import re

import pytest

from regfuzz.allocator.aarch64.lowering import lower
from regfuzz.allocator.aarch64.relaxation import relax
from regfuzz.allocator.linear_scan import allocate
from regfuzz.allocator.source import significant_lines
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.emulator import Image
from regfuzz.fuzz.emulation.layout import CALLEE_SYMBOLS
from regfuzz.fuzz.emulation.screen import screen
from regfuzz.fuzz.oracles.emulation import check_code
from regfuzz.fuzz.programs.family import PROGRAMS


def lowered(text):
    """The listing, once it has run correctly."""
    case = PROGRAMS.read(significant_lines(text))
    allocation = allocate(case.function, case.machine)
    listing, frame_bytes = lower(case.function, case.machine, allocation)
    code = assemble(listing, CALLEE_SYMBOLS)
    check_code(Image(code, 0, frame_bytes), case)
    assert assemble(lower(case.function, case.machine, allocation, marked=True).listing, CALLEE_SYMBOLS) == code
    assert not screen(code, case.machine.reserved).stack, "our own code should need no hook on each access"
    return "\n".join(listing)


@pytest.mark.parametrize("scratch", ["none", "x16", "x22 q31"])
@pytest.mark.parametrize("locals", [0, 16352, 32752, 65504, 70_000, 8 << 20])
def test_slots_at_any_distance_leave_the_flags_alone(scratch, locals):
    listing = lowered(f"""
        machine int x0-x2 vector q0-q2 scratch {scratch} arguments x0 q0
        function -> i64
        locals {locals}
        block0(a: i64, b: v128, c: i32, d: f64):
          cmpi.i64 a, 5
          integers = spread.i64 a, 8
          vectors = spread.v128 b, 8
          e = gather.i64 integers
          f = gather.v128 vectors
          g = select.i64 lo, e, a
          call ext0, f, c, d
          return g
        input 4, 0x123456789abcdef00112233445566778, 7, 0.5
        input 6, 1, 2, 3
    """)
    assert ("uxtw]" in listing) == (locals > 0) or locals == 16352
    if locals > 32768:
        borrowed = re.search(r"str (x\d+), \[sp, #\d+\]\n(mov.*\n)+str .*uxtw\]\nldr \1,", listing)
        assert bool(borrowed) == (scratch == "none")


@pytest.mark.parametrize(("branch", "reach"), [("tbz.i64 a, 0,", 8192), ("cbz.i64 a,", 262144), ("branch eq,", 262144)])
def test_a_branch_is_relaxed_only_when_it_has_to_be(branch, reach):
    relaxed = [
        ".near"
        in lowered(f"""
            function -> i64
            block0(a: i64):
              cmpi.i64 a, 0
              {branch} far, near
            near:
              pad {words}
              b = not.i64 a
              return b
            far:
              return a
            input 0
            input 1
        """)
        for words in range(reach - 8, reach - 2)
    ]
    assert relaxed == sorted(relaxed)
    assert set(relaxed) == {False, True}


def test_one_relaxed_branch_can_push_another_out_of_range():
    listing = ["tbz x0, #0, .a", "tbz x0, #1, .b", f".skip {32768 - 12}", ".a:", "nop", "nop", ".b:"]
    relaxed = relax(listing)
    assert sum(line.startswith("tbnz") for line in relaxed) == 2
    assemble(relaxed)


@pytest.mark.parametrize("call", ["tail_call ext3", "tail_call_indirect p"])
@pytest.mark.parametrize(("parameters", "arguments", "jumps"), [(2, 2, True), (12, 11, True), (2, 11, False)])
def test_a_tail_call_jumps_if_its_stack_arguments_fit(call, parameters, arguments, jumps):
    listing = lowered(f"""
        machine int x0 x19
        function -> i64
        block0({", ".join(f"v{n}: i64" for n in range(parameters))}):
          p = callee ext3
          call ext0
          {call}, {", ".join(f"v{(-1 - n) % parameters}" for n in range(arguments))}
    """)
    assert listing.endswith(("b ext3", "br x17") if jumps else "ret")
