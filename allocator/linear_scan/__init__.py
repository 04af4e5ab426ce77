"""Linear-scan register allocation."""

from regfuzz.allocator.linear_scan.scan import allocate

__all__ = ["allocate"]
