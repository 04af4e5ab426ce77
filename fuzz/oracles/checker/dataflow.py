"""Which values each location holds, on all paths.

The state maps a location to a set of values; one that is absent holds nothing known. States meet by intersection.

- A move gives its destination those of the source's values that fit its width, and so nothing if the source is unknown.
- A remake gives its destination the constant.
- Writing memory empties every location that overlaps the bytes written.
- An instruction needs each operand in its location. It empties its temporaries, its clobbers and the scratch
  registers; a call also empties the outgoing arguments, and drops vectors from registers that keep only 8 bytes.
  Each result's location then holds the result alone. A copy's also holds whatever its operand's did, and the other way round.
- An edge adds each parameter to every location that holds its argument, after removing the parameter's old self.

A loop defines values anew, yet no stale copy needs removing at an instruction: some path reaches the definition
without having passed it, so the intersection has already dropped every copy.
"""

import heapq
from collections.abc import Sequence

from regfuzz.allocator.allocation import Allocation, Edit, Move, Placement
from regfuzz.allocator.ir.function import Edge, Function, Instruction, Value
from regfuzz.allocator.ir.types import BYTES, V128
from regfuzz.allocator.machine.demands import constraints_of, parameter_locations
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import INCOMING, OUTGOING, SLOTS, Location

Values = frozenset[Value]
State = dict[Location, Values]

NOTHING: Values = frozenset()


class Missing(Exception):
    """An operand is not in its location on some path."""

    def __init__(self, block: int, index: int, value: Value, location: Location) -> None:
        self.block, self.index, self.value, self.location = block, index, value, location


def _overlapping_slots(allocation: Allocation) -> dict[Location, list[Location]]:
    overlaps: dict[Location, list[Location]] = {}
    open_slots: list[tuple[int, Location]] = []
    for (offset, size), location in sorted((slot, SLOTS + n) for n, slot in enumerate(allocation.slots)):
        open_slots = [(end, other) for end, other in open_slots if end > offset]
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
        self._transient: set[Location] = set()
        """The scratch registers and outgoing arguments that have been written."""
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

    def _through_block(self, number: int, state: State) -> State:
        pairs = zip(self.function.blocks[number].instructions, self.allocation.blocks[number], strict=True)
        for index, (instruction, placement) in enumerate(pairs):
            if placement.before:
                self.apply_edits(state, placement.before)
            for value, location in zip(instruction.operands, placement.operands, strict=True):
                if value not in state.get(location, NOTHING):
                    raise Missing(number, index, value, location)
            self.execute(state, instruction, placement)
        return state

    def apply_edits(self, state: State, edits: Sequence[Edit]) -> None:
        sizes = self._sizes
        for edit in edits:
            destination = edit.destination
            if isinstance(edit, Move):
                values, width = state.get(edit.source, NOTHING), BYTES[edit.type]
                for value in values:
                    if sizes[value] > width:
                        values = frozenset([value for value in values if sizes[value] <= width])
                        break
                if destination in self._overlaps:
                    self._overwrite_slots(state, destination, width)
                elif INCOMING <= destination < SLOTS:
                    self._overwrite_arguments(state, destination, width)
            else:
                values = frozenset([edit.value])
            if destination in self.machine.scratch or OUTGOING <= destination < SLOTS:
                self._transient.add(destination)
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
        state[location] = frozenset([value for value in state[location] if self.function.types[value] is not V128])

    def execute(self, state: State, instruction: Instruction, placement: Placement) -> None:
        op = instruction.op
        if self._transient:
            for location in self._transient:
                if location < INCOMING or op.variadic:
                    state.pop(location, None)
        if not op.plain:
            for register in placement.temporaries:
                state.pop(register, None)
            *_, clobbers, truncates = constraints_of(instruction, self.function, self.machine)
            if clobbers:
                for register in [location for location in state if location < INCOMING]:
                    if clobbers >> register & 1:
                        del state[register]
                    elif truncates >> register & 1:
                        self._drop_vectors(state, register)
        elif op.family == "copy":
            self._copy(state, instruction, placement)
            return
        for value, register in zip(instruction.results, placement.results, strict=True):
            state[register] = frozenset([value])

    def _copy(self, state: State, instruction: Instruction, placement: Placement) -> None:
        (result,), (operand,) = instruction.results, instruction.operands
        for location, values in state.items():
            if operand in values:
                state[location] = values | {result}
        values = state.get(placement.operands[0], NOTHING)
        state[placement.results[0]] = frozenset([v for v in values if self._sizes[v] <= self._sizes[result]])

    def enter(self, state: State, edge: Edge) -> None:
        parameters = self.function.blocks[edge.target].parameters
        if not parameters:
            return
        becomes: dict[Value, list[Value]] = {}
        for parameter, argument in zip(parameters, edge.arguments, strict=True):
            becomes.setdefault(argument, []).append(parameter)
        affected = frozenset([*parameters, *becomes])
        for location, values in state.items():
            if not values.isdisjoint(affected):
                gained = [parameter for value in values for parameter in becomes.get(value, ())]
                state[location] = values.difference(parameters).union(gained)


def _meet(known: State, arriving: State) -> State:
    met = {}
    for location, values in known.items():
        other = arriving.get(location, NOTHING)
        if common := values if values is other else values & other:
            met[location] = common
    return met
