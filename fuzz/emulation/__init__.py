"""Assembling and running AArch64 code under an ABI watch."""
