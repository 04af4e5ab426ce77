"""What is under test, and the language it speaks. Standard library only."""

from regfuzz.allocator.native import prefer_compiled

prefer_compiled()
