"""Judges the code that an emitter makes of a call tree."""
