"""Writes the instructions of a block, keeping a chosen number of values alive.

The pool holds the values that will be used again. A value leaves it only by being an operand, and whatever is left
at a return is folded into the result. So pressure is what the pool's size says, and every value can be observed.
"""

from typing import Final

from regfuzz.allocator.ir.function import Instruction, Value
from regfuzz.allocator.ir.op import Flags, Op
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.types import F64, I32, I64, PTR, REGISTER_CLASS, V128, Type
from regfuzz.strategies.programs.constants import immediate
from regfuzz.strategies.programs.palette import Palette

Pool = list[list[Value]]
"""By type."""

_CONVERSIONS: Final = {I32: ("trunc",), F64: ("itof",), V128: ("splat",)}
_DULL: Final = frozenset({"udiv", "sdiv", "andi", "lshr", "ashr", "lshri", "shl", "shli", "popcount", "ftoi", "itof"})
"""Op families whose results have few bits that vary."""
_MIX: Final = 0x9E3779B1
_READS: Final = Flags.READS  # an enum's attributes are slow to read
_SETS: Final = Flags.SETS


class Writer:
    def __init__(self, palette: Palette, result_type: Type | None, max_arguments: int) -> None:
        self.palette, self.result_type, self.max_arguments = palette, result_type, max_arguments
        self.types: list[Type] = []
        self.instructions: list[Instruction] = []
        self.pool: Pool = [[] for _ in REGISTER_CLASS]
        self.pressure = [1, 1]
        """By register class, the size that the pool is steered towards."""
        self.has_flags = self.flags_vary = False
        self._choice = 0
        self._steady: set[Value] = set()
        """Values that are, or tend to be, the same for every input."""

    def new_value(self, type: Type) -> Value:
        self.types.append(type)
        return len(self.types) - 1

    def new_values(self, type: Type, count: int) -> list[Value]:
        self.types += [type] * count
        return list(range(len(self.types) - count, len(self.types)))

    def seed(self, choice: int) -> None:
        """Give the number from which the next few choices are derived."""
        self._choice = choice

    def choose(self, count: int = 1 << 24) -> int:
        """A number below `count`. After a seed of zero, it is always zero."""
        self._choice = choice = self._choice * _MIX % 0xFFFFFFFB
        return choice % count

    def emit(self, name: str, operands: tuple[Value, ...] = (), immediates: tuple[int, ...] = ()) -> Value:
        """An instruction whose result, if it has one, is the caller's to use."""
        op = OPS[name]
        results = (self.new_value(op.results[0]),) if op.results else ()
        self._append(op, results, operands, immediates)
        return results[0] if results else -1

    def _append(
        self, op: Op, results: tuple[Value, ...], operands: tuple[Value, ...], immediates: tuple[int, ...]
    ) -> None:
        self.instructions.append(tuple.__new__(Instruction, (op, results, operands, immediates, ())))
        if op.variadic or op.family in _DULL or self._steady.issuperset(operands):
            self._steady.update(results)
        if op.flags > _READS:
            self.has_flags = op.flags is _SETS
            self.flags_vary = not self._steady.issuperset(operands)

    def make(self, type: Type) -> Value:
        """A new value of this type, outside the pool: a converted integer if there is one, or else a constant."""
        if self.pool[I64] and type in _CONVERSIONS and _CONVERSIONS[type][0] in self.palette.names and self.choose(4):
            return self.emit(_CONVERSIONS[type][0], (self.peek(I64),))
        op = OPS["callee" if type is PTR else f"const.{type}"]
        return self.emit(op.name, (), (immediate(self.choose(), op.immediates[0], type),))

    def peek(self, type: Type) -> Value:
        """A value that stays in the pool."""
        values = self.pool[type]
        return values[self.choose(len(values))] if values else self.make(type)

    def peek_varying(self, type: Type) -> Value:
        """Like `peek`, but for a branch to test: if possible, a value that differs between inputs."""
        values = [value for value in self.pool[type] if value not in self._steady]
        return values[self.choose(len(values))] if values else self.peek(type)

    def deal(self, unused: Pool, parameter: Value) -> Value:
        """An argument for a block parameter: one of `unused`, which loses it, or else any value."""
        values = unused[self.types[parameter]]
        return values.pop(self.choose(len(values))) if values else self.peek(self.types[parameter])

    def take(self, type: Type) -> Value:
        """An operand. It leaves the pool if that is full."""
        pool = self.pool
        values = pool[type]
        if not values:
            return self.make(type)
        self._choice = choice = self._choice * _MIX % 0xFFFFFFFB
        if type < F64:
            full = len(pool[I32]) + len(pool[I64]) + len(pool[PTR]) >= self.pressure[0]
        else:
            full = len(pool[F64]) + len(pool[V128]) >= self.pressure[1]
        index = -1 - choice % len(values)
        return values.pop(index) if full or (type is PTR and choice & 256) else values[index]

    def arguments(self, *, many: bool = False) -> tuple[Value, ...]:
        """For a call: mostly a few, sometimes more of one class than there are registers for."""
        types = self.palette.types
        if not many and self.choose(6) < 5:
            few = min(self.choose(5), self.max_arguments)
            return tuple([self.take(types[self.choose(len(types))]) for _ in range(few)])
        favourite, count = types[self.choose(len(types))], self.choose(self.max_arguments + 1)
        if self.choose(2):  # just around the last argument register
            return tuple([self.take(favourite) for _ in range(min(7 + count % 5, self.max_arguments))])
        return tuple([self.take(favourite if self.choose(3) else types[self.choose(len(types))]) for _ in range(count)])

    def write(self, op: Op) -> None:
        """An ordinary instruction, after whatever it needs."""
        if op.feature == "side-exits":
            if self.result_type is None or (name := f"{op.family}.{self.result_type}") not in self.palette.names:
                return
            op = OPS[name]
        if op.flags is _READS and not self.has_flags:
            if not self.palette.compares:
                return
            self.compare()
        operands = tuple(map(self.take, op.operands))
        if op.variadic:
            operands += self.arguments()
        immediates: tuple[int, ...] = ()
        if op.immediates:
            type = (op.operands + op.results + (I64,))[0]
            immediates = tuple([immediate(self.choose(), kind, type) for kind in op.immediates])
        if op.feature == "side-exits" and op.immediates and self.choose(4):
            immediates = (0,)  # `eq` seldom holds, so that the rest of the function usually runs
        results: tuple[Value, ...] = ()
        for type in op.results:
            results += (len(self.types),)
            self.types.append(type)
            if self._choice % 61 != 60:  # now and then a result is never used
                self.pool[type].append(results[-1])
        self._append(op, results, operands, immediates)

    def compare(self) -> None:
        """Set the flags. The operands stay in the pool, since flags show little of a value."""
        op = self.palette.compares[self.choose(len(self.palette.compares))]
        operands: tuple[Value, ...] = (self.peek_varying(op.operands[0]),)
        if len(op.operands) == 2:
            other = self.peek(op.operands[1])
            operands += (self.peek(op.operands[1]) if other in operands else other,)
        self.emit(op.name, operands, tuple([immediate(self.choose(), kind, op.operands[0]) for kind in op.immediates]))

    def fold(self) -> Value:
        """Empty the pool into one i64, losing as little as possible."""
        pool, integers = self.pool, []
        for pointer in pool[PTR]:
            self.emit("call_indirect", (pointer,))
        if pool[I32]:
            integers.append(self.emit("zext", (self._sum(pool[I32], I32),)))
        if pool[V128]:
            total = self._sum(pool[V128], V128)
            integers += self.emit("lane", (total,), (0,)), self.emit("lane", (total,), (1,))
        if pool[F64] and "bitcast.i64" not in self.palette.names:
            integers.append(self.emit("ftoi", (self._sum(pool[F64], F64),)))
        elif pool[F64]:
            integers += [self.emit("bitcast.i64", (value,)) for value in pool[F64]]
        self.pool = [[] for _ in pool]
        return self._sum(pool[I64] + integers or [self.make(I64)], I64)

    def fold_cost(self) -> int:
        return sum(map(len, self.pool)) + len(self.pool[F64]) + 3 * bool(self.pool[V128]) + bool(self.pool[I32])

    def _sum(self, values: list[Value], type: Type) -> Value:
        total, *others = values
        names = f"add.{type}", f"sub.{type}"
        for number, value in enumerate(others):
            total = self.emit(names[number % 2], (total, value))
        return total
