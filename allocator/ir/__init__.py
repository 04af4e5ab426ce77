"""The program language: typed SSA with block parameters."""
