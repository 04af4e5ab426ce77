"""What an allocator decides, and how that becomes an allocation.

An allocator says which register each value is in at each point. A value that is in none is at home: in its spill
slot, in its incoming stack argument, or, for a constant, nowhere. Slots, stores and the order of moves follow.
"""

from typing import Final

from regfuzz.allocator.allocation import Allocation, Edit, Move, Placement
from regfuzz.allocator.common.liveness import Liveness
from regfuzz.allocator.common.parallel_moves import Copy, MoveResolver
from regfuzz.allocator.common.slot_sharing import share_slots
from regfuzz.allocator.common.slots import SpillArea, colour_slots
from regfuzz.allocator.common.stores import Stores, place_stores
from regfuzz.allocator.ir.function import Function, Value
from regfuzz.allocator.machine.demands import parameter_locations
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import INCOMING, Location, mask_of, members

HOME: Final = -1
"""In place of a register: the value's home."""

Transfer = tuple[Location, Location, Value]
"""A destination, a source and the value that is copied. Either end may be HOME."""

Residents = dict[Value, Location]
"""The values that are in registers."""

_EdgeTransfers = tuple[list[tuple[Location, Location, Value, Value]], int]
"""Destination, source, and the value's names after and before the edge; then the registers that stay as they are."""


class Step:
    """The decisions about one instruction. A plain class is several times quicker to make than a NamedTuple."""

    def __init__(
        self,
        before: list[Transfer],
        keep: int,
        operands: list[Location],
        results: list[Location],
        temporaries: list[Location],
        after: list[Transfer],
    ) -> None:
        self.before = before
        """They happen all at once."""
        self.keep = keep
        """Mask of the registers that hold something needed once `before` is done."""
        self.operands = operands
        """HOME for an operand that is read from memory."""
        self.results, self.temporaries = results, temporaries
        self.after = after
        """Done in order: results leaving fixed registers."""


class Plan:
    """Filled in by an allocator."""

    def __init__(self, function: Function, machine: Machine, order: list[int], liveness: Liveness) -> None:
        self.function, self.machine, self.order, self.liveness = function, machine, order, liveness
        self.steps: list[list[Step]] = [[] for _ in function.blocks]
        self.entries: list[Residents] = [{} for _ in function.blocks]
        """By block, with its parameters."""
        self.exits: list[Residents] = [{} for _ in function.blocks]
        """By block, after its terminator."""
        self.constants: set[Value] = set()
        """Values that are remade, not reloaded."""
        self.spilled: set[Value] = set()
        """Values that are read from, or arrive in, their slot."""

    def finish(self) -> Allocation:
        function = self.function
        arrivals = dict(zip(function.parameters, parameter_locations(function, self.machine), strict=True))
        on_stack = {value: location for value, location in arrivals.items() if location >= INCOMING}
        edges = [self._edge_transfers(number) for number in range(len(function.blocks))]
        live = self.liveness.live_in[0]
        self.spilled.update(value for value in arrivals if live >> value & 1 and value not in self.entries[0])
        self.spilled.difference_update(on_stack)
        area = SpillArea()
        shared = share_slots(function, self.liveness, self._copies_in_memory(edges), area)
        own = colour_slots(function, self.order, self.liveness, self.spilled.difference(shared), area)
        self._homes = shared | own | on_stack
        self._stores = self._place_stores()
        self._resolver = MoveResolver(self.machine, area)
        arriving = [
            (self.entries[0].get(value, HOME), location, value)
            for value, location in arrivals.items()
            if live >> value & 1
        ]
        blocks = [self._block(number, transfers) for number, transfers in enumerate(edges)]
        blocks[0][0] = blocks[0][0]._replace(before=[*self._resolve(arriving, 0), *blocks[0][0].before])
        return Allocation(blocks, area.slots)

    def _edge_transfers(self, number: int) -> list[_EdgeTransfers]:
        leaving, blocks = self.exits[number], self.function.blocks
        edges = []
        for target, arguments in blocks[number].instructions[-1].edges:
            arriving = self.entries[target]
            renamed = dict(zip(blocks[target].parameters, arguments, strict=True))
            live = self.liveness.live_in[target]
            at_home = {value: HOME for value in renamed if value not in arriving and live >> value & 1}
            self.spilled.update(at_home)
            transfers = []
            keep = 0
            for value, destination in (arriving | at_home).items():
                argument = renamed.get(value, value)
                source = leaving.get(argument, HOME)
                if source == HOME and argument not in self.constants:
                    self.spilled.add(argument)
                if source == destination != HOME:
                    keep |= 1 << source
                else:
                    transfers.append((destination, source, value, argument))
            edges.append((transfers, keep))
        return edges

    def _copies_in_memory(self, edges: list[list[_EdgeTransfers]]) -> list[tuple[Value, Value]]:
        """Each parameter that arrives in its slot, with each argument that has a slot. Later edges come first."""
        return [
            (value, argument)
            for number in reversed(self.order)
            for transfers, _ in edges[number]
            for destination, _, value, argument in transfers
            if destination == HOME and argument in self.spilled and argument not in self.constants
        ]

    def _place_stores(self) -> Stores:
        nothing = [0] * len(self.steps)
        if not (wanted := mask_of(self.spilled)):
            return Stores(nothing, nothing, nothing)
        # A constant has a slot only for an operand that is read from memory. It is stored where it is defined.
        constants = mask_of(self.constants & self.spilled)
        at_home, evicted = [], []
        for number, block in enumerate(self.function.blocks):
            absent = constants | self.liveness.live_out[number] & ~mask_of(self.exits[number])
            for instruction, step in zip(block.instructions, self.steps[number], strict=True):
                for _, source, value in step.before:
                    absent |= (source == HOME) << value
                if HOME in step.operands:
                    pairs = zip(instruction.operands, step.operands, strict=True)
                    absent |= mask_of([value for value, location in pairs if location == HOME])
            evicted.append(absent & wanted)
            at_home.append(self.liveness.live_in[number] & wanted & (constants | ~mask_of(self.entries[number])))
        return place_stores(self.function, self.order, self.liveness.live_in, at_home, evicted)

    def _source(self, value: Value) -> int:
        return ~value if value in self.constants else self._homes[value]

    def _resolve(self, transfers: list[Transfer], keep: int) -> list[Edit]:
        types, homes = self.function.types, self._homes
        copies: list[Copy] = [
            (homes[value] if to == HOME else to, self._source(value) if source == HOME else source, types[value])
            for to, source, value in transfers
        ]
        return self._resolver.resolve(copies, keep)

    def _block(self, number: int, edges: list[_EdgeTransfers]) -> list[Placement]:
        block, homes, types = self.function.blocks[number], self._homes, self.function.types
        due, done, leaving = self._stores.within[number], self._stores.done[number], self.exits[number]
        entry = self.entries[number].items() if due else ()
        edits: list[Edit] = [Move(homes[value], at, types[value]) for value, at in entry if due >> value & 1]
        sequences = []
        for (target, _), (transfers, keep) in zip(block.edges, edges, strict=True):
            copies: list[Copy] = [
                (homes[value] if to == HOME else to, self._source(old) if source == HOME else source, types[value])
                for to, source, value, old in transfers
                if not (to == HOME and done >> old & 1 and homes[old] == homes[value])
            ]
            if missing := self._stores.expected[target] & ~done:
                copies += [(homes[value], leaving[value], types[value]) for value in members(missing)]
            sequences.append(self._resolver.resolve(copies, keep))
        placements = []
        for instruction, step in zip(block.instructions, self.steps[number], strict=True):
            operands, results = step.operands, step.results
            if step.before:
                edits += self._resolve(step.before, step.keep)
            if HOME in operands:
                pairs = zip(instruction.operands, operands, strict=True)
                operands = [homes[value] if location == HOME else location for value, location in pairs]
            fields = edits, operands, results, step.temporaries, sequences if instruction.edges else ()
            placements.append(tuple.__new__(Placement, fields))  # half the cost of `Placement(...)`
            edits = []
            for value in instruction.results:
                if due >> value & 1:
                    edits.append(Move(homes[value], results[instruction.results.index(value)], types[value]))
            for destination, source, value in step.after:
                edits.append(Move(destination, source, types[value]))
        return placements
