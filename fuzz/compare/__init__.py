"""Spill quality: the same programs through every allocator, counted as executed."""
