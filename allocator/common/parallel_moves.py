"""Turns copies that happen all at once into moves that a machine can do one by one."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Final

from regfuzz.allocator.allocation import Edit, Move, Remake
from regfuzz.allocator.common.slots import SpillArea
from regfuzz.allocator.ir.types import I64, REGISTER_CLASS, V128, Type
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import CLASS_MASKS, INCOMING, SLOTS, Location

Copy = tuple[Location, int, Type]
"""A destination, a source and a type. A negative source `~v` stands for the constant v, to be remade."""

_WHOLE_REGISTER: Final = (I64, V128)

_move: Final = lru_cache(maxsize=1 << 14)(Move)
"""The same few moves come up again and again, and looking one up is quicker than making it."""


class MoveResolver:
    """It needs no free register: two slots of its own take the place of one."""

    def __init__(self, machine: Machine, area: SpillArea) -> None:
        self._machine = machine
        self._area = area
        self._own_slots: dict[str, Location] = {}

    def _own_slot(self, purpose: str) -> Location:
        if purpose not in self._own_slots:
            self._own_slots[purpose] = SLOTS + self._area.add(16)
        return self._own_slots[purpose]

    def resolve(self, copies: Sequence[Copy], keep: int) -> list[Edit]:
        """Destinations must differ. `keep` is the mask of the registers whose contents are needed afterwards."""
        edits: list[Edit] = []
        for destination, source, type in copies:
            if destination >= INCOMING or 0 <= source < INCOMING:
                return self._order(copies, keep)
            edits.append(_move(destination, source, type) if source >= 0 else Remake(destination, ~source))
        return edits  # Only reloads, as in most cases; they cannot disturb each other.

    def _order(self, copies: Sequence[Copy], keep: int) -> list[Edit]:
        edits: list[Edit] = []
        pending: dict[Location, tuple[int, Type]] = {}
        readers: dict[int, int] = {}
        # The registers that hold something needed. A destination is free from its last read until it is written.
        busy = keep
        for destination, source, type in copies:
            if destination != source:
                pending[destination] = source, type
                readers[source] = readers.get(source, 0) + 1
                if destination < INCOMING:
                    busy &= ~(1 << destination)
            elif destination < INCOMING:
                busy |= 1 << destination
        lasting = busy
        for source in readers:
            if 0 <= source < INCOMING:
                busy |= 1 << source
        # Memory is written first, while the registers that are to be filled can still carry values.
        ready = sorted([destination for destination in pending if destination not in readers])
        while pending:
            if not ready:
                blocked = min(pending)
                busy = self._park(blocked, pending, readers, busy, edits)
                ready.append(blocked)
            destination = ready.pop()
            source, type = pending.pop(destination)
            if destination < INCOMING:
                edits.append(_move(destination, source, type) if source >= 0 else Remake(destination, ~source))
                busy |= 1 << destination
                lasting |= 1 << destination
            elif 0 <= source < INCOMING:
                edits.append(_move(destination, source, type))
            else:
                self._through_register(destination, source, type, busy, edits)
            readers[source] -= 1
            if not readers[source]:
                if 0 <= source < INCOMING and not lasting >> source & 1:
                    busy &= ~(1 << source)
                if source in pending:
                    ready.append(source)
        return edits

    def _free_register(self, type: Type, busy: int) -> Location | None:
        free = (self._machine.allocatable | self._machine.scratch_mask) & CLASS_MASKS[REGISTER_CLASS[type]] & ~busy
        # Callee-saved registers cost a save, and the lowering may want the scratch registers.
        free = free & ~self._machine.convention.callee_saved or free
        free = free & self._machine.allocatable or free
        return (free & -free).bit_length() - 1 if free else None

    def _park(
        self,
        location: Location,
        pending: dict[Location, tuple[int, Type]],
        readers: dict[int, int],
        busy: int,
        edits: list[Edit],
    ) -> int:
        """Break a cycle by copying what `location` holds elsewhere. Returns the new busy registers."""
        reader = location
        while pending[reader][0] != location:
            reader = pending[reader][0]
        type = pending[reader][1]
        # Only cycles are left, so every register that is still to be written is also still to be read, and busy.
        parking = self._free_register(type, busy)
        if parking is None:
            parking = self._own_slot("cycle")
        else:
            busy |= 1 << parking
        if location < INCOMING or parking < INCOMING:
            edits.append(_move(parking, location, type))
        else:
            self._through_register(parking, location, type, busy, edits)
        pending[reader] = parking, type
        readers[parking] = readers.pop(location)
        return busy

    def _through_register(self, destination: Location, source: int, type: Type, busy: int, edits: list[Edit]) -> None:
        """Copy from memory, or a constant, to memory."""
        free = self._free_register(type, busy)
        carrier = self._machine.order[REGISTER_CLASS[type]][0] if free is None else free
        whole = _WHOLE_REGISTER[REGISTER_CLASS[type]]
        if free is None:
            edits.append(_move(self._own_slot("borrow"), carrier, whole))
        edits.append(_move(carrier, source, type) if source >= 0 else Remake(carrier, ~source))
        edits.append(_move(destination, carrier, type))
        if free is None:
            edits.append(_move(carrier, self._own_slot("borrow"), whole))
