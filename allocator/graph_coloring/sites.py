"""What each instruction means for the graph."""

from typing import NamedTuple

from regfuzz.allocator.common.shapes import Shape
from regfuzz.allocator.graph_coloring.graph import Node
from regfuzz.allocator.ir.function import Instruction, Value


class Site(NamedTuple):
    """One instruction. The nodes that need a register at one moment all interfere, if they are of one class."""

    instruction: Instruction
    shape: Shape
    reading: list[Node]
    """The nodes that need a register while the operands are read."""
    writing: list[Node]
    """And while the results are written."""
    temporaries: list[Node]
    stand_ins: dict[Value, Node]
    """The temporaries for operands and results that are spilled."""
