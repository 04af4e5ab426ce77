import random
import re

import pytest

from regfuzz.allocator.ir.parser import parse_function
from regfuzz.allocator.linear_scan import allocate
from regfuzz.allocator.machine.convention import Convention
from regfuzz.allocator.machine.demands import MachineTooSmall, require_fit, smallest_machine
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import Q0
from regfuzz.allocator.machine.text import format_machine, read_machine
from regfuzz.allocator.source import InputError, Line
from regfuzz.fuzz.oracles.checker import check_allocation
from regfuzz.strategies.programs.decoder import TAPE_BYTES, Request, decode_case
from regfuzz.strategies.programs.machines import decode_machine


def read(text):
    return read_machine(Line("m.txt", 3, text))


def drawn(seed, *counts):
    return decode_machine(iter(random.Random(seed).randbytes(8)).__next__, *counts)


def test_text_round_trip():
    own = Convention((3, 1), (Q0 + 2,), 5, Q0 + 1, 1 << 20 | 1 << Q0 + 31, 16, 128)
    for machine in Machine(), Machine(convention=own), *(drawn(n, 1 + n % 31, n % 33) for n in range(200)):
        assert read(format_machine(machine)) == machine


def test_what_is_left_out_is_the_default_less_what_has_another_role():
    assert read("machine") == Machine()
    assert read("MACHINE int X16, x18\tvector v3") == Machine((16, 18), (Q0 + 3,), (17,), 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x0", "expected one of int, vector"),
        ("int x0 int x1", "'int' is given twice"),
        ("int x31", "'x31' is not a location"),
        ("int x3-x1", "is not a register, or a range"),
        ("int slot0", "is not a register, or a range"),
        ("int q0 vector q1", "q0 is not an integer register"),
        ("int x9 scratch x9", "x9 is listed twice"),
        ("scratch x0", "x0 passes arguments"),
        ("callee-saved x16", "x16 is overwritten by every call"),
        ("convention fast", "'fast' is not a convention"),
        ("red-zone 8", "a multiple of 16"),
    ],
)
def test_a_bad_machine_is_explained(text, cause):
    with pytest.raises(InputError, match=rf"^m\.txt:3: .*{re.escape(cause)}"):
        read(f"machine {text}")


@pytest.mark.parametrize("count", range(2, 33))
def test_with_registers(count):
    machine = Machine.with_registers(count)
    assert (len(machine.integers), len(machine.vectors)) == (min(count, 26), count)


def test_a_run_of_vector_registers_may_wrap_around():
    assert read("machine vector q31 q0 q1 q5 q6").runs(3) == [Q0 + 31]


@pytest.mark.parametrize(
    ("instruction", "machine", "message"),
    [
        (
            "r = madd.i64 a, b, c",
            "int x0 x1",
            "madd.i64 in block0 needs 3 integer registers at once, but the machine has 2",
        ),
        ("r = tbl2 q, q, q", "vector q0 q2 q4 q6", "tbl2 in block0 needs 2 consecutive vector registers"),
        ("r = bswap a", "reserved x20", "bswap in block0 needs x20, which the machine keeps for itself"),
        ("call ext0, q", "vector none", "the function needs 1 vector registers"),
    ],
)
def test_a_machine_that_is_too_small(instruction, machine, message):
    function = parse_function(f"function\nblock0(a: i64, b: i64, c: i64, q: v128):\n{instruction}\nreturn")
    with pytest.raises(MachineTooSmall, match=message):
        require_fit(function, read(f"machine {machine}"))


def test_the_smallest_machine_suffices_and_one_register_less_is_refused():
    for seed in range(200):
        function = decode_case(random.Random(seed).randbytes(TAPE_BYTES), Request(size=4 + seed % 20)).function
        demand = smallest_machine(function)
        machine = drawn(seed, 0, 0, demand)
        assert (len(machine.integers), len(machine.vectors)) == demand[:2]
        check_allocation(function, machine, allocate(function, machine))
        if demand.integers > 1:
            with pytest.raises(MachineTooSmall):
                allocate(function, Machine(machine.integers[1:], machine.vectors, machine.scratch, machine.reserved))
