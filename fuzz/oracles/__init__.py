"""The judges of a program's allocation and machine code."""
