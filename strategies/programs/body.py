"""Fills a skeleton with instructions, block parameters and branches.

Loops end by construction: each latch shifts a `fuel` value right and goes back only if bits are left, and every
block in a cycle passes the fuel on.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, filterfalse
from typing import Final, NamedTuple

from regfuzz.allocator.ir.cfg import immediate_dominators, predecessors_of
from regfuzz.allocator.ir.function import Block, Edge, Function, Instruction, Value
from regfuzz.allocator.ir.op import Flags, Op
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.ops.conditions import CONDITIONS
from regfuzz.allocator.ir.types import F64, I32, I64, V128, Type
from regfuzz.strategies.programs.skeleton import Skeleton
from regfuzz.strategies.programs.writer import Pool, Writer

_REACHES: Final = (*[1 << 13] * 3, 1 << 18)
"""In instruction words, of tbz and of cbz."""

_TYPES: Final = tuple(Type)


class Recipe(NamedTuple):
    size: int
    parameter_types: tuple[Type, ...]
    pressure: tuple[int, int]
    """By register class."""
    parameter_share: int
    """Of eight values that could simply stay live into a join, how many become its parameters."""
    locals: int
    group: tuple[Type, int] | None
    """The type and number of values to keep alive with `spread`."""
    paddings: int


@dataclass(slots=True)
class _Draft:
    """A block whose edges get their arguments once their targets are started."""

    parameters: list[Value] = field(default_factory=list)
    instructions: list[Instruction] = field(default_factory=list)
    terminator: Instruction | None = None
    arguments: dict[int, tuple[Value, ...]] = field(default_factory=dict)
    """By the number of the edge."""
    pool: Pool = field(default_factory=list)
    fuel: Value | None = None
    fuel_parameter: Value | None = None
    has_flags: bool = False


class Body:
    def __init__(self, writer: Writer, skeleton: Skeleton, recipe: Recipe, records: Iterator[int]) -> None:
        self._writer, self._skeleton, self._recipe, self._records = writer, skeleton, recipe, records
        self._names = writer.palette.names
        self._predecessors = predecessors_of(skeleton.successors)
        self._dominators = immediate_dominators(skeleton.successors)
        self._drafts = [_Draft() for _ in skeleton.successors]
        self._written = 0
        self._reach_over: dict[int, int] = {}
        """The blocks that hold only padding, with the reach of the branch that is to jump over each."""

    def function(self, draw_seed: Iterator[int]) -> Function:
        writer, recipe, count = self._writer, self._recipe, len(self._drafts)
        writer.seed(next(draw_seed) << 8 | next(draw_seed))
        skipped = [n + 1 for n, targets in enumerate(self._skeleton.successors) if set(targets) == {n + 1, n + 2}]
        places = [*skipped * 4, *range(count)] if recipe.paddings else []
        padded = {places[writer.choose(len(places))] for _ in range(recipe.paddings)}
        for number in skipped if recipe.paddings else ():
            if number in padded and writer.choose(4):
                self._reach_over[number] = _REACHES[writer.choose(len(_REACHES))]
        gather_at = spread_at = writer.choose(count)
        for _ in range(writer.choose(4)):
            spread_at = self._dominators[spread_at]
        reserved = 2 * recipe.group[1] if recipe.group else 0
        group = -1
        for number, draft in enumerate(self._drafts):
            writer.seed(next(draw_seed) << 8 | next(draw_seed))
            self._start(number)
            if recipe.group and number == spread_at:
                type, members = recipe.group
                group = writer.emit(f"spread.{type}", (writer.peek(type),), (members,))
            if number in padded:
                self._pad(self._reach_over.get(number))
            # One block in four has a pressure of its own, so that the arms of a branch differ.
            scale = (2, 2, 2, 2, 2, 2, 1, 4)[writer.choose(8)]
            writer.pressure = [max(1, level * scale // 2) for level in recipe.pressure]
            exits = self._skeleton.successors[number : number + 64].count([])
            if number not in self._reach_over:
                self._fill(recipe.size - reserved - self._written, count - number, exits)
            if recipe.group and number == gather_at:
                writer.pool[recipe.group[0]].append(writer.emit(f"gather.{recipe.group[0]}", (group,)))
            self._finish(number)
            self._written += len(draft.instructions) + 1
        return Function(tuple(map(self._block, range(count))), tuple(writer.types), writer.result_type, recipe.locals)

    def _pad(self, reach: int | None) -> None:
        """With `reach`, the branch over this block ends within a few words of its limit, on either side."""
        writer = self._writer
        slack = 1 + writer.choose(4 << writer.choose(2)) if reach else writer.choose(80) - 30
        writer.emit("pad", (), ((reach or _REACHES[writer.choose(len(_REACHES))]) - slack,))

    def _block(self, number: int) -> Block:
        draft = self._drafts[number]
        assert draft.terminator is not None
        edges = [Edge(target, draft.arguments[n]) for n, target in enumerate(self._skeleton.successors[number])]
        return Block(tuple(draft.parameters), (*draft.instructions, Instruction(*draft.terminator[:4], tuple(edges))))

    def _fill(self, budget: int, blocks_left: int, exits_left: int) -> None:
        """Write this block's share of the instructions, leaving room for branches and for folding the pool."""
        writer, records = self._writer, self._records
        ordinary, instructions = writer.palette.ordinary, writer.instructions
        share = (budget - exits_left * (writer.fold_cost() + 1)) // blocks_left - 2
        absent = 0
        while len(instructions) + absent < (share if blocks_left > 1 else budget - writer.fold_cost() - 1):
            # A record is a byte for the op, zero if it is absent, and two from which its operands are chosen.
            kind, choice = next(records), next(records) << 8 | next(records)
            if kind:
                writer.seed(choice)
                writer.write(ordinary[(kind - 1 + 255 * (choice >> 12)) % len(ordinary)])
            else:
                absent += 1

    def _start(self, number: int) -> None:
        writer, draft = self._writer, self._drafts[number]
        if number == 0:
            draft.parameters = [writer.new_value(type) for type in self._recipe.parameter_types]
            for value in draft.parameters:
                if writer.choose(16) < 15:  # the others are never used
                    writer.pool[writer.types[value]].append(value)
        else:
            self._join(number)
        writer.instructions = draft.instructions

    def _join(self, number: int) -> None:
        """Decide a block's parameters, now that all its forward predecessors are written."""
        writer, draft = self._writer, self._drafts[number]
        sources = [self._drafts[p] for p in dict.fromkeys(self._predecessors[number]) if p < number]
        merges = len(self._predecessors[number]) > 1
        # An edge that goes back may bypass the predecessors, so only what the dominator had is sure to be defined.
        available = self._drafts[self._dominators[number]].pool
        share = self._recipe.parameter_share if merges or not writer.choose(8) else 0
        if number - 1 in self._reach_over:  # moves on the edges would blur the distance
            share = 0
        pool: Pool = []
        for type, values in enumerate(available):
            kept, most = values.copy(), 0
            for source in sources:
                if source.pool[type] != kept:
                    present = set(source.pool[type])
                    kept = [value for value in kept if value in present]
                most = max(most, len(source.pool[type]))
            if share and kept:
                kept = [value for value in kept if writer.choose(8) >= share]
            parameters = writer.new_values(_TYPES[type], most - len(kept))
            draft.parameters += parameters
            pool.append(kept + parameters)
        if self._skeleton.in_cycle[number]:
            draft.fuel = sources[0].fuel
            if merges or draft.fuel is None:
                draft.fuel = draft.fuel_parameter = writer.new_value(I64)
        writer.has_flags = has_flags = not merges and sources[0].has_flags
        through = set(chain(*pool))
        for predecessor in dict.fromkeys(self._predecessors[number]):
            if predecessor < number:
                self._pass_arguments(predecessor, number, through)
        if merges and not writer.choose(8):  # a parameter that is never used
            self._add_parameter(number, I64)
        if draft.fuel_parameter is not None:
            self._add_parameter(number, I64, draft.fuel_parameter)
        writer.pool, writer.has_flags = pool, has_flags

    def _resume(self, number: int) -> _Draft:
        """Go back to the end of a block, to make values for its edges."""
        draft = self._drafts[number]
        self._writer.instructions, self._writer.pool = draft.instructions, draft.pool
        return draft

    def _edges(self, source: int, target: int) -> list[int]:
        return [edge for edge, successor in enumerate(self._skeleton.successors[source]) if successor == target]

    def _add_parameter(self, number: int, type: Type, fuel: Value | None = None) -> None:
        self._drafts[number].parameters.append(self._writer.new_value(type) if fuel is None else fuel)
        for predecessor in dict.fromkeys(self._predecessors[number]):
            if predecessor < number:
                source = self._resume(predecessor)
                before = len(source.instructions)
                value = source.fuel if fuel is not None and source.fuel is not None else self._writer.peek(type)
                self._written += len(source.instructions) - before
                for edge in self._edges(predecessor, number):
                    source.arguments[edge] += (value,)

    def _pass_arguments(self, predecessor: int, number: int, through: set[Value]) -> None:
        """Pass all that the target would otherwise lose, in an order of the edge's own."""
        writer, source = self._writer, self._resume(predecessor)
        before, parameters = len(source.instructions), self._drafts[number].parameters
        for edge in self._edges(predecessor, number):
            leftovers = [list(filterfalse(through.__contains__, values)) for values in source.pool if parameters]
            source.arguments[edge] = tuple([writer.deal(leftovers, parameter) for parameter in parameters])
        self._written += len(source.instructions) - before

    def _finish(self, number: int) -> None:
        writer, draft, targets = self._writer, self._drafts[number], self._skeleton.successors[number]
        if not targets:
            draft.terminator = self._leave()
        elif targets[0] <= number:
            draft.terminator = self._latch(number)
        elif len(targets) == 1:
            draft.terminator = Instruction(OPS["jump"])
        elif "switch" in self._names and (len(targets) > 2 or not writer.choose(16)):
            index = writer.emit("andi.i32", (writer.peek_varying(I32),), ((1 << (len(targets) - 1).bit_length()) - 1,))
            draft.terminator = Instruction(OPS["switch"], (), (index,))
        else:
            draft.terminator = self._two_way(self._reach_over.get(number + 1))
        draft.pool = writer.pool
        draft.has_flags = writer.has_flags and draft.terminator.op.flags is not Flags.DESTROYS

    def _two_way(self, reach: int | None) -> Instruction:
        writer = self._writer
        style, type = writer.choose(4), I32 if writer.pool[I32] and writer.choose(2) else I64
        if reach:
            style = 0 if reach == _REACHES[0] else 1 + style % 2
        if style > 1 and "branch" in self._names and writer.palette.compares:
            if not writer.has_flags or not (writer.flags_vary or writer.choose(4) == 0):
                writer.compare()
            # Two arbitrary values are seldom equal, so the other conditions come more often.
            condition = writer.choose(len(CONDITIONS))
            return Instruction(OPS["branch"], (), (), (condition if condition > 1 else writer.choose(len(CONDITIONS)),))
        if style == 1 or f"tbz.{type}" not in self._names:
            masked = writer.emit(f"andi.{type}", (writer.peek_varying(type),), (1 << writer.choose(8),))
            return Instruction(OPS[f"cbz.{type}"], (), (masked,))
        tested = writer.peek_varying(type)
        if len(writer.pool[type]) > 1 and writer.choose(3) == 2:  # the branch is its last use
            writer.pool[type].remove(tested)
        return Instruction(OPS[f"tbz.{type}"], (), (tested,), (writer.choose(32 if type is I32 else 64),))

    def _latch(self, number: int) -> Instruction:
        """The first edge goes back, with the header's own parameters permuted among new values."""
        writer, draft = self._writer, self._drafts[number]
        header = self._drafts[self._skeleton.successors[number][0]]
        old_fuel = draft.fuel
        assert old_fuel is not None
        counted = "branch" in self._names and "cmpi.i64" in self._names and writer.choose(4) == 3
        draft.fuel = writer.emit(
            "lshri.i64", (old_fuel,), (20 + writer.choose(12) if counted else 3 + writer.choose(6),)
        )
        unused = [list(values) for values in writer.pool]
        arguments = [draft.fuel if p == header.fuel_parameter else writer.deal(unused, p) for p in header.parameters]
        draft.arguments[0] = tuple(arguments)
        # Testing the old fuel keeps it live past the definition of the new one: the lost-copy problem.
        tested = old_fuel if writer.choose(2) else draft.fuel
        if counted:
            writer.emit("cmpi.i64", (tested,), (writer.choose(4),))
            return Instruction(OPS["branch"], (), (), (CONDITIONS.index("hi"),))
        # The edge that goes back is taken on a zero bit, so the bit is that of the fuel's complement.
        return Instruction(OPS["tbz.i64"], (), (writer.emit("not.i64", (tested,)),), (writer.choose(8),))

    def _leave(self) -> Instruction:
        writer, type = self._writer, self._writer.result_type
        tail_calls = [OPS[name] for name in ("tail_call", "tail_call_indirect") if name in self._names]
        if tail_calls and writer.choose(3) == 2:
            op: Op = tail_calls[writer.choose(len(tail_calls))]
            operands = tuple([writer.take(pointer) for pointer in op.operands])
            if writer.choose(2):  # the function's own signature, so that stack arguments can take the place of its own
                operands += tuple([writer.take(type) for type in self._recipe.parameter_types[1:]])
            else:
                operands += writer.arguments(many=writer.choose(2) > 0)
            return Instruction(op, (), (*operands, writer.fold()), tuple([writer.choose(8) for _ in op.immediates]))
        last = writer.pool[type].pop() if type in (I32, F64, V128) and writer.pool[type] else None
        total = writer.fold()
        if type is I64:
            return Instruction(OPS["return"], (), (total,))
        if "store.i64" in self._names:
            writer.emit("store.i64", (total,), (4088,))
        else:
            writer.emit("call", (total,), (0,))
        return Instruction(OPS["return"], (), () if type is None else (writer.make(type) if last is None else last,))
