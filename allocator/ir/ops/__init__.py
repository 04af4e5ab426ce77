"""Every op by name. Each is declared once, with its types, constraints, meaning and assembly."""

from regfuzz.allocator.ir.op import DECLARED
from regfuzz.allocator.ir.ops import conditions, constrained, control, floating, integer, memory, shorthand, vector

__all__ = ["OPS", "conditions", "constrained", "control", "floating", "integer", "memory", "shorthand", "vector"]

OPS = DECLARED
