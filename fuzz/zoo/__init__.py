"""Planted faults, which show what the suite can find."""
