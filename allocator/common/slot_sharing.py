"""Lets a parameter that lives in memory share a slot with its arguments, which spares a load and a store each."""

from collections.abc import Sequence
from dataclasses import dataclass

from regfuzz.allocator.common.liveness import Liveness
from regfuzz.allocator.common.slots import SpillArea
from regfuzz.allocator.ir.function import Function, Value
from regfuzz.allocator.ir.types import BYTES
from regfuzz.allocator.machine.locations import SLOTS, Location, mask_of


@dataclass(eq=False, slots=True)
class _Group:
    """Values that are never live together. In SSA form, of two that are, one is live where the other is defined."""

    values: list[Value]
    mask: int
    live_at_definitions: int

    def overlaps(self, other: "_Group") -> bool:
        return bool(self.mask & other.live_at_definitions or other.mask & self.live_at_definitions)

    def absorb(self, other: "_Group") -> None:
        self.values += other.values
        self.mask |= other.mask
        self.live_at_definitions |= other.live_at_definitions


def _singletons(function: Function, liveness: Liveness, values: set[Value]) -> dict[Value, _Group]:
    groups = {}
    for block, live, deaths in zip(function.blocks, liveness.live_in, liveness.dying, strict=True):
        for value in values.intersection(block.parameters):
            groups[value] = _Group([value], 1 << value, live)
        for instruction, dying in zip(block.instructions, deaths, strict=True):
            for value in dying:
                if value in values:
                    live &= ~(1 << value)
            for value in instruction.results:
                if value in values:
                    groups[value] = _Group([value], 1 << value, live)
                    live |= 1 << value
    return groups


def share_slots(
    function: Function, liveness: Liveness, pairs: Sequence[tuple[Value, Value]], area: SpillArea
) -> dict[Value, Location]:
    """Slots for the values of as many pairs as can share one. Earlier pairs go first."""
    if not pairs:
        return {}
    groups = _singletons(function, liveness, {value for pair in pairs for value in pair})
    for one, other in pairs:
        small, large = sorted((groups[one], groups[other]), key=lambda group: len(group.values))
        if small is not large and not large.overlaps(small):
            large.absorb(small)
            groups.update(dict.fromkeys(small.values, large))
    tenants: dict[int, _Group] = {}
    homes: dict[Value, Location] = {}
    for group in dict.fromkeys(groups.values()):
        if len(group.values) > 1:
            busy = mask_of([slot for slot, others in tenants.items() if others.overlaps(group)])
            slot = area.choose(BYTES[function.types[group.values[0]]], busy)
            tenants.setdefault(slot, _Group([], 0, 0)).absorb(group)
            homes.update(dict.fromkeys(group.values, SLOTS + slot))
    return homes
