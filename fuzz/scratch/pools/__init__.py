"""Judges pools against a model of ownership."""
