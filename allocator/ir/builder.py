"""Builds functions from Python.

build = Builder(I64, I64, result=I64)
x, y = build.parameters
build.ret((x + y) ^ (x >> 3))
function = build.finish()
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field

from regfuzz.allocator.ir.function import Block, Edge, Function, Instruction
from regfuzz.allocator.ir.op import Op
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.types import BYTES, F64, I64, Type
from regfuzz.allocator.ir.validator import validate
from regfuzz.allocator.source import InputError


@dataclass(frozen=True)
class Ref:
    """A value under construction. Operators emit instructions; `>>` is the logical shift."""

    builder: "Builder" = field(repr=False)
    number: int
    type: Type

    def _binary(self, family: str, other: "Ref | float") -> "Ref":
        if isinstance(other, Ref):
            return self.builder.op(family, self, other)
        if f"{family}i.{self.type}" in OPS:
            return self.builder.op(f"{family}i", self, int(other) % (1 << 8 * BYTES[self.type]))
        return self.builder.op(family, self, self.builder.const(other, self.type))

    def __add__(self, other: "Ref | float") -> "Ref":
        return self._binary("add", other)

    def __sub__(self, other: "Ref | float") -> "Ref":
        return self._binary("sub", other) if isinstance(other, Ref) else self + -other

    def __mul__(self, other: "Ref | float") -> "Ref":
        return self._binary("mul", other)

    def __and__(self, other: "Ref | int") -> "Ref":
        return self._binary("and", other)

    def __or__(self, other: "Ref | int") -> "Ref":
        return self._binary("or", other)

    def __xor__(self, other: "Ref | int") -> "Ref":
        return self._binary("xor", other)

    def __lshift__(self, other: "Ref | int") -> "Ref":
        return self._binary("shl", other)

    def __rshift__(self, other: "Ref | int") -> "Ref":
        return self._binary("lshr", other)

    def __neg__(self) -> "Ref":
        return self.builder.op("neg", self)

    def __invert__(self) -> "Ref":
        return self.builder.op("not", self)

    def rotr(self, count: "Ref | int") -> "Ref":
        return self._binary("rotr", count)


@dataclass(frozen=True)
class Label:
    """A block under construction. Calling it with arguments makes an edge."""

    number: int
    parameters: tuple[Ref, ...]

    def __call__(self, *arguments: Ref) -> Edge:
        return Edge(self.number, tuple(argument.number for argument in arguments))


class Builder:
    def __init__(self, *parameters: Type, result: Type | None = None, locals: int = 0) -> None:
        self._result, self._locals = result, locals
        self._types: list[Type] = []
        self._blocks: list[tuple[Label, list[Instruction]]] = []
        self.parameters = self.enter(self.block(*parameters))

    def _new(self, types: Sequence[Type]) -> tuple[Ref, ...]:
        first = len(self._types)
        self._types += types
        return tuple(Ref(self, number, type) for number, type in enumerate(types, first))

    def block(self, *parameters: Type) -> Label:
        label = Label(len(self._blocks), self._new(parameters))
        self._blocks.append((label, []))
        return label

    def enter(self, label: Label) -> tuple[Ref, ...]:
        """Go on in the given block. Returns its parameters."""
        self._instructions = self._blocks[label.number][1]
        return label.parameters

    def emit(self, name: str, *items: Ref | Edge | int | str) -> tuple[Ref, ...]:
        """Any instruction, with its items as in the text form. `name` may leave out the first operand's type."""
        operands = [item for item in items if isinstance(item, Ref)]
        op = OPS.get(name) or OPS.get(f"{name}.{operands[0].type}" if operands else name)
        if op is None:
            raise InputError(f"there is no op '{name}' for these operands")
        results = self._new(op.results)
        self._instructions.append(
            Instruction(
                op,
                tuple(result.number for result in results),
                tuple(operand.number for operand in operands),
                tuple(_immediate(op, item) for item in items if isinstance(item, int | str)),
                tuple(item for item in items if isinstance(item, Edge)),
            )
        )
        return results

    def op(self, name: str, *items: Ref | int | str) -> Ref:
        """An instruction with one result."""
        (result,) = self.emit(name, *items)
        return result

    def const(self, value: float, type: Type = I64) -> Ref:
        bits = int.from_bytes(struct.pack("<d", value), "little") if type is F64 else int(value)
        return self.op(f"const.{type}", bits % (1 << 8 * BYTES[type]))

    def load(self, type: Type, offset: int, index: Ref | None = None) -> Ref:
        return self.op(f"load.{type}", offset) if index is None else self.op(f"loadx.{type}", index, offset)

    def store(self, value: Ref, offset: int, index: Ref | None = None) -> None:
        if index is None:
            self.emit("store", value, offset)
        else:
            self.emit("storex", value, index, offset)

    def jump(self, edge: Edge) -> None:
        self.emit("jump", edge)

    def branch(self, left: Ref, condition: str, right: Ref | int, then: Edge, otherwise: Edge) -> None:
        """Compare and branch, as in `branch(i, "lt", 10, body(), done())`."""
        if isinstance(right, Ref):
            self.emit("cmp", left, right)
        else:
            self.emit("cmpi", left, right % (1 << 8 * BYTES[left.type]))
        self.emit("branch", condition, then, otherwise)

    def ret(self, *result: Ref) -> None:
        self.emit("return", *result)

    def finish(self) -> Function:
        """The validated function."""
        blocks = tuple(Block(label(*label.parameters).arguments, tuple(body)) for label, body in self._blocks)
        function = Function(blocks, tuple(self._types), self._result, self._locals)
        validate(function)
        return function


def _immediate(op: Op, item: int | str) -> int:
    if isinstance(item, int):
        return item
    names = op.immediates[0].names if op.immediates else ()
    if item not in names:
        raise InputError(f"{op} does not take '{item}'" + f": expected one of {', '.join(names)}" * bool(names))
    return names.index(item)
