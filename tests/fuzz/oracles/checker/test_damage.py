"""The checker under fire: it must reject with a finding, or the damaged allocation must still run correctly."""

import os
import random
from collections import Counter
from itertools import takewhile

from regfuzz.allocator.aarch64.lowering import lower
from regfuzz.allocator.allocation import Allocation, Move, Remake, Slot
from regfuzz.allocator.ir.types import Type
from regfuzz.allocator.linear_scan import allocate
from regfuzz.allocator.machine.locations import INCOMING, OUTGOING, SLOTS
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.emulator import Image
from regfuzz.fuzz.emulation.layout import CALLEE_SYMBOLS
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.oracles.checker import check_allocation
from regfuzz.fuzz.oracles.emulation import check_code
from regfuzz.strategies.programs.decoder import TAPE_BYTES, Request, decode_case

PROGRAMS = int(os.environ.get("REGFUZZ_DAMAGED_PROGRAMS", "200"))


class Damage:
    """Each method whose name starts with `do_` is one way to damage an allocation."""

    def __init__(self, case, allocation, rng):
        self.case, self.rng, self.slots = case, rng, list(allocation.slots)
        self.blocks = [
            [p._make([*map(list, p[:4]), [list(edits) for edits in p.edges]]) for p in block]
            for block in allocation.blocks
        ]
        self.placements = [placement for block in self.blocks for placement in block]
        self.sequences = [edits for p in self.placements for edits in (p.before, *p.edges)]
        self.filled = [edits for edits in self.sequences if edits] or [[Move(0, 0, Type.I64)]]

    def location(self, like=None):
        rng, machine = self.rng, self.case.machine
        slots = range(SLOTS, SLOTS + len(self.slots) + 1)
        if like is not None and rng.random() < 0.6:
            return rng.choice(slots if like >= INCOMING else machine.order[like >= 32])
        arguments = [base + word for base in (INCOMING, OUTGOING) for word in range(5)]
        odd = (-1, 30, 31, OUTGOING - 1, SLOTS - 1, 10**9)
        return rng.choice(rng.choice([*machine.order, machine.scratch or odd, range(64), slots, arguments, odd]))

    def edit(self):
        edits = self.rng.choice(self.filled)
        return edits, self.rng.randrange(len(edits))

    def insert(self, *new):
        edits = self.rng.choice(self.rng.choice([self.sequences, self.filled]))
        at = self.rng.randint(0, len(edits))
        edits[at:at] = new

    def do_drop(self):
        edits, at = self.edit()
        del edits[at]

    def do_reorder(self):
        self.rng.shuffle(self.edit()[0])

    def do_displace(self):
        edits, at = self.edit()
        self.insert(edits.pop(at))

    def do_repeat(self):
        edits, at = self.edit()
        self.insert(edits[at])

    def do_alter(self):
        edits, at = self.edit()
        field = self.rng.choice(edits[at]._fields)
        value = getattr(edits[at], field)
        new = self.rng.choice(list(Type)) if field == "type" else value + self.rng.randint(-9, 9)
        edits[at] = edits[at]._replace(**{field: new if field in ("type", "value") else self.location(value)})

    def do_add_move(self):
        self.insert(Move(self.location(), self.location(), Type(self.rng.randrange(5))))

    def do_add_remake(self):
        self.insert(Remake(self.location(), self.rng.randrange(len(self.case.function.types))))

    def do_detour(self):
        """A move goes by way of another place, which it may have reached in an earlier group of moves."""
        edits, at = self.edit()
        if isinstance(move := edits[at], Move):
            stop = self.location()
            edits[at] = move._replace(source=stop)
            earlier = list(takewhile(lambda sequence: sequence is not edits, self.sequences))[-3:]
            if earlier and self.rng.random() < 0.5:
                self.rng.choice(earlier).append(move._replace(destination=stop))
            else:
                edits.insert(self.rng.randint(0, at), move._replace(destination=stop))

    def do_relocate(self):
        if locations := self.rng.choice(self.rng.choice(self.placements)[1:4]):
            at = self.rng.randrange(len(locations))
            locations[at] = self.location(locations[at])

    def do_rename(self):
        """One register for another, all through a stretch of the code."""
        old = self.rng.choice(self.case.machine.integers + self.case.machine.vectors)
        swap = {old: self.location(old)}
        start = self.rng.randrange(len(self.placements))
        for placement in self.placements[start : start + self.rng.choice([2, 5, 1000])]:
            for locations in placement[1:4]:
                locations[:] = [swap.get(location, location) for location in locations]
            for edits in (placement.before, *placement.edges):
                for at, edit in enumerate(edits):
                    ends = 2 if isinstance(edit, Move) else 1
                    edits[at] = edit._make([*(swap.get(end, end) for end in edit[:ends]), *edit[ends:]])

    def do_change_slot(self):
        if self.slots:
            at, other = self.rng.randrange(len(self.slots)), self.rng.choice(self.slots)
            offset = other.offset + self.rng.choice([0, 0, 4, 8, -8, 16, 1, 40_000, 1 << 30])
            self.slots[at] = Slot(offset, self.rng.choice([self.slots[at].size] * 4 + [0, 4, 8, 16]))

    def do_reshape(self):
        placement = self.rng.choice(self.placements)
        part = self.rng.choice([*placement[1:], self.slots, self.blocks, self.rng.choice(self.blocks)])
        part[:] = part[:-1] if self.rng.random() < 0.5 else part + part[-1:]

    def do_swap_edges(self):
        self.rng.choice(self.blocks)[-1].edges.reverse()


WAYS = [name for name in vars(Damage) if name.startswith("do_")]


def test_whatever_the_checker_accepts_runs_correctly():
    accepted, rejected, causes = Counter(), Counter(), set()
    for seed in range(PROGRAMS):
        rng = random.Random(seed)
        case = decode_case(rng.randbytes(TAPE_BYTES), Request(size=rng.choice([10, 25, 50])))
        function, machine = case.function, case.machine
        correct = allocate(function, machine)
        for way in WAYS * 2:
            damage = Damage(case, correct, rng)
            getattr(damage, way)()
            allocation = Allocation(damage.blocks, damage.slots)
            try:
                check_allocation(function, machine, allocation)
            except Found as found:
                rejected[way] += 1
                causes.add(found.finding.identity)
                continue
            accepted[way] += 1
            listing, frame_bytes = lower(function, machine, allocation)
            check_code(Image(assemble(listing, CALLEE_SYMBOLS), 0, frame_bytes), case)
    assert set(accepted) == set(rejected) == set(WAYS)
    assert len(causes) >= 25
