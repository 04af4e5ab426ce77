"""A function as immutable data. Values and blocks are numbers; block 0 is the entry."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from regfuzz.allocator.ir.op import Op
from regfuzz.allocator.ir.types import Type

Value = int


class Edge(NamedTuple):
    target: int
    arguments: tuple[Value, ...] = ()
    """They become the target's parameters, all at once."""


class Instruction(NamedTuple):
    op: Op
    results: tuple[Value, ...] = ()
    operands: tuple[Value, ...] = ()
    immediates: tuple[int, ...] = ()
    edges: tuple[Edge, ...] = ()


class Block(NamedTuple):
    parameters: tuple[Value, ...]
    instructions: tuple[Instruction, ...]
    """The last, and no other, is a terminator."""

    @property
    def edges(self) -> tuple[Edge, ...]:
        return self.instructions[-1].edges


class Function(NamedTuple):
    blocks: tuple[Block, ...]
    types: tuple[Type, ...]
    """By value. A number need not be in use."""
    result_type: Type | None
    locals: int = 0
    """Bytes of frame that the function keeps for itself, between SP and the spill slots."""
    value_names: tuple[str, ...] = ()
    """The names in a hand-written file; empty if they are all v0, v1 and so on."""
    block_names: tuple[str, ...] = ()

    @property
    def parameters(self) -> tuple[Value, ...]:
        return self.blocks[0].parameters

    @property
    def parameter_types(self) -> tuple[Type, ...]:
        return tuple([self.types[value] for value in self.parameters])

    @property
    def size(self) -> int:
        return sum([len(block.instructions) for block in self.blocks])

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    def successors(self) -> list[list[int]]:
        return [[edge.target for edge in block.instructions[-1].edges] for block in self.blocks]

    def with_blocks(self, order: Sequence[int]) -> "Function":
        """With these blocks alone, numbered in this order. No edge may lead from them to another."""
        numbers = {old: new for new, old in enumerate(order)}
        blocks = []
        for parameters, (*body, last) in [self.blocks[old] for old in order]:
            edges = tuple([Edge(numbers[target], arguments) for target, arguments in last.edges])
            blocks.append(Block(parameters, (*body, last._replace(edges=edges))))
        return self._replace(blocks=tuple(blocks), block_names=())

    def value_name(self, value: Value) -> str:
        return self.value_names[value] if value < len(self.value_names) else f"v{value}"

    def block_name(self, block: int) -> str:
        return self.block_names[block] if self.block_names else f"block{block}"
