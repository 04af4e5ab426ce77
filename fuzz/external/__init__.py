"""Targets in other processes, which speak JSON lines. docs/protocols.md describes them."""
