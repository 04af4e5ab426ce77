"""The things that can be fuzzed."""
