from dataclasses import replace

import pytest

from regfuzz.allocator.allocation import Allocation, Move, Placement, Slot
from regfuzz.allocator.ir.function import Block, Edge, Function, Instruction
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.types import I64
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import parse_location
from regfuzz.fuzz.guidance.events import events_of, names_in, pairs_of

MACHINE = Machine()


def pairs(*edges, machine=MACHINE, locals=0):
    """Of a block that jumps to a loop, with moves such as `x1<x0` on the edge in and on the edge back."""
    jump = Block((), (Instruction(OPS["jump"], edges=(Edge(1),)),))
    moves = [[Move(*map(parse_location, move.split("<")), I64) for move in edge.split()] for edge in (*edges, "")]
    allocation = Allocation([[Placement(edges=[each])] for each in moves[:2]], [Slot(0, 8), Slot(8, 8)])
    return pairs_of(*events_of(Function((jump, jump), (), None, locals), machine, allocation))


@pytest.mark.parametrize(
    ("event", "with_it", "without_it"),
    [
        ("move cycle in registers", "x16<x0 x0<x1 x1<x16", "x16<x0 x0<x1 x2<x16"),
        ("move cycle through slots", "x16<slot0 slot0<x1 x1<x16", "slot0<x0 x0<x1 x1<slot0"),
        ("move from slot to slot", "x0<x1 x16<slot0 slot1<x16", "x0<x1 x16<slot0 slot1<x0"),
        ("split at a loop header", "slot0<x0", "x1<x0"),
        ("register saved and restored to make room for moves", "slot0<x0 x0<x1 x0<slot0", "slot0<x0 x0<x1 x2<slot0"),
    ],
)
def test_an_event_is_told_from_its_near_miss(event, with_it, without_it):
    assert event in names_in(pairs(with_it))
    assert event not in names_in(pairs(without_it))


def test_a_far_slot_needs_a_register_unless_an_integer_is_loaded():
    def far(moves, **options):
        return [name for name in names_in(pairs(moves, **options)) if name.startswith("far")]

    full = replace(MACHINE, scratch=())
    assert far("slot0<x0", locals=32_000, machine=full) == []
    assert far("slot0<x0", locals=33_008) == far("x0<slot0", locals=33_008, machine=full) == ["far slot"]
    assert far("slot0<x0", locals=33_008, machine=full) == ["far slot", "far slot with no free register"]


def test_events_pair_only_where_they_meet():
    apart, together = pairs("x1<x0", "slot0<x0 x2<slot1"), pairs("x1<x0", "slot0<x0 x2<slot1 x1<x0")
    assert names_in(apart) == names_in(together)
    assert together & ~apart
