"""Judges scratch-register pools, and the emitters that use them."""
