"""Scratch registers: a pool with ownership, an emitter that borrows from it, and macros."""
