"""The faults, by the part that they are planted in."""
