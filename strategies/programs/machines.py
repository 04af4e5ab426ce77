"""Machines: how many registers and which, in what order, with or without scratch, under which convention."""

from typing import Final

from regfuzz.allocator.machine.convention import AAPCS64, CONVENTIONS, Convention
from regfuzz.allocator.machine.demands import Demand
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import Q0, Location, following, mask_of
from regfuzz.strategies.programs.constants import Draw

MIN_REGISTERS: Final = 2
MAX_REGISTERS: Final = 32

_COUNTS: Final = (2, 3, 4, 3, 4, 5, 6, 8, 2, 3, 4, 6, 8, 12, 18, 32)
_SCRATCH: Final = ((16, 17), (), (16,), (16, 17, Q0 + 31), (), (22,), (17, Q0 + 31), (9, Q0 + 15))
_RESERVED: Final = (1 << 18, 0, 1 << 18 | 1 << 29, 1 << 18 | 1 << 28)
_CONVENTIONS: Final = (*[AAPCS64] * 5, *CONVENTIONS.values())
_MANY: Final = 16
"""With this many registers conventions differ most, so AAPCS64 gets less of a lead."""


def register_count(draw: Draw) -> int:
    """Mostly few, because few registers reach the hard cases with short programs."""
    return _COUNTS[draw() % len(_COUNTS)]


def _choose(usable: list[Location], count: int, convention: Convention, draw: Draw) -> tuple[Location, ...]:
    style, turn = draw() % 4, draw()
    if style == 0:  # as a back end would: argument registers first, callee-saved ones last
        return tuple(sorted(usable, key=lambda register: convention.callee_saved >> register & 1)[:count])
    if style == 1:  # some that survive calls and some that do not
        kinds = [[r for r in usable if convention.callee_saved >> r & 1 == saved] for saved in (0, 1)]
        return tuple(sorted(usable, key=lambda r: kinds[convention.callee_saved >> r & 1].index(r))[:count])
    if style == 2:  # a run, which may wrap around
        start = turn % len(usable)
        return tuple((usable[start:] + usable[:start])[:count])
    return tuple(sorted(usable, key=lambda register: (register + 1) * (2 * turn + 3) * 40503 % 251)[:count])


def decode_machine(draw: Draw, integers: int, vectors: int, demand: Demand = Demand()) -> Machine:  # noqa: B008
    """A machine with that many allocatable registers, or all there are, and never less than the demand."""
    choice = draw()
    conventions = _CONVENTIONS if integers < _MANY else _CONVENTIONS[-4:]
    convention = conventions[draw() % len(conventions)]
    scratch = tuple(r for r in _SCRATCH[choice % len(_SCRATCH)] if not demand.named >> r & 1)
    reserved = _RESERVED[choice // len(_SCRATCH) % len(_RESERVED)]
    taken = mask_of(scratch) | reserved
    chosen = [
        _choose([r for r in registers if not taken >> r & 1], count, convention, draw)
        for registers, count in (
            (range(31), max(integers, demand.integers)),
            (range(Q0, Q0 + 32), max(vectors, demand.vectors)),
        )
    ]
    machine = Machine(chosen[0], chosen[1], scratch, reserved, convention)
    if demand.run and not machine.runs(demand.run):
        run = [following(Q0 + 16, n) for n in range(demand.run)]
        others = [register for register in chosen[1] if register not in run]
        machine = Machine(chosen[0], (*run, *others)[: len(chosen[1])], scratch, reserved, convention)
    return machine
