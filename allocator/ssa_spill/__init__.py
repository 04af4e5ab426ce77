"""Braun and Hack's spilling for SSA programs, then preference-guided assignment."""

from regfuzz.allocator.ssa_spill.passes import allocate

__all__ = ["allocate"]
