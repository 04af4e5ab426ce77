"""Every small set of parallel copies, played out on bytes."""

import itertools

import pytest

from regfuzz.allocator.allocation import Remake
from regfuzz.allocator.common.parallel_moves import MoveResolver
from regfuzz.allocator.common.slots import SpillArea
from regfuzz.allocator.ir.types import BYTES, F64, I32, I64, REGISTER_CLASS, V128
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import INCOMING, Q0, SLOTS, mask_of

S0, S1, S2, CONSTANT = SLOTS, SLOTS + 1, SLOTS + 2, ~7
MACHINES = {
    "no free register": Machine((0, 1), (Q0, Q0 + 1), ()),
    "scratch": Machine((0, 1), (Q0, Q0 + 1), (16, Q0 + 31)),
    "a spare register": Machine((0, 1, 19), (Q0, Q0 + 1, Q0 + 2), ()),
}


def check(machine, copies, kept):
    area = SpillArea()
    for _ in range(3):
        area.add(16)
    written = {}

    def content(location, size):
        return written.get(location, [(location, byte) for byte in range(16)])[:size]

    expected = {destination: content(source, BYTES[type]) for destination, source, type in copies}
    expected |= {register: content(register, 16 if register >= Q0 else 8) for register in kept}
    for edit in MoveResolver(machine, area).resolve(copies, mask_of(kept)):
        source, size = (~edit.value, 16) if isinstance(edit, Remake) else (edit.source, BYTES[edit.type])
        registers = [end for end in (edit.destination, source) if 0 <= end < INCOMING]
        assert registers
        assert all((machine.allocatable | machine.scratch_mask) >> register & 1 for register in registers)
        assert isinstance(edit, Remake) or {r // Q0 for r in registers} == {REGISTER_CLASS[edit.type]}
        written[edit.destination] = content(source, size) + [None] * (16 - size)
    for location, wanted in expected.items():
        assert content(location, len(wanted)) == wanted, (copies, kept)
    assert all(location < SLOTS or location in expected or location > S2 for location in written)


def assignments(places, extra=()):
    """Each place gets nothing, or a copy from any place."""
    for sources in itertools.product([None, *places, *extra], repeat=len(places)):
        yield [(place, source) for place, source in zip(places, sources, strict=True) if source is not None]


@pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)
@pytest.mark.parametrize(("first", "type"), [(0, I64), (Q0, V128)])
def test_two_registers_two_slots_and_a_constant(machine, first, type):
    for pairs in assignments([first, first + 1, S0, S1], [CONSTANT]):
        untouched = [register for register in (first, first + 1) if register not in dict(pairs)]
        for count in range(len(untouched) + 1):
            for kept in itertools.combinations(untouched, count):
                check(machine, [(*pair, type) for pair in pairs], kept)


@pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)
def test_mixed_classes_and_widths_through_shared_slots(machine):
    """A slot may give up an integer and receive a vector."""
    places = [0, Q0, S0, S1, S2]
    for types in itertools.product([I32, I64], [F64, V128]):
        holds = dict(zip(places, [*types, *types, I64], strict=True))
        for sources in itertools.permutations(places):
            copies = [(place, source, holds[source]) for place, source in zip(places, sources, strict=True)]
            copies = [copy for copy in copies if copy[0] >= SLOTS or copy[0] // Q0 == REGISTER_CLASS[copy[2]]]
            check(
                machine, copies, [register for register in (0, 1, Q0, Q0 + 1) if register not in [c[0] for c in copies]]
            )


def test_a_cycle_of_registers_takes_one_move_more_than_its_length():
    machine = Machine(tuple(range(6)))
    copies = [(register, (register + 1) % 5, I64) for register in range(5)]
    check(machine, copies, [5])
    assert len(MoveResolver(machine, SpillArea()).resolve(copies, 0)) == 6
