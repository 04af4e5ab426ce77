"""The parts that all allocators share."""
