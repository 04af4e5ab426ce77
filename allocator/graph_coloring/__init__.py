"""Chaitin-Briggs graph-colouring register allocation."""

from regfuzz.allocator.graph_coloring.rounds import allocate

__all__ = ["allocate"]
