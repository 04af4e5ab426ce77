"""Which values each location holds, on all paths.

The state maps a location to a set of values; one that is absent holds nothing known. States meet by intersection.

- A move gives its destination those of the source's values that fit its width, and so nothing if the source is unknown.
- A remake gives its destination the constant.
- Writing memory empties every location that overlaps the bytes written.
- An instruction needs each operand in its location. It empties its temporaries, its clobbers and the scratch
  registers; a call also empties the outgoing arguments, and drops vectors from registers that keep only 8 bytes.
  Each result's location then holds the result alone, but a copy is wherever its operand is, and the other way round.
- An edge adds each parameter to every location that holds its argument, after removing the parameter's old self.
  It empties the scratch registers too.

A loop defines values anew, yet no stale copy needs removing at an instruction: some path reaches the definition
without having passed it, so the intersection has already dropped every copy.
"""

import heapq
from collections.abc import Sequence
from functools import lru_cache
from typing import Final

from regfuzz.allocator.allocation import Allocation, Edit, Move, Placement
from regfuzz.allocator.ir.function import Edge, Function, Instruction, Value
from regfuzz.allocator.ir.types import BYTES
from regfuzz.allocator.machine.demands import constraints_of, parameter_locations
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import INCOMING, OUTGOING, SLOTS, Location
from regfuzz.fuzz.oracles.checker.liveness import Liveness

Values = frozenset[Value]
State = dict[Location, Values]

NOTHING: Values = frozenset()

_CROWD: Final = 16
"""Past this many values in a location the dead ones are dropped, or a chain of copies would take quadratic time."""


@lru_cache(maxsize=16)
def _singletons(bits: int) -> list[Values]:
    return [frozenset([value]) for value in range(1 << bits)]


class Missing(Exception):
    """An operand is not in its location on some path."""

    def __init__(self, block: int, index: int, value: Value, location: Location) -> None:
        self.block, self.index, self.value, self.location = block, index, value, location


def _overlapping_slots(allocation: Allocation) -> dict[Location, list[Location]]:
    overlaps: dict[Location, list[Location]] = {}
    reached = 0
    open_slots: list[tuple[int, Location]] = []
    for (offset, size), location in sorted([(slot, n) for n, slot in enumerate(allocation.slots, SLOTS)]):
        open_slots = [(end, other) for end, other in open_slots if end > offset] if offset < reached else []
        reached = max(reached, offset + size)
        for _, other in open_slots:
            overlaps.setdefault(location, []).append(other)
            overlaps.setdefault(other, []).append(location)
        open_slots.append((offset + size, location))
    return overlaps


class Dataflow:
    """For an allocation that has passed `check_rules`."""

    def __init__(self, function: Function, machine: Machine, allocation: Allocation) -> None:
        self.function, self.machine, self.allocation = function, machine, allocation
        self._overlaps = _overlapping_slots(allocation)
        self._sizes = [BYTES[type] for type in function.types]
        self._alone = _singletons(len(function.types).bit_length())
        self._scratch_written: set[Location] = set()
        self._crowded = False
        self._liveness: Liveness | None = None
        self.entries: dict[int, State] = {0: self.initial()}

    def initial(self) -> State:
        locations = parameter_locations(self.function, self.machine)
        return {at: frozenset([value]) for at, value in zip(locations, self.function.parameters, strict=True)}

    def solve(self) -> None:
        """Raises `Missing`. States only shrink, so a value that is missing on the way is missing in the end."""
        entries = self.entries
        waiting, queued = [0], {0}
        while waiting:
            number = heapq.heappop(waiting)
            queued.remove(number)
            state = self._through_block(number, dict(entries[number]))
            edges = self.function.blocks[number].instructions[-1].edges
            for edge, edits in zip(edges, self.allocation.blocks[number][-1].edges, strict=True):
                arriving = dict(state) if len(edges) > 1 else state
                self.apply_edits(arriving, edits)
                self.enter(arriving, edge)
                known = entries.get(edge.target)
                if known is not None:
                    arriving = _meet(known, arriving)
                if arriving != known:
                    entries[edge.target] = arriving
                    if edge.target not in queued:
                        queued.add(edge.target)
                        heapq.heappush(waiting, edge.target)

    def drop_dead(self, state: State, block: int, index: int) -> None:
        """Thin out crowded locations, just before the given instruction."""
        if not self._crowded:
            return
        self._crowded = False
        self._liveness = liveness = self._liveness or Liveness(self.function)
        for location, values in state.items():
            if len(values) > _CROWD:
                state[location] = frozenset([v for v in values if liveness.is_needed(v, block, index)])

    def _through_block(self, number: int, state: State) -> State:
        placements = self.allocation.blocks[number]
        for index, instruction in enumerate(self.function.blocks[number].instructions):
            placement = placements[index]
            if placement.before:
                self.apply_edits(state, placement.before)
            locations, position = placement.operands, 0
            for value in instruction.operands:
                if value not in state.get(locations[position], NOTHING):
                    raise Missing(number, index, value, locations[position])
                position += 1  # noqa: SIM113 - the hottest loop of the checker
            if self._crowded:
                self.drop_dead(state, number, index)
            self.execute(state, instruction, placement)
        return state

    def apply_edits(self, state: State, edits: Sequence[Edit]) -> None:
        sizes, overlaps, scratch = self._sizes, self._overlaps, self.machine.scratch
        for edit in edits:
            destination = edit[0]
            if isinstance(edit, Move):
                values, width = state.get(edit[1], NOTHING), BYTES[edit[2]]
                for value in values:
                    if sizes[value] > width:
                        values = frozenset([value for value in values if sizes[value] <= width])
                        break
                if destination >= SLOTS:
                    if destination in overlaps:
                        self._overwrite_slots(state, destination, width)
                elif destination >= INCOMING:
                    self._overwrite_arguments(state, destination, width)
            else:
                values = self._alone[edit.value]
            if destination in scratch:
                self._scratch_written.add(destination)
            state[destination] = values

    def _overwrite_slots(self, state: State, written: Location, width: int) -> None:
        slots = self.allocation.slots
        start = slots[written - SLOTS].offset
        for other in self._overlaps[written]:
            offset = slots[other - SLOTS].offset
            if other in state and offset < start + width:
                state[other] = frozenset([value for value in state[other] if offset + self._sizes[value] <= start])

    def _overwrite_arguments(self, state: State, written: Location, width: int) -> None:
        if width > 8:
            state.pop(written + 1, None)
        if written - 1 in state and written not in (INCOMING, OUTGOING):
            self._drop_vectors(state, written - 1)

    def _drop_vectors(self, state: State, location: Location) -> None:
        state[location] = frozenset([value for value in state[location] if self._sizes[value] <= 8])

    def _empty_scratch(self, state: State) -> None:
        while self._scratch_written:
            state.pop(self._scratch_written.pop(), None)

    def execute(self, state: State, instruction: Instruction, placement: Placement) -> None:
        op = instruction.op
        if self._scratch_written:
            self._empty_scratch(state)
        if not op.plain:
            self._destroy(state, instruction, placement)
            state.update(zip(placement.results, [self._alone[value] for value in instruction.results], strict=True))
        elif op.family == "copy":
            self._copy(state, instruction, placement)
        elif op.results:
            state[placement.results[0]] = self._alone[instruction.results[0]]

    def _destroy(self, state: State, instruction: Instruction, placement: Placement) -> None:
        for register in placement.temporaries:
            state.pop(register, None)
        _, _, _, clobbers, truncates = constraints_of(instruction, self.function, self.machine)
        if clobbers:
            for location in [location for location in state if location < SLOTS]:
                if clobbers >> location & 1 or (location >= OUTGOING and instruction.op.variadic):
                    del state[location]
                elif truncates >> location & 1:
                    self._drop_vectors(state, location)

    def _copy(self, state: State, instruction: Instruction, placement: Placement) -> None:
        (result,), (operand,) = instruction.results, instruction.operands
        for location, values in state.items():
            if operand in values:
                state[location] = values | {result}
        values = state.get(placement.operands[0], NOTHING)
        state[placement.results[0]] = frozenset([v for v in values if self._sizes[v] <= self._sizes[result]])
        self._crowded = len(values) > _CROWD

    def enter(self, state: State, edge: Edge) -> None:
        if self._scratch_written:
            self._empty_scratch(state)
        parameters = self.function.blocks[edge.target].parameters
        if not parameters:
            return
        becomes: dict[Value, Values] = {}
        alone = self._alone
        for parameter, argument in zip(parameters, edge.arguments, strict=True):
            becomes[argument] = becomes[argument] | alone[parameter] if argument in becomes else alone[parameter]
        renewed = frozenset(parameters)
        affected = renewed.union(becomes)
        for location, values in state.items():
            if not values.isdisjoint(affected):
                arrived = values if values.isdisjoint(renewed) else values - renewed
                for value in values:
                    if value in becomes:
                        arrived = arrived | becomes[value] if arrived else becomes[value]
                state[location] = arrived
                if len(arrived) > _CROWD:
                    self._crowded = True
        self.drop_dead(state, edge.target, 0)


def _meet(known: State, arriving: State) -> State:
    met = {}
    for location, values in known.items():
        other = arriving.get(location, NOTHING)
        if common := values if values is other else values & other:
            met[location] = common
    return met
