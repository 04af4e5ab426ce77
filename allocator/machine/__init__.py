"""The registers an allocator may use, and where operands must be."""
