"""Compiler processes, which may crash or hang and must never outlive us."""
