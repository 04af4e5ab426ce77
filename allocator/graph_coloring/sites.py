"""What each instruction means for the graph."""

from regfuzz.allocator.common.shapes import Shape
from regfuzz.allocator.graph_coloring.graph import Node
from regfuzz.allocator.ir.function import Instruction, Value


class Site:
    """One instruction. The nodes that need a register at one moment all interfere, if they are of one class."""

    def __init__(self, instruction: Instruction, shape: Shape, reading: list[Node], writing: list[Node]) -> None:
        self.instruction, self.shape = instruction, shape
        self.reading = reading
        """The nodes that need a register while the operands are read."""
        self.writing = writing
        """And while the results are written."""
        self.temporaries: list[Node] = []
        self.stand_ins: dict[Value, Node] = {}
        """The temporaries for operands and results that are spilled."""
